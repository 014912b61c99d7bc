use std::path::PathBuf;

use super::Context;
use crate::base::{Exit, Result};
use crate::setup::{self, Side};

/// Check the set-up of the forge and of this machine, and say how to fix it; changes nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins doctor --only machine --models ~/models")]
pub struct Args {
    /// Check one side only
    #[arg(long, value_name = "SIDE")]
    only: Option<Side>,
    /// The folder that {models} stands for
    #[arg(long, value_name = "DIR", env = "ONEBIT_PINS_MODELS")]
    models: Option<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        context.show(&setup::diagnose(&context.project()?, self.only, self.models.as_deref())?)
    }
}
