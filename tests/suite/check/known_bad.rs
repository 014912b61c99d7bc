//! A known-bad change is found under any id.

use crate::support::Solo;

/// The bad commit and its fix are on a branch of their own.
fn with_bad_and_fix() -> (Solo, String, String) {
    let solo = Solo::new();
    solo.lib.git("switch --quiet --create old");
    solo.lib.write("A.txt", "hangs");
    let bad = solo.lib.commit("Speed it up");
    let fix = solo.lib.change("Mend it");
    solo.lib.git("switch --quiet main");
    solo.configure(&format!(
        "known_bad = [{{ commit = '{bad}', why = 'hangs', fixed_by = '{fix}' }}]"
    ));
    (solo, bad, fix)
}

#[test]
fn a_rebased_bad_commit_is_passed_over_until_its_fix_is_rebased_too() {
    let (solo, bad, fix) = with_bad_and_fix();
    let Solo { app, lib, .. } = &solo;
    let good = lib.change("D");
    lib.git(&format!("cherry-pick {bad}"));
    lib.write("A.txt", "hangs in other words");
    let later = lib.commit("Reword it");
    app.run_in_vain("bump lib --to main", 1).says("known-bad");
    app.run("bump lib").exits(0).says("known-bad");
    assert_eq!(app.pin("lib"), good);
    solo.check_at(&later, "").exits(1).rule("holds", "fail");
    lib.git(&format!("cherry-pick {fix}"));
    solo.check_at(&lib.head(), "").exits(0).rule("holds", "pass");
}

#[test]
fn a_bad_change_is_found_inside_a_larger_commit() {
    let (solo, bad, _) = with_bad_and_fix();
    solo.lib.git(&format!("cherry-pick --no-commit {bad}"));
    let squashed = solo.lib.change("Many things");
    solo.check_at(&squashed, "").exits(1).says("known-bad");
    // A pin that has it already is made no worse.
    solo.commit_pin(&squashed);
    solo.check_at(&solo.lib.change("More"), "").exits(0);
}

#[test]
fn a_bad_commit_that_is_gone_cannot_be_looked_for() {
    let (solo, ..) = with_bad_and_fix();
    solo.lib.git("branch --quiet -D old");
    solo.lib.forget_the_unreachable();
    let tip = solo.lib.change("D");
    solo.app.run_in_vain("bump lib", 2).says("can't be looked for");
    solo.check_at(&tip, "").exits(2).rule("holds", "cannot-tell");
}

#[test]
fn a_bad_change_that_is_made_again_after_its_fix_is_bad_again() {
    let solo = Solo::new();
    let lib = &solo.lib;
    lib.write("A.txt", "hangs");
    let bad = lib.commit("Speed it up");
    lib.git("revert --no-edit HEAD");
    let fix = lib.head();
    solo.configure(&format!(
        "known_bad = [{{ commit = '{bad}', why = 'hangs', fixed_by = '{fix}' }}]"
    ));
    solo.check_at(&fix, "").exits(0);
    lib.git(&format!("cherry-pick {bad}"));
    solo.check_at(&lib.head(), "").exits(1).rule("holds", "fail");
    lib.git("revert --no-edit HEAD");
    solo.check_at(&lib.head(), "").exits(0);
}
