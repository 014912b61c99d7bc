//! A rebase, merge or the like that is under way, in the repository or in a checkout.

use crate::support::{Single, TestRepo};

/// On the branch `work`, whose file `f` conflicts with the branch `theirs`.
const TWO_BRANCHES: &str = "save() { echo $1 >$2; git add $2; git commit -qm $1; }
    git switch -qc theirs; save theirs f; save more g
    git switch -qc work HEAD~2; save one one; save mine f";

/// A line that stops part-way, and one that works only while it is under way. Each stops with a
/// clean index, so that no edit gives it away.
type Operation = [&'static str; 2];

const REBASE: Operation = ["git rebase theirs; git checkout HEAD f", "git rebase --continue"];
const REBASE_APPLY: Operation =
    ["git rebase --apply theirs; git checkout HEAD f", "git rebase --skip"];
const MERGE: Operation = ["git merge --no-commit -s ours theirs", "git merge --continue"];
const CHERRY_PICK: Operation =
    ["git cherry-pick theirs~; git checkout HEAD f", "git cherry-pick --skip"];
const BETWEEN_PICKS: Operation = [
    "git cherry-pick theirs~ theirs; git add f; git commit --no-edit",
    "git cherry-pick --continue",
];
const REVERT: Operation = ["git revert --no-commit HEAD; git checkout HEAD f", "git revert --skip"];
const AM: Operation = ["git format-patch -1 --stdout theirs~ | git am; true", "git am --skip"];
const BISECT: Operation = ["git bisect start HEAD HEAD~2", "git bisect good"];

fn stop(repo: &TestRepo, start: &str) {
    repo.shell(&format!("{TWO_BRANCHES}\n{start}")).exits(0);
}

fn assert_no_bump_during([start, resume]: Operation) {
    let Single { app, lib, .. } = Single::new();
    let tip = lib.change("second");
    stop(&app, start);
    let before = app.state();
    let run = app.run("bump lib");
    assert!(matches!(run.code, Some(1 | 2)) && app.state() == before, "{start}: {run}");
    app.shell(&format!("{resume} && git bisect reset")).exits(0);
    app.run("bump lib").exits(0);
    assert_eq!(app.pin("lib"), tip);
}

fn assert_checkout_stays_during([start, resume]: Operation) {
    let Single { app, lib, .. } = Single::new();
    let checkout = app.check_out("lib");
    stop(&checkout, start);
    let (before, tip) = (checkout.state(), lib.change("second"));
    app.run_in_vain("bump lib", 1).says("in the middle of");
    app.link("lib", &tip);
    app.run("checkout").exits(1).says("lib");
    assert_eq!(checkout.state(), before, "{start}");
    checkout.shell(resume).exits(0);
}

#[test]
fn a_bump_commits_nothing_during_a_rebase_or_am() {
    [REBASE, REBASE_APPLY, AM].into_iter().for_each(assert_no_bump_during);
}

#[test]
fn a_bump_commits_nothing_during_a_merge() {
    assert_no_bump_during(MERGE);
}

#[test]
fn a_bump_commits_nothing_during_a_cherry_pick_or_revert() {
    [CHERRY_PICK, REVERT, BETWEEN_PICKS].into_iter().for_each(assert_no_bump_during);
}

#[test]
fn a_bump_commits_nothing_during_a_bisection() {
    assert_no_bump_during(BISECT);
}

#[test]
fn a_rebase_stops_bumps_in_its_own_work_tree_alone() {
    let Single { app, lib, .. } = Single::new();
    let tip = lib.change("second");
    app.git("worktree add --quiet --detach ../linked");
    let linked = app.beside("linked");
    stop(&linked, REBASE[0]);
    assert_ne!(linked.run("bump lib").code, Some(0));
    app.run("bump lib").exits(0);
    assert!(app.pin("lib") == tip && linked.pin("lib") != tip);
}

#[test]
fn a_checkout_stays_during_a_rebase_or_am() {
    [REBASE, REBASE_APPLY, AM].into_iter().for_each(assert_checkout_stays_during);
}

#[test]
fn a_checkout_stays_during_a_merge() {
    assert_checkout_stays_during(MERGE);
}

#[test]
fn a_checkout_stays_during_a_cherry_pick_or_revert() {
    [CHERRY_PICK, REVERT, BETWEEN_PICKS].into_iter().for_each(assert_checkout_stays_during);
}

#[test]
fn a_checkout_stays_during_a_bisection() {
    assert_checkout_stays_during(BISECT);
}

#[test]
fn a_rebase_that_is_stopped_to_edit_keeps_every_patch_through_any_command() {
    for command in ["bump lib", "checkout", "gate run"] {
        let Single { app, lib, .. } = Single::new();
        app.write(
            "pins.toml",
            "[pins.lib]\n[gate]\npins = ['lib']\n[gate.builds.only]\nsteps = [['true']]\n\
             [gate.checks.only]\nkind = 'script'\nrun = ['true']\n",
        );
        app.commit("Add a gate");
        let checkout = app.check_out("lib");
        checkout.git("switch --quiet --create work");
        let patches = ["one", "two", "three"].map(|subject| checkout.change(subject));
        checkout.shell("GIT_SEQUENCE_EDITOR='sed -i 2s/pick/edit/' git rebase -i HEAD~3").exits(0);
        lib.change("second");
        let run = app.run(command);
        checkout.git("rebase --continue");
        assert_eq!(checkout.git("rev-parse work"), patches[2], "{command}: {run}");
    }
}
