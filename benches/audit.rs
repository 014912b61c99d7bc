//! Times `audit`, with a warm cache, against the shell loop that it replaces.
//!
//! `cargo bench --bench audit -- CLONE RANGE`, for a repository with one submodule.

mod measure;

use std::path::Path;
use std::process::Command;

use measure::Result;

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
    let arguments = measure::arguments();
    let [clone, range] = &arguments[..] else {
        eprintln!("usage: cargo bench --bench audit -- CLONE RANGE");
        return Ok(());
    };
    let scratch = tempfile::tempdir()?;
    let cache = scratch.path().join("cache");
    let mut audit = Command::new(env!("CARGO_BIN_EXE_onebit-pins"));
    audit.current_dir(clone).env("ONEBIT_PINS_CACHE", &cache).args(["audit", "--json", range]);
    let (cold, output) = measure::ending(&mut audit, &[0, 1])?;
    let report: serde_json::Value = serde_json::from_str(&output)?;
    let path = report["moves"][0]["path"].as_str().filter(|_| report["cannot_tell"] == 0);
    let path = path.ok_or("`onebit-pins audit` must find moves here, and classify them all")?;

    let commits = scratch.path().join("commits.git");
    join_caches(&cache, &commits)?;
    let mut shell = Command::new("sh");
    shell.current_dir(clone).args(["-c", SHELL_LOOP, "loop", range, path]).arg(&commits);
    let answers = measure::ending(&mut shell, &[0])?.1;
    let count = |word| answers.lines().filter(|line| *line == word).count();
    let theirs = [answers.lines().count(), count("ahead"), count("behind")];
    let ours = [&report["total"], &report["totals"]["ahead"], &report["totals"]["behind"]];
    if theirs.map(|it| it as u64) != ours.map(|it| it.as_u64().unwrap_or(0)) {
        return Err(format!("the loop counts {theirs:?}, and audit {ours:?}").into());
    }

    let run = |command: &mut Command| Ok(measure::ending(command, &[0, 1])?.0);
    let [warm, looped] =
        measure::in_turn(RUNS, [&mut || run(&mut audit), &mut || run(&mut shell)])?;
    println!("both find {} moves: {} ahead, {} behind", theirs[0], theirs[1], theirs[2]);
    println!("audit, cold cache  {cold}");
    println!("audit, warm cache  {warm}");
    println!("shell loop         {looped}");
    println!("ratio              {:.3}", warm.time.div_duration_f64(looped.time));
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
