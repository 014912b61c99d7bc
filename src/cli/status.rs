use super::Context;
use crate::base::{Exit, Result};
use crate::pins::status::Status;

/// Show each pin: its commit and age, its target, and its checkout
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins status --offline")]
pub struct Args {
    /// Also show the pins of this private checkout, beside the public ones
    #[arg(long, value_name = "DIR")]
    private: Option<std::path::PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.settled_project()?;
        let private =
            self.private.map(|folder| context.private_tree(&project, &folder)).transpose()?;
        context.show(&Status::read(&project, private.as_ref())?)
    }
}
