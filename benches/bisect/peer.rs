//! Beside git-bayesect, on real repositories of 40 commits with a cell that fails 30 % of the time.

use crate::measure::{self, Result};
use crate::shell;

const HISTORIES: usize = 20;

/// Takes `$CULPRIT`. Each side's runs draw the same sequence of dice.
const SET_UP: &str = r#"
export GIT_AUTHOR_NAME=Bench GIT_AUTHOR_EMAIL=bench@example.test
export GIT_COMMITTER_NAME=Bench GIT_COMMITTER_EMAIL=bench@example.test
cat > cell.sh <<'END'
number=$(cat "$1")
echo "$number" >> "$SCRATCH/runs"
dice=$(echo "$CULPRIT $(wc -l < "$SCRATCH/runs")" | git hash-object --stdin | cut -c1-6)
[ "$number" -lt "$CULPRIT" ] || [ $((0x$dice % 100)) -ge 30 ]
END
git init --quiet lib && git init --quiet app
for number in $(seq 0 40); do
  echo "$number" > lib/number && git -C lib add number && git -C lib commit --quiet -m "$number"
done
cd app
printf '[submodule "lib"]\npath = lib\nurl = file://%s/lib\n' "$SCRATCH" > .gitmodules
printf '[gate.checks.race]\nkind = "script"\nrun = ["sh", "%s/cell.sh", "lib/number"]\n' "$SCRATCH" > pins.toml
git add . && mkdir lib
for commit in HEAD~40 HEAD; do
  git update-index --add --cacheinfo "160000,$(git -C ../lib rev-parse $commit),lib"
  git commit --quiet -m "$commit"
done
"#;

const OURS: &str = "cd app; onebit-pins gate bisect --base HEAD~1 | grep '^first bad commit'";
const THEIRS: &str = "cd lib; git-bayesect start --old HEAD~40 >&2
    git-bayesect run --confidence 0.99 sh ../cell.sh number >&2
    git-bayesect status | grep -i 'most likely\\|converged'";

pub fn compare() -> Result<()> {
    if which::which("git-bayesect").is_err() {
        println!("\ngit-bayesect is left out: install it with pip");
        return Ok(());
    }
    // For each side: right answers, builds and runs.
    let mut sums = [[0; 3]; 2];
    for history in 0..HISTORIES {
        let (scratch, culprit) = (tempfile::tempdir()?, 1 + history * 2);
        let run = |script: &str| {
            let mut command = shell(scratch.path(), scratch.path(), script);
            Result::Ok(measure::ending(command.env("CULPRIT", culprit.to_string()), &[0, 1])?.1)
        };
        run(SET_UP)?;
        let id = run(&format!("git -C lib rev-parse HEAD~{}", 40 - culprit))?;
        for (script, sums) in [OURS, THEIRS].into_iter().zip(&mut sums) {
            let answer = run(&format!(": > runs; {script}"))?;
            let runs = std::fs::read_to_string(scratch.path().join("runs"))?;
            let mut commits: Vec<&str> = runs.lines().collect();
            sums[0] += usize::from(answer.contains(&id[..7]));
            sums[2] += commits.len();
            commits.dedup();
            sums[1] += commits.len();
        }
    }
    println!("\n| | right | builds | runs |\n|---|---|---|---|");
    for (name, [right, builds, runs]) in ["`gate bisect`", "git-bayesect"].into_iter().zip(sums) {
        let [builds, runs] = [builds, runs].map(|sum| sum as f64 / HISTORIES as f64);
        println!("| {name} | {right} of {HISTORIES} | {builds:.1} | {runs:.0} |");
    }
    Ok(())
}
