//! The hardware gate: builds × checks × matrix, a judge per kind, and a receipt keyed by content.

mod cell;
mod chat;
mod job;
mod judge;
mod output;
mod program;
mod receipt;
#[cfg(test)]
mod testing;

pub use receipt::{CellResult, Metric, Outcome, Receipt, Verdict};
