//! Holds, known-bad commits and the minimum age.

use crate::support::{Solo, World};

const DAY: u64 = 86_400;

#[test]
fn a_held_pin_stays_until_it_is_let_go() {
    let solo = Solo::new();
    solo.configure("# Ours.");
    let (policy, next) = (solo.app.read("pins.toml"), solo.lib.change("D"));
    solo.app.run("hold lib --why ' '").exits(2).says("needs a reason");
    solo.app.run("hold lob --why typo").exits(2).says("known names: lib");
    solo.app.run("hold lib --why 'breaks \"long\" prompts'").exits(0);
    solo.app.commit("Hold lib");
    solo.app.run("bump lib").exits(0).says("held").says("breaks \"long\" prompts");
    assert_eq!(solo.app.pin("lib"), solo.abc[2]);
    solo.check_at(&next, "--allow-rollback").exits(1).rule("holds", "fail");

    solo.app.run("unhold lib").exits(0);
    assert_eq!(solo.app.read("pins.toml"), policy);
    solo.app.git("add pins.toml");
    solo.app.run("check").exits(1).rule("holds", "fail").says("is lifted");
    solo.app.run("check --allow-policy-change").exits(0);
}

#[test]
fn a_stale_hold_is_flagged() {
    let solo = Solo::new();
    solo.configure(&format!("hold = {{ commit = \"{}\", why = \"old\" }}", solo.abc[0]));
    solo.app.run("bump lib").exits(0).says("the hold is stale");
    solo.app.run("check").exits(1).says("the hold is stale").says("onebit-pins unhold lib");
}

#[test]
fn a_hold_file_works_as_it_is_and_keeps_its_comments() {
    let solo = Solo::new();
    let comments =
        format!("\u{feff}# Notice.\r\n#\r\n# Broken since {}.\r\n", solo.lib.change("D"));
    solo.app.write("hold.config", format!("{comments}{}", solo.abc[2]));
    solo.configure("hold_file = \"hold.config\"");
    solo.app.run("bump lib").exits(0).says("held at").says(": Broken since");
    solo.app.run("unhold lib").exits(0);
    assert_eq!(solo.app.read("hold.config"), comments);
    solo.app.run("hold lib --why again").exits(0);
    solo.app.run("bump lib").exits(0).says(": again");
    solo.app.run("unhold lib").exits(0);
    assert_eq!(solo.app.read("hold.config"), comments);
    solo.app.git("add --all");
    solo.app.run("check").exits(1).says("is lifted");

    solo.app.write("hold.config", &solo.abc[2][..12]);
    solo.app.run("bump lib").exits(1).says("hold.config:1").says("is shortened");
    solo.app.write("hold.config", format!("# Broken.\r{}\r", solo.abc[2]));
    solo.app.run("bump lib").exits(1).says("end in CR alone");
}

#[test]
fn a_hold_on_one_member_stops_the_pair() {
    let world = World::new();
    world.move_upstream();
    world.engine.run("hold hrx-system --why miscompiles").exits(0);
    world.engine.run_in_vain("bump hrx", 0).says("hrx-system is held");
}

#[test]
fn a_bump_stops_short_of_a_known_bad_commit_until_it_can_bring_the_fix() {
    let solo = Solo::new();
    let [good, bad, later] = ["good", "bad", "later"].map(|subject| solo.lib.change(subject));
    let entry = format!("commit = \"{bad}\", why = \"hangs\"");
    solo.configure(&format!("known_bad = [{{ {entry} }}]"));
    solo.app.run("bump lib").exits(0).says(&format!("skipped {}", &later[..12])).says("(hangs)");
    assert_eq!(solo.app.pin("lib"), good);
    solo.app.run(&format!("bump lib --to {later}")).exits(1).says("known-bad");
    solo.check_at(&later, "").exits(1).rule("holds", "fail");

    solo.app.git("reset --quiet");
    let fix = solo.lib.change("fix");
    solo.configure(&format!("known_bad = [{{ {entry}, fixed_by = \"{fix}\" }}]"));
    solo.app.run("bump lib").exits(0);
    assert_eq!(solo.app.pin("lib"), fix);
    solo.app.run("check --base HEAD~1").exits(0).rule("holds", "pass");
}

#[test]
fn the_minimum_age_picks_the_newest_first_parent_that_is_old_enough() {
    let solo = Solo::new();
    solo.configure("min_age = \"3d\"");
    let ripe = solo.lib.change("ripe");
    let aside = solo.side_commit("aside", "main~1");
    solo.sandbox.advance_clock(9 * DAY);
    solo.lib.git("merge --quiet --no-edit aside");
    solo.app.run("bump lib").exits(0).says("is younger than min_age, 3days");
    assert_eq!(solo.app.pin("lib"), ripe);
    solo.app.run("bump lib").exits(0).says("up to date").says("skipped");

    // What is old enough is now to one side of the pin, and the pin waits for the merge.
    solo.commit_pin(&aside);
    solo.app.run("bump lib").exits(0).says("up to date");
    solo.sandbox.set_env("ONEBIT_PINS_NOW", "2026-02-01T00:00:00Z");
    solo.app.run("bump lib").exits(0);
    assert_eq!(solo.app.pin("lib"), solo.lib.head());
}

#[test]
fn a_pair_that_is_too_young_or_known_bad_gives_way_to_an_earlier_one() {
    let world = World::new();
    world.move_upstream();
    let good = world.llama.head();
    let bad = world.llama.change("bad");
    world.name_pair();
    world.sandbox.advance_clock(9 * DAY);
    world.hrx_system.change("fresh");
    world.name_pair();
    let known = format!("[pins.llama]\nknown_bad = [{{ commit = \"{bad}\", why = \"hangs\" }}]\n");
    world.engine.replace("pins.toml", "[pins.llama]\n", &known);
    world.engine.replace("pins.toml", "[pairs.hrx]\n", "[pairs.hrx]\nmin_age = \"3d\"\n");
    world.engine.commit("Set the policy");
    world.engine.run("bump hrx").exits(0).says("younger than min_age").says("(hangs)");
    assert_eq!(world.engine.pin(World::LLAMA), good);
    world.engine.run("bump hrx").exits(0).says("up to date");
}
