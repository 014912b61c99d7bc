//! The hardware gate: builds × checks × matrix, a judge per kind, and a receipt keyed by content.

mod accelerators;
mod attempts;
mod build;
mod ccache;
mod cell;
mod chat;
mod coverage;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod job;
mod judge;
mod key;
mod leftovers;
mod locks;
mod matrix;
mod models;
mod output;
mod plan;
mod program;
mod receipt;
mod record;
mod runner;
mod selection;
pub mod shared_store;
mod sources;
mod store;
#[cfg(test)]
mod testing;
mod toolchain;
mod tree;
mod workspace;

pub use attempts::Flaky;
pub use build::Reuse;
pub use coverage::Coverage;
pub use matrix::{Cell, configured};
pub use plan::Plan;
pub use receipt::{CellResult, Metric, Outcome, Receipt, Verdict};
pub use record::{Recorded, record};
pub use runner::{Compare, Rerun, Run, RunRequest, run};
pub use selection::{Selection, Shard};
pub use store::{forget_receipts, merged};
pub use workspace::Workspace;
