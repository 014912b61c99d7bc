//! The hardware gate: builds × checks × matrix, a judge per kind, and a receipt keyed by content.
//!
//! `matrix` says what the cells are, `plan` decides each one's next step, `run` takes the steps,
//! `judge` reads what a program printed, and `receipt` keeps the results.

#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod judge;
mod matrix;
mod plan;
mod receipt;
mod relevance;
mod run;
#[cfg(test)]
mod testing;

pub use judge::is_under_ops_test;
pub use matrix::{
    Focus, Listing, Scope, Selection, Shard, Workspace, commands_to_reproduce, configured,
    focus_on, ops_of, time_allowed,
};
pub use plan::Rerun;
pub use receipt::{
    Attempt, Baseline, CellResult, Conditions, Coverage, Measurement, Metric, Outcome, Receipt,
    Verdict, digest_of, merged, set_aside, shared_store,
};
pub use run::{
    BuildInputs, Compare, Goldens, Needs, Recorded, Reuse, Run, RunRequest, record, record_goldens,
    run, stored, with_tested_build,
};
