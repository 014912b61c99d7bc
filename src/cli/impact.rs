use super::Context;
use crate::base::{Exit, Result};
use crate::bump::{self, Targets, To};

/// Say what a bump would break in this repository, with no build
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  onebit-pins impact llama\n  onebit-pins impact llama --to b7000"
)]
pub struct Args {
    /// A pair, a group, or a pin by its name or path
    name: String,
    /// Compare with this commit, branch or tag, and not with the target
    #[arg(long, value_name = "[PIN=]REV")]
    to: Vec<To>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let targets = Targets { names: vec![self.name], to: self.to, allow_rollback: false };
        context.show(&bump::impact::foresee(&context.settled_project()?, &targets)?)
    }
}
