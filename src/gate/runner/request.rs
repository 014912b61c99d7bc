//! What a run is asked to do, and what it gives back.

use std::path::PathBuf;

use serde::Serialize;

use crate::gate::{Focus, Receipt, Reuse, Selection, Verdict};

/// Which cells to run, and what to compare their speed with.
#[derive(Clone, Default)]
pub struct RunRequest {
    pub selection: Selection,
    pub rerun: Rerun,
    pub reuse: Reuse,
    pub compare: Compare,
    pub focus: Focus,
}

/// Which cells are repeated although their inputs haven't changed.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Eq, Ord, clap::ValueEnum)]
pub enum Rerun {
    /// Only those that were incomplete
    #[default]
    Incomplete,
    /// Those that failed, too
    Failed,
    All,
}

/// What speeds are compared with.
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
    pub receipt_file: PathBuf,
    pub log_folder: PathBuf,
    /// The stored one, except that the cells in `kept` are as this run left them.
    pub receipt: Receipt,
}
