use super::Context;
use crate::base::{Exit, Result};
use crate::setup::{self, Preset};

/// Write pins.toml from .gitmodules; never overwrites
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins init --preset engine")]
pub struct Args {
    /// Start from a known project's policy, fitted to the submodules that are here
    #[arg(long)]
    preset: Option<Preset>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        context.show(&setup::init(&context.project()?, self.preset)?)
    }
}
