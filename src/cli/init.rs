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
    /// Also write the GitHub workflows for bumps, checks and the gate; works with an existing pins.toml
    #[arg(long)]
    workflows: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let init = if self.workflows { setup::init_workflows } else { setup::init };
        context.show(&init(&context.project()?, self.preset)?)
    }
}
