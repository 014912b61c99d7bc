//! Beside `git bisect run`, in a repository whose last commit moves one submodule and fails its gate.
//!
//! Each side has a clone and a ccache of its own, in which it has built both ends before it is timed.

use std::path::Path;

use serde_json::Value;

use crate::measure::{self, Result};
use crate::shell;

pub fn compare(repository: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let run = |side: &str, script: &str| {
        let folder = scratch.path().join(side);
        std::fs::create_dir_all(&folder)?;
        let mut command = shell(scratch.path(), &folder, script);
        command.env("REPOSITORY", repository).env("CCACHE_DIR", folder.with_extension("ccache"));
        measure::ending(&mut command, &[0])
    };
    let clone = r#"git clone --quiet "$REPOSITORY" .; git checkout --quiet --detach; tip=$(git rev-parse HEAD)"#;
    let gate = "onebit-pins gate run --isolated --base HEAD";
    run(
        "ours",
        &format!(
            "{clone}; git checkout --quiet HEAD~1; {gate}; git checkout --quiet $tip; ! {gate}"
        ),
    )?;
    let (ours, found) = run("ours", "onebit-pins gate bisect --base HEAD~1 --json")?;
    let found: Value = serde_json::from_str(&found)?;
    println!("\n| | time | builds | runs | commit |\n|---|---|---|---|---|");
    let (id, builds, runs) = (&found["first_bad"]["id"], &found["builds"], &found["runs"]);
    println!("| `gate bisect` | {:.0?} | {builds} | {runs} | {id} |", ours.time);

    let plan = run(
        "theirs",
        &format!("{clone}; git submodule --quiet update --init; onebit-pins gate plan --json"),
    )?;
    let plan: Value = serde_json::from_str(&plan.1)?;
    let steps = plan["builds"].as_object().into_iter().flatten().filter_map(|it| it.1.as_array());
    let build: String =
        steps.flatten().filter_map(Value::as_str).map(|it| format!("{it} || exit 125\n")).collect();
    let cells =
        plan["cells"].as_array().into_iter().flatten().filter_map(|it| it["command"].as_str());
    let check: String = cells.map(|it| format!("{it} || exit 1\n")).collect();
    let start = "cd \"$SCRATCH/theirs\"; export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache\n";
    std::fs::write(scratch.path().join("build.sh"), format!("{start}{build}"))?;
    std::fs::write(
        scratch.path().join("trial.sh"),
        format!("{start}echo >> ../trials\n{build}{check}"),
    )?;
    let ends = r#"path=$(git diff --name-only HEAD~1 HEAD)
        good=$(git rev-parse "HEAD~1:$path") bad=$(git rev-parse "HEAD:$path"); cd "$path""#;
    run(
        "theirs",
        &format!(
            "{ends}; for end in $good $bad; do git checkout --quiet $end; sh \"$SCRATCH/build.sh\"; done"
        ),
    )?;
    let search = "git bisect start $bad $good >&2; git bisect run sh \"$SCRATCH/trial.sh\" >&2; git rev-parse bisect/bad";
    let (theirs, id) = run("theirs", &format!("{ends}; {search}"))?;
    let trials = std::fs::read_to_string(scratch.path().join("trials"))?.lines().count();
    println!("| `git bisect run` | {:.0?} | {trials} | {trials} | {:?} |", theirs.time, id.trim());
    println!("\n`gate bisect` took {:.2} of its time", ours.time.div_duration_f64(theirs.time));
    Ok(())
}
