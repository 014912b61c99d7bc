use super::Context;
use crate::base::{Exit, Result};
use crate::bump::hold;

/// Stop bumps of a pin, and of its pair
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins hold hrx-system --why 'miscompiles long prompts'")]
pub struct HoldArgs {
    pin: String,
    /// The reason, which every held bump repeats
    #[arg(long, value_name = "TEXT")]
    why: String,
}

/// Let a held pin move again
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins unhold hrx-system")]
pub struct UnholdArgs {
    pin: String,
}

impl HoldArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        context.show(&hold::set(&context.settled_project()?, &self.pin, Some(&self.why))?)
    }
}

impl UnholdArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        context.show(&hold::set(&context.project()?, &self.pin, None)?)
    }
}
