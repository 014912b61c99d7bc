//! A run that is killed is finished by the next.

use crate::support::{Releasable, is_thorough};

/// Kills the tool at the git call that `ROOT/countdown` counts down to, before or after git runs.
const KILLING_GIT: &str = r#"
left=$(($(cat "$ROOT/countdown") - 1))
echo $left > "$ROOT/countdown"
if [ "$1" = tag ] && [ -e "$ROOT/at-tag" ]; then
    [ "$(cat "$ROOT/at-tag")" = before ] || git "$@"
    left=0
fi
[ $left != 0 ] || { kill -KILL $PPID; exit 1; }
exec git "$@"
"#;

fn packaged() -> Releasable {
    Releasable::new(
        "package = [{ run = ['sh', '-c', 'echo $$ > $0/app-$1', '{out}', '{version}'] }]",
    )
}

/// Returns whether the run was killed.
fn run_until(it: &Releasable, call: usize) -> bool {
    it.app.write("../countdown", call.to_string());
    let mut tool = it.sandbox.tool(&it.app.folder, "release --out ../dist");
    tool.env("PATH", it.sandbox.path_with_git(KILLING_GIT));
    tool.output().unwrap().status.code().is_none()
}

#[test]
fn a_run_that_died_around_the_tag_is_finished_under_that_tag_in_a_later_week() {
    for moment in ["before", "after"] {
        let it = packaged();
        it.app.write("../at-tag", moment);
        assert!(run_until(&it, 100_000));
        it.app.run("release verify ../dist").exits(1).says("unfinished");
        let package = it.app.read("../dist/app-2026.02");
        it.sandbox.set_env("ONEBIT_PINS_NOW", "2026-03-01T00:00:00Z");
        it.app.run("release --out ../dist").exits(0);
        assert_eq!(it.app.git("tag"), "v2026.02");
        it.app.run("release verify ../dist").exits(0);
        // Once there is a tag, these bytes may have been uploaded.
        assert_eq!(it.app.read("../dist/app-2026.02") == package, moment == "after");
    }
}

#[test]
fn after_a_kill_at_any_git_call_there_is_a_whole_release_or_none() {
    let it = packaged();
    for call in (1..).step_by(if is_thorough() { 3 } else { 29 }) {
        if !run_until(&it, call) {
            break;
        }
        let is_whole = it.app.run("release verify ../dist").code == Some(0);
        assert!(!is_whole || it.app.git("tag") == "v2026.02", "at call {call}");
    }
    assert_eq!(it.app.git("tag"), "v2026.02");
    it.app.run("release verify ../dist").exits(0);
}

#[test]
fn a_release_that_has_lost_a_file_is_made_again() {
    let it = packaged();
    it.app.run("release --out ../dist").exits(0);
    std::fs::remove_file(it.sandbox.path("dist/app-2026.02")).unwrap();
    it.app.run("release --out ../dist").exits(0);
    it.app.run("release verify ../dist").exits(0);
}
