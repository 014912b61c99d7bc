//! Moves git submodule pins safely: a bump is one commit or nothing, and cannot-tell is never green.
//!
//! The stable interface is the command line, its exit codes and its `--json` output. This library
//! exposes only the two entry points.

mod base;
mod bisect;
mod bump;
mod check;
mod ci;
mod cli;
mod config;
mod exec;
mod files;
mod forge;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod gate;
mod git;
mod impact;
mod pins;
mod public_view;
mod registry;
mod release;
mod report;
mod setup;
mod storage;

pub use cli::{main, registry_main};
#[cfg(fuzzing)]
pub use fuzz::fuzz;

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
