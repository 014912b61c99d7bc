//! Moves git submodule pins safely: a bump is one commit or nothing, and cannot-tell is never green.
//!
//! The stable interface is the command line, its exit codes and its `--json` output. This library
//! exposes only the two entry points.

mod base;
mod bump;
mod check;
mod cli;
mod config;
mod files;
mod gate;
mod git;
mod github;
mod pins;
mod registry;
mod report;
mod setup;

pub use cli::{main, registry_main};

/// Property tests run the same cases every time, unless `FUZZ_CASES` asks for that many new ones.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    let fuzzing =
        std::env::var("FUZZ_CASES").ok().map(|count| (count.parse().unwrap(), RngSeed::Random));
    let (cases, rng_seed) = fuzzing.unwrap_or((cases, RngSeed::Fixed(1)));
    Config { cases, rng_seed, failure_persistence: None, ..Config::default() }
}
