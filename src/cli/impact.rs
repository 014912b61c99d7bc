use super::Context;
use crate::base::{Exit, Result};
use crate::bump::{self, Targets, To};
use crate::setup;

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
        let mut project = context.settled_project()?;
        if project.repo.index()?.gitlink(self.name.trim_end_matches('/'))?.is_none() {
            setup::assume_file_pins(&mut project)?;
        }
        let targets = Targets { names: vec![self.name], to: self.to, allow_rollback: false };
        context.show(&bump::impact::foresee(&project, &targets)?)
    }
}
