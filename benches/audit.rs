//! Times `audit`, with a warm cache, against the shell loop that it replaces.
//!
//! `cargo bench --bench audit -- CLONE RANGE`, for a repository with one submodule.

use std::error::Error;
use std::path::Path;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUNS: usize = 5;

/// Takes the range, the submodule's path and a repository with its commits.
const SHELL_LOOP: &str = r#"
old=
for commit in $(git rev-list --first-parent --reverse "$1"); do
  new=$(git rev-parse --quiet --verify "$commit:$2") || continue
  [ -n "$old" ] || old=$(git rev-parse --quiet --verify "$commit^:$2") || old=$new
  if [ "$old" != "$new" ]; then
    if git -C "$3" merge-base --is-ancestor "$old" "$new"; then echo ahead
    elif git -C "$3" merge-base --is-ancestor "$new" "$old"; then echo behind
    else echo other; fi
  fi
  old=$new
done
"#;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    let [clone, range] = &arguments[..] else {
        eprintln!("usage: cargo bench --bench audit -- CLONE RANGE");
        return Ok(());
    };
    let scratch = tempfile::tempdir()?;
    let cache = scratch.path().join("cache");
    let mut audit = Command::new(env!("CARGO_BIN_EXE_onebit-pins"));
    audit.current_dir(clone).env("ONEBIT_PINS_CACHE", &cache).args(["audit", "--json", range]);
    let (cold, output) = timed(&mut audit)?;
    let report: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let path = report["moves"][0]["path"].as_str().filter(|_| report["cannot_tell"] == 0);
    let path = path.ok_or("`onebit-pins audit` must find moves here, and classify them all")?;

    let commits = scratch.path().join("commits.git");
    join_caches(&cache, &commits)?;
    let mut shell = Command::new("sh");
    shell.current_dir(clone).args(["-c", SHELL_LOOP, "loop", range, path]).arg(&commits);
    let answers = String::from_utf8(timed(&mut shell)?.1.stdout)?;
    let count = |word| answers.lines().filter(|line| *line == word).count();
    let theirs = [answers.lines().count(), count("ahead"), count("behind")];
    let ours = [&report["total"], &report["totals"]["ahead"], &report["totals"]["behind"]];
    if theirs.map(|it| it as u64) != ours.map(|it| it.as_u64().unwrap_or(0)) {
        return Err(format!("the loop counts {theirs:?}, and audit {ours:?}").into());
    }

    let (warm, looped) = (median(&mut audit)?, median(&mut shell)?);
    println!("both find {} moves: {} ahead, {} behind", theirs[0], theirs[1], theirs[2]);
    println!("audit, cold cache  {cold:.3?}");
    println!("audit, warm cache  {warm:.3?} (median of {RUNS})");
    println!("shell loop         {looped:.3?} (median of {RUNS})");
    println!("ratio              {:.3}", warm.div_duration_f64(looped));
    Ok(())
}

/// One repository that sees every cached commit, so that the loop has nothing to fetch either.
fn join_caches(cache: &Path, joined: &Path) -> Result<()> {
    Command::new("git").args(["init", "--quiet", "--bare"]).arg(joined).status()?;
    let mut alternates = String::new();
    for entry in cache.join("git").read_dir()? {
        let objects = entry?.path().join("objects");
        if objects.is_dir() {
            alternates += &format!("{}\n", objects.display());
        }
    }
    Ok(std::fs::write(joined.join("objects/info/alternates"), alternates)?)
}

fn timed(command: &mut Command) -> Result<(Duration, Output)> {
    let start = Instant::now();
    let output = command.output()?;
    Ok((start.elapsed(), output))
}

fn median(command: &mut Command) -> Result<Duration> {
    let mut times = (0..RUNS).map(|_| Ok(timed(command)?.0)).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[RUNS / 2])
}
