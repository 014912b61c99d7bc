//! How often `gate bisect` is right, and what it spends.
//!
//! `cargo bench --bench bisect -- [REPOSITORY]`. See docs/reference/performance.md.

// The search is private to the library, so the simulations compile it a second time.
// They use only part of it; the library build still reports code that nothing uses.
#[allow(dead_code)]
#[path = "../../src/bisect/belief.rs"]
mod belief;
#[allow(dead_code)]
#[path = "../measure/mod.rs"]
mod measure;
mod peer;
mod real;
#[allow(dead_code)]
#[path = "../../src/bisect/search.rs"]
mod search;
#[path = "../../src/bisect/simulation.rs"]
mod simulation;

use std::path::Path;
use std::process::Command;

use measure::Result;
use simulation::{Behaviour, Case, Figures, Touching, simulate};

const SEEDS: u64 = 1000;

fn main() -> Result<()> {
    let steady = Behaviour::Rates(0.0, 1.0);
    println!(
        "| commits | the cell | right | wrong | builds | at most | runs |\n{}|",
        "|---".repeat(7)
    );
    for (commits, name, fault, touching) in [
        (300, "always fails after the culprit", steady, Touching::Unknown),
        (300, "the same; it is among 50 that touch the build", steady, Touching::WithCulprit(50)),
        (300, "the same; it is not among those 50", steady, Touching::WithoutCulprit(50)),
        (40, "fails 30 % after the culprit", Behaviour::Rates(0.0, 0.3), Touching::Unknown),
        (40, "fails 5 % before and 50 % after", Behaviour::Rates(0.05, 0.5), Touching::Unknown),
        (40, "is 15 % slower, with ±10 % noise", Behaviour::Slowdown, Touching::Unknown),
        (
            40,
            "fails 30 % everywhere, with no culprit",
            Behaviour::Rates(0.3, 0.3),
            Touching::Unknown,
        ),
    ] {
        let Figures { right, wrong, builds, most_builds, runs } =
            simulate(Case { commits, fault, touching }, SEEDS);
        let [right, wrong] = [right, wrong].map(|share| share * 100.0);
        println!(
            "| {commits} | {name} | {right:.1} % | {wrong:.1} % | {builds:.1} | {most_builds} | {runs:.0} |"
        );
    }
    peer::compare()?;
    measure::arguments().iter().try_for_each(|path| real::compare(&Path::new(path).canonicalize()?))
}

/// Runs `script` in `folder`, with our programs on the PATH and a cache inside `scratch`.
fn shell(scratch: &Path, folder: &Path, script: &str) -> Command {
    let programs = Path::new(env!("CARGO_BIN_EXE_onebit-pins")).with_file_name("");
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap_or_default());
    let mut command = Command::new("sh");
    command.current_dir(folder).args(["-ec", script]).env("PATH", path).env("SCRATCH", scratch);
    command.env("ONEBIT_PINS_CACHE", scratch.join("cache"));
    command
}
