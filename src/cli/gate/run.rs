use std::path::PathBuf;

use super::{WorkspaceArgs, baseline};
use crate::base::{Exit, Result, disk};
use crate::check::Range;
use crate::check::gate::scope_of;
use crate::ci;
use crate::cli::Context;
use crate::gate::{self, Compare, Rerun, Reuse, RunRequest, Scope, Selection, Shard};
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
    /// Build anew, without even ccache's objects, and repeat the cells
    #[arg(long)]
    rebuild: bool,
    /// Keep the build folders, for a quick look; the result covers nothing
    #[arg(long, conflicts_with_all = ["record", "rebuild"])]
    incremental: bool,
    /// Compare with the merge base of REV [default: the default branch]
    #[arg(long, value_name = "REV", conflicts_with = "baseline")]
    base: Option<String>,
    /// Compare with this receipt file, or the receipt of this revision
    #[arg(long, value_name = "RECEIPT|REV")]
    baseline: Option<String>,
    /// Write the results into checked.json, and into the files that the gate vouches for
    #[arg(long)]
    record: bool,
    /// Run each check's `record` command in place of the check, and keep the files that it writes
    #[arg(long, conflicts_with_all = ["record", "out", "incremental", "shard", "baseline"])]
    record_goldens: bool,
    /// Also write the receipt to FILE
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.settled_project()?;
        let workspace = self.workspace.workspace(&project)?;
        let baseline = self.baseline.map(|name| baseline(context, &name)).transpose()?;
        let range = Range { base: self.base.clone(), ..Range::default() };
        let scope = if self.record_goldens {
            Scope::Everything
        } else {
            scope_of(&project, &*project.config()?, &range)
        };
        let request = RunRequest {
            selection: Selection { only: self.workspace.only, shard: self.shard, scope },
            rerun: self.rerun.max(if self.rebuild { Rerun::All } else { ci::default_rerun() }),
            reuse: match (self.incremental, self.rebuild) {
                (true, _) => Reuse::Incremental,
                (_, true) => Reuse::Never,
                _ => Reuse::IfSame,
            },
            compare: baseline.clone().map_or(Compare::MergeBase(self.base), Compare::Receipt),
            is_isolated: self.workspace.isolated,
            ..RunRequest::default()
        };
        if self.record_goldens {
            return context.show(&gate::record_goldens(&project, &workspace, &request)?);
        }
        let run = gate::run(&project, &workspace, None, &request)?;
        if let Some(file) = &self.out {
            context.terminal.write_out(file, &disk::json_text(file, &run.receipt)?)?;
        }
        let recorded =
            self.record.then(|| gate::record(&project, &workspace, &run.receipt)).transpose()?;
        context.show(&GateRun {
            table: GateTable { receipt: run.receipt.clone(), baseline },
            run,
            is_incremental: self.incremental,
            recorded,
        })
    }
}
