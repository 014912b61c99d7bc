//! The hardware gate: builds × checks × matrix, a judge per kind, and a receipt keyed by content.

mod attempts;
mod build;
mod build_inputs;
mod case_filter;
mod ccache;
mod cell;
mod chat;
mod client;
mod coverage;
mod focus;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod job;
mod judge;
mod key;
mod leftovers;
mod locks;
mod matrix;
mod models;
mod needs;
mod plan;
mod private_replies;
mod receipt;
mod record;
mod reproduce;
mod runner;
mod selection;
mod served;
mod server;
pub mod shared_store;
mod sources;
mod store;
#[cfg(test)]
mod testing;
mod toolchain;
mod workspace;

pub use attempts::Flaky;
pub use build::Reuse;
pub use build_inputs::BuildInputs;
pub use case_filter::ops_of;
pub use coverage::Coverage;
pub use focus::{Focus, focus_on};
pub use judge::is_under_ops_test;
pub use key::digest_of;
pub use matrix::{Cell, configured};
pub use needs::Needs;
pub use plan::Plan;
pub use receipt::{Attempt, Baseline, CellResult, Metric, Outcome, Receipt, Token, Verdict};
pub use record::{Recorded, record};
pub use reproduce::commands_to_reproduce;
pub use runner::{Compare, Goldens, Rerun, Run, RunRequest, record_goldens, run, stored};
pub use selection::{Scope, Selection, Shard};
pub use store::merged;
pub use workspace::{Workspace, time_allowed};
