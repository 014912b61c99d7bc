use super::Context;
use crate::base::{Exit, Result};
use crate::pins::status::Status;

/// Show each pin: its commit and age, its target, and its checkout
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins status --offline")]
pub struct Args {}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        context.show(&Status::read(&context.settled_project()?)?)
    }
}
