use super::Context;
use crate::base::{Exit, Result};
use crate::pins::status::Status;

/// Show each pin: its commit and age, its target, and its checkout
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins status --offline")]
pub struct Args {
    /// Show only these pins, pairs and groups [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Also show the pins of this private checkout, beside the public ones
    #[arg(long, value_name = "DIR")]
    private: Option<std::path::PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.settled_project()?;
        let private =
            self.private.map(|folder| context.private_tree(&project, &folder)).transpose()?;
        context.show(&Status::read(&project, &self.names, private.as_ref())?)
    }
}
