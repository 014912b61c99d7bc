//! A fork whose partner in a pair is held.

use crate::support::{Forked, TestRepo};

/// The pair `both`, of the fork `lib` and a pin `partner`.
pub struct HeldPair {
    partner: TestRepo,
    pair: TestRepo,
}

impl HeldPair {
    /// The pair repository names this commit of upstream, with a new one of the partner.
    pub fn name(&self, upstream: &str) {
        self.pair.link("lib", upstream);
        self.pair.link("partner", &self.partner.change("More"));
        self.pair.commit("Test a pair");
    }
}

pub fn with_held_partner(Forked { sandbox, app, upstream, .. }: &Forked) -> HeldPair {
    let held = HeldPair { partner: sandbox.remote("partner"), pair: sandbox.remote("pair") };
    held.name(&upstream.git("rev-list --max-parents=0 HEAD"));
    app.add_submodule("partner", &held.partner);
    let pins = "pins = { lib = 'lib', partner = 'partner' }";
    let tables = format!("[pins.partner]\n[pairs.both]\nurl = '{}'\n{pins}\n", held.pair.url);
    app.append("pins.toml", &tables);
    app.commit("Add the partner");
    app.run("hold partner --why broken").exits(0);
    app.commit("Hold the partner");
    held
}

#[test]
fn a_sync_says_held_and_a_fork_that_ran_ahead_is_neither_bumped_nor_passed() {
    let forked = Forked::new("");
    let Forked { app, upstream, fork, .. } = &forked;
    let pair = with_held_partner(&forked);
    let between = upstream.change("Needs the next partner");
    pair.name(&upstream.change("More"));
    fork.change("patch");
    let before = fork.refs();
    forked.sync().exits(0).says("lib: held").says("partner is held: broken");
    assert_eq!(fork.refs(), before);
    app.run("bump lib").exits(0).says("committed");
    app.run("check --base HEAD~").exits(0);

    fork.git(&format!("pull --quiet --no-rebase --no-edit {} {between}", upstream.url));
    for command in ["bump lib", "bump lib --to main"] {
        app.run_in_vain(command, 1).says("lib runs ahead of partner, which is held");
    }
    app.link("lib", &fork.head());
    app.run("check").exits(1).rule("holds", "fail");
}

#[test]
fn each_partial_take_lists_the_upstream_commits_that_it_brings() {
    let forked = Forked::new("skip_while_held = ['hrx']");
    let Forked { app, upstream, .. } = &forked;
    let pair = with_held_partner(&forked);
    for (round, earlier) in [("one", "Start"), ("two", "core one")] {
        upstream.set_line("core.c", 1, &format!("core {round}"));
        pair.name(&upstream.set_line("hrx/kernel.c", 1, "left out"));
        upstream.set_line("hrx/kernel.c", 1, "later");
        app.run("bump both").exits(0).says("taking 1 upstream commit");
        let texts = [
            app.git("log -1 --format=%B"),
            app.run("review --base HEAD~").exits(0).stdout,
            app.run("changes HEAD~").exits(0).stdout,
        ];
        for text in texts {
            assert!(text.contains(&format!("core {round}")), "{text}");
            assert!(!text.contains(earlier) && !text.contains("left out"), "{text}");
        }
    }
}

#[test]
fn a_known_bad_change_is_found_inside_a_partial_take() {
    let forked = Forked::new("skip_while_held = ['hrx']");
    let Forked { app, upstream, fork, .. } = &forked;
    let pair = with_held_partner(&forked);
    let bad = upstream.set_line("core.c", 1, "hangs");
    pair.name(&upstream.set_line("core.c", 1, "still hangs"));
    forked.sync().exits(0);
    let entry = format!("[pins.lib]\nknown_bad = [{{ commit = '{bad}', why = 'hangs' }}]\n");
    app.append("pins.toml", &entry);
    app.commit("Record it");
    pair.name(&upstream.change("More"));
    app.run_in_vain("bump both", 0).says("held");
    app.run_in_vain("bump lib", 0).says("known-bad");
    app.run_in_vain("bump lib --to main", 1).says("known-bad");
    app.link("lib", &fork.head());
    app.run("check").exits(1).says("known-bad");
}
