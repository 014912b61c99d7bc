//! The hardware gate: builds × checks × matrix, a judge per kind, and a receipt keyed by content.

mod job;
mod receipt;

pub use receipt::{CellResult, Metric, Outcome, Receipt, Verdict};
