//! What a run is asked to do, and what it gives back.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Serialize;

use crate::config::GateConfig;
use crate::gate::matrix::Cell;
use crate::gate::receipt::store;
use crate::gate::{Focus, Measurement, Receipt, Rerun, Selection, Verdict, Workspace};
use crate::git::Id;
use crate::pins::Project;

/// Which cells to run, and what to compare them with.
#[derive(Clone, Default)]
pub struct RunRequest {
    pub selection: Selection,
    pub rerun: Rerun,
    pub reuse: Reuse,
    pub compare: Compare,
    pub focus: Focus,
    /// Whether to leave out the untracked files that `isolated = false` asks for.
    pub is_isolated: bool,
    /// The commit that the content is, if that is not the user's HEAD or an edit of it.
    pub head: Option<Id>,
}

/// When a build folder is used again.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Reuse {
    #[default]
    IfSame,
    /// Not even ccache's objects are.
    Never,
    /// Whatever the sources were. The result proves nothing.
    Incremental,
}

/// What all the steps of one run share.
pub struct RunContext<'a> {
    pub project: &'a Project,
    pub gate: &'a GateConfig,
    /// The whole matrix.
    pub cells: &'a [Cell<'a>],
    pub chosen: Vec<Cell<'a>>,
    pub workspace: &'a Workspace,
    pub request: &'a RunRequest,
    /// Whether the content is what the user has now.
    pub is_users: bool,
}

/// What speeds, replies and cases are compared with.
#[derive(Clone, Default)]
pub enum Compare {
    #[default]
    Nothing,
    /// The merge base with this revision, or with the default branch.
    MergeBase(Option<String>),
    Receipt(Receipt),
}

/// The result of `gate run`.
#[derive(Serialize)]
pub struct Run {
    /// Of the chosen cells. The receipt's own is that of the whole matrix.
    pub verdict: Verdict,
    pub chosen: Vec<String>,
    /// Taken over from an earlier run.
    pub reused: Vec<String>,
    /// Chosen cells whose build failed.
    pub unbuilt: Vec<String>,
    /// Cells that were incomplete this time, and that keep an earlier pass or failure.
    pub kept: Vec<String>,
    /// False if every build that it needed was there already.
    #[serde(skip)]
    pub has_built: bool,
    /// What this run measured in private cells, for a bisection to compare. It is never shown.
    #[serde(skip)]
    pub withheld: IndexMap<String, Measurement>,
    pub receipt_file: PathBuf,
    pub log_folder: PathBuf,
    /// The stored one, except that the cells in `kept` are as this run left them.
    pub receipt: Receipt,
}

impl Run {
    /// One in which nothing has happened. `logs` is under the gate's folder.
    pub(super) fn new(context: &RunContext<'_>, receipt: Receipt, logs: &str) -> Run {
        Run {
            verdict: Verdict::Incomplete,
            chosen: context.chosen.iter().map(|cell| cell.name.clone()).collect(),
            reused: Vec::new(),
            unbuilt: Vec::new(),
            kept: Vec::new(),
            has_built: false,
            withheld: IndexMap::new(),
            receipt_file: store::local_path(context.workspace, &receipt.key),
            log_folder: context.workspace.work.join(logs),
            receipt,
        }
    }
}
