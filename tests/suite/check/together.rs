//! Pins that `bump` moves together, or not at all, are not moved apart by hand.

use crate::support::{Solo, TestRepo, World};

fn grouped() -> (Solo, TestRepo) {
    let solo = Solo::new();
    let other = solo.sandbox.remote("org/other");
    other.change("first");
    solo.app.add_submodule("other", &other);
    solo.configure("[pins.other]\n[groups.both]\npins = ['lib', 'other']");
    (solo, other)
}

#[test]
fn half_a_group_fails_only_while_the_other_half_is_behind() {
    let (solo, other) = grouped();
    let tip = solo.lib.change("D");
    solo.check_at(&tip, "").exits(0).rule("groups", "pass");
    other.change("second");
    solo.app.run("check").exits(1).says("lib moves without other").says("onebit-pins bump both");
    solo.check_at(&solo.abc[0], "--allow-rollback").exits(0);
    solo.app.link("other", &other.head());
    solo.check_at(&tip, "").exits(0);
}

#[test]
fn a_member_may_stay_behind_a_commit_that_the_change_records_as_bad() {
    let (solo, other) = grouped();
    let bad = other.change("second");
    let entry = format!("[pins.other]\nknown_bad = [{{ commit = '{bad}', why = 'hangs' }}]");
    solo.app.replace("pins.toml", "[pins.other]", &entry);
    solo.app.git("add pins.toml");
    solo.check_at(&solo.lib.change("D"), "").exits(0).rule("groups", "pass");
}

#[test]
fn a_held_member_holds_its_group() {
    let (solo, _) = grouped();
    solo.app.run("hold other --why broken").exits(0);
    solo.app.commit("Hold it");
    solo.check_at(&solo.lib.change("D"), "").exits(1).says("and is held");
}

#[test]
fn a_member_of_a_pair_does_not_run_ahead_of_a_held_one() {
    let world = World::new();
    let engine = &world.engine;
    engine.run("hold hrx-system --why broken").exits(0);
    engine.commit("Hold it");
    world.llama.change("Tested with the held one");
    world.name_pair();
    engine.run("bump llama").exits(0);
    engine.run("check --base HEAD~ --no-require-gate").exits(0);
    world.llama.change("Needs the next one");
    world.hrx_system.change("The next one");
    world.name_pair();
    engine.run_in_vain("bump llama", 1).says("llama runs ahead of hrx-system");
    engine.link(World::LLAMA, &world.llama.head());
    engine.run("check").exits(1).rule("holds", "fail");
}

#[test]
fn bump_and_check_agree_on_a_member_that_may_take_nothing_newer() {
    for is_bad in [true, false] {
        let (solo, other) = grouped();
        let pinned = other.head();
        let newer = other.change("second");
        let rule = match is_bad {
            true => format!("known_bad = [{{ commit = '{newer}', why = 'hangs' }}]"),
            false => "min_age = '3650d'".to_owned(),
        };
        solo.app.replace("pins.toml", "[pins.other]", &format!("[pins.other]\n{rule}"));
        solo.app.commit("Pass over it");
        let tip = solo.lib.change("D");
        solo.app.run("bump both").exits(0).says(&format!("skipped {}", &newer[..12]));
        assert_eq!([solo.app.pin("lib"), solo.app.pin("other")], [tip, pinned]);
        solo.app.run("check --base HEAD~").exits(0).rule("groups", "pass");
    }
}
