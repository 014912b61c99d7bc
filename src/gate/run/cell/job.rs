//! One cell, ready to run.

use std::path::PathBuf;

use crate::config::{Expect, GateCheck};
use crate::exec::Invocation;
use crate::gate::Baseline;

/// All that is needed to run and judge one cell.
pub struct CellJob<'a> {
    pub check: &'a GateCheck,
    /// Wrapper included.
    pub invocation: Invocation,
    pub client: Option<Invocation>,
    /// Whether the next cell can use the same server.
    pub leaves_server: bool,
    /// Whether a benchmark runs just once, however noisy it is.
    pub is_single_run: bool,
    pub device: Option<&'a str>,
    pub expect: Option<&'a Expect>,
    pub baseline: Option<&'a Baseline>,
    /// The only cases or speeds to look at. Empty for all of them.
    pub focus: &'a [String],
    /// A new, empty folder for this cell's logs.
    pub logs: PathBuf,
}
