//! `check` and `status` in the middle of a merge, and a base whose `.gitmodules` is broken.

use crate::support::{Single, Solo};

/// `feature` is merging `main`, which has moved the pin from C to a new commit. `file` conflicts.
fn merging(file: &str) -> Solo {
    let solo = Solo::new();
    solo.app.git("switch --quiet --create feature");
    solo.app.append(file, "# mine\n");
    solo.app.commit("Mine");
    solo.app.git("switch --quiet main");
    solo.app.append(file, "# theirs\n");
    solo.commit_pin(&solo.lib.change("D"));
    solo.app.git("switch --quiet feature");
    solo.app.shell("git merge main").exits(1);
    solo
}

#[test]
fn check_fails_a_merge_in_progress_that_puts_the_pin_back() {
    let solo = merging("README");
    solo.app.git("add README");
    solo.check_at(&solo.abc[2], "").exits(1).rule("direction", "fail");
    solo.app.git("commit --quiet --no-edit");
    solo.app.run("check").exits(1).rule("direction", "fail");
}

#[test]
fn check_judges_a_merge_in_progress_as_it_judges_the_commit() {
    let solo = merging("README");
    solo.app.git("add README");
    let judge = || {
        let mut report = solo.app.run("check --json").exits(0).json();
        ["base", "moves", "rules"].map(|key| report[key].take())
    };
    let before = judge();
    solo.app.git("commit --quiet --no-edit");
    assert_eq!(before, judge());
}

#[test]
fn status_shows_the_merged_pin_while_another_file_conflicts() {
    let solo = merging("README");
    let row = solo.app.run("status --json").exits(0).json()["pins"][0].take();
    assert_eq!((&row["commit"], &row["direction"]), (&solo.lib.head().into(), &"same".into()));
}

#[test]
fn status_names_a_conflict_in_gitmodules_and_blames_no_pin() {
    let solo = merging(".gitmodules");
    let run = solo.app.run("status").says(".gitmodules").says("conflict");
    run.never_says("has no pins").never_says("is a gitlink that");
}

#[test]
fn status_names_a_conflict_in_the_policy() {
    merging("pins.toml").app.run("status").exits(2).says("pins.toml").says("conflict");
}

#[test]
fn status_shows_the_other_pins_while_one_gitlink_conflicts() {
    let solo = Solo::new();
    solo.app.add_submodule("other", &solo.lib);
    solo.app.commit("Add another");
    for (switch, commit) in [("--create theirs", &solo.abc[0]), ("main", &solo.abc[1])] {
        solo.app.git(&format!("switch --quiet {switch}"));
        solo.commit_pin(commit);
    }
    solo.app.shell("git merge theirs").exits(1);
    let report = solo.app.run("status --json").exits(2).json();
    let known = report["pins"].as_array().unwrap().iter().filter(|row| !row["commit"].is_null());
    let known: Vec<_> = known.map(|row| (&row["name"], &row["direction"])).collect();
    assert_eq!(known, [(&"other".into(), &"same".into())], "{report}");
}

#[test]
fn a_change_that_fixes_a_gitmodules_that_git_cannot_parse_can_pass() {
    let Single { app, .. } = Single::new();
    let good = app.read(".gitmodules");
    app.write(".gitmodules", good.replace("path = lib", "path = static\\kb"));
    app.git("commit --quiet --message 'Edit on Windows' .gitmodules");
    app.git("switch --quiet --create fix");
    app.write(".gitmodules", good);
    app.commit("Fix it");
    assert_ne!(app.run("check").code, Some(0));
    app.run("check --allow-policy-change").exits(0);
}

#[test]
fn fixing_gitmodules_hides_no_rollback() {
    let solo = Solo::new();
    let good = solo.app.read(".gitmodules");
    solo.app.append(".gitmodules", "[broken\n");
    solo.app.git("commit --quiet --message Mistype .gitmodules");
    solo.app.git("switch --quiet --create fix");
    solo.app.write(".gitmodules", good);
    solo.commit_pin(&solo.abc[0]);
    solo.app.run("check --allow-policy-change").exits(1).rule("direction", "fail");
}
