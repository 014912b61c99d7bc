use std::path::PathBuf;

use super::{WorkspaceArgs, baseline};
use crate::base::{Exit, Result, disk};
use crate::cli::Context;
use crate::gate::{self, Rerun, RunRequest, Selection, Shard};
use crate::report::GateTable;
use crate::report::gate::GateRun;

/// Build, run and judge the cells; a rerun repeats only what changed
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  onebit-pins gate run --models ~/models --only 'public/*' --record"
)]
pub struct Args {
    #[command(flatten)]
    workspace: WorkspaceArgs,
    /// Only the I-th of N equal parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Repeat cells although their inputs haven't changed
    #[arg(long, value_name = "WHICH", num_args = 0..=1)]
    #[arg(default_value = "incomplete", default_missing_value = "all")]
    rerun: Rerun,
    /// Judge speed against this receipt file, or the receipt of this revision
    #[arg(long, value_name = "RECEIPT|REV")]
    baseline: Option<String>,
    /// Write the results into checked.json, and into the files that the gate vouches for
    #[arg(long)]
    record: bool,
    /// Also write the receipt to FILE
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.settled_project()?;
        let workspace = self.workspace.workspace(&project)?;
        let baseline = self.baseline.map(|name| baseline(context, &name)).transpose()?;
        let request = RunRequest {
            selection: Selection { only: self.workspace.only, shard: self.shard },
            rerun: self.rerun,
            baseline,
        };
        let run = gate::run(&project, &workspace, &request)?;
        if let Some(file) = &self.out {
            context.terminal.write_out(file, &disk::json_text(file, &run.receipt)?)?;
        }
        let recorded =
            self.record.then(|| gate::record(&project, &workspace, &run.receipt)).transpose()?;
        context.show(&GateRun {
            table: GateTable { receipt: run.receipt.clone(), baseline: request.baseline },
            run,
            recorded,
        })
    }
}
