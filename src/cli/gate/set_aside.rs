use crate::base::{Exit, Result};
use crate::cli::Context;
use crate::gate;
use crate::report::gate::FailuresSetAside;

/// Record that the current content's failures were the machine's, so that a later pass counts
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  onebit-pins gate set-aside --only ops --why 'the GPU had fallen off the bus'"
)]
pub struct Args {
    /// Only the cells, builds or checks that match; may be repeated
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// What was wrong with the machine. It goes in the receipt, with your name
    #[arg(long, value_name = "TEXT")]
    why: String,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let cells = gate::set_aside(&context.settled_project()?, self.only, &self.why)?;
        context.show(&FailuresSetAside { cells })
    }
}
