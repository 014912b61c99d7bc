//! The owner's rules for a fork: no force-moves, holds of the mirror, and partial syncs.

use crate::support::Forked;

#[test]
fn a_mirror_is_never_forced_and_its_hold_stops_the_sync_while_it_is_needed() {
    let forked = Forked::new(
        "mirror = 'up'\nnever_force = true\nmirror_file = 'name'\nmirror_hold_file = 'hold'",
    );
    let Forked { app, upstream, fork, .. } = &forked;
    let mirrored = upstream.change("First");
    forked.sync().exits(0);
    let hold = |commit: &str| {
        app.write("hold", format!("# Upstream is at\n# {mirrored}\n{commit}\n"));
        app.commit("Hold the mirror");
    };
    hold(&mirrored);
    upstream.change("Second");
    forked.sync().exits(1).says("needless");

    upstream.git("reset --quiet --hard HEAD~2");
    upstream.change("Rewritten");
    let before = fork.refs();
    forked.sync().exits(0).says("is held at");
    hold(&upstream.head());
    forked.sync().exits(1).says("stale");
    hold("");
    forked.sync().exits(1).says("never_force");
    assert_eq!(fork.refs(), before);

    app.write("name", "# After the rewrite.\r\nup-2\r\n");
    app.commit("Start a new mirror");
    forked.sync().exits(0);
    assert_eq!(fork.git("rev-parse up up-2"), format!("{mirrored}\n{}", upstream.head()));
}

#[test]
fn a_sync_that_lacks_a_required_path_pushes_nothing() {
    let forked = Forked::new("[pins.lib]\nrequires = ['core.c']");
    forked.upstream.git("rm --quiet core.c");
    forked.upstream.commit("Drop the core");
    let before = forked.fork.refs();
    forked.sync().exits(1).says("core.c");
    assert_eq!(forked.fork.refs(), before);
}

#[test]
fn while_its_partner_is_held_a_fork_takes_the_rest_and_a_later_merge_brings_everything() {
    let forked = Forked::new("skip_while_held = ['hrx']");
    let Forked { sandbox, app, upstream, fork } = &forked;
    let (partner, pair) = (sandbox.remote("partner"), sandbox.remote("pair"));
    partner.change("Start");
    app.add_submodule("partner", &partner);
    let pins = "pins = { lib = 'lib', partner = 'partner' }";
    app.append(
        "pins.toml",
        &format!("[pins.partner]\n[pairs.both]\nurl = '{}'\n{pins}\n", pair.url),
    );
    app.commit("Add the partner");
    app.run("hold partner --why broken").exits(0);
    for round in ["one", "two"] {
        upstream.set_line("core.c", 1, round);
        pair.link("lib", &upstream.set_line("hrx/kernel.c", 1, round));
        pair.link("partner", &partner.change(round));
        pair.commit("Test a pair");
        app.run("bump both").exits(0);
        assert_eq!(app.pin("lib"), fork.head());
        assert!(
            fork.read("core.c").starts_with(round) && !fork.read("hrx/kernel.c").contains(round)
        );
        assert_eq!(fork.git("rev-list --merges HEAD"), "");
    }
    app.run("unhold partner").exits(0);
    app.run("bump both").exits(0);
    assert_eq!((fork.tree(), app.pin("partner")), (upstream.tree(), partner.head()));
}

#[test]
fn a_stale_hold_can_be_ignored() {
    let forked = Forked::new("[pins.lib]\nhold_file = 'hold'\nignore_stale_hold = true");
    forked.app.write("hold", format!("{}\n", "1".repeat(40)));
    forked.app.commit("Keep an old hold");
    let tip = forked.upstream.change("More");
    forked.sync().exits(0);
    assert_eq!(forked.fork.head(), tip);
}

#[test]
fn the_patched_branch_named_as_its_own_mirror_keeps_its_patches() {
    let forked = Forked::new("mirror = 'main'");
    forked.fork.change("patch");
    forked.upstream.change("More");
    forked.sync().exits(0).says("is the patched branch itself");
    assert_eq!(
        (&*forked.fork.read("patch.txt"), &*forked.fork.read("More.txt")),
        ("patch", "More")
    );
}
