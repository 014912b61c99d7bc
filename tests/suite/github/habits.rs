//! Reviewers, branch names, and closing the bumps that can't land.

use crate::support::github::Small;

#[test]
fn reviewers_are_asked_once_and_a_wrong_name_costs_no_other() {
    let small =
        Small::new("[ci]\nreviewers = [\"stranger\", \"ann\", \"pin-bot\", \"onebit/release\"]\n");
    small.release("a");
    small.app.run("bump a --pr").exits(0).says("stranger is not asked").never_says("pin-bot is");
    small.app.run("bump a --pr").exits(0);
    assert_eq!(small.github.pull(1).reviewers, ["ann", "team release"]);
    small.app.write("pins.toml", "[ci]\nreviewers = [\"@ann\"]\n");
    small.app.run("status").exits(2).says("org/team");
}

#[test]
fn a_hold_closes_the_open_bump_until_it_is_lifted() {
    let small = Small::new("");
    small.bump("a");
    small.bump("b");
    small.push(|app| _ = app.run("hold a --why 'it is slow'").exits(0));
    small.app.run("bump --all --pr --dry-run").exits(0);
    assert!(small.github.pull(1).open);
    small.app.run("bump --all --pr").exits(0).says("closed #1");
    small.assert_told(1, "it is slow");
    assert!(!small.github.pull(1).open && small.github.pull(2).open);
    small.push(|app| _ = app.run("unhold a").exits(0));
    small.app.run("bump a --pr").exits(0);
    assert!(small.github.pull(3).open);
}

#[test]
fn a_known_bad_commit_closes_the_bump_that_brings_it() {
    let small = Small::new("");
    small.bump("a");
    let bad = small.upstream("a").head();
    let entry = format!("[pins.a]\nknown_bad = [{{ commit = \"{bad}\", why = \"it crashes\" }}]\n");
    small.push(|app| app.write("pins.toml", entry));
    small.app.run("bump a --pr").exits(0).says("closed #1");
    small.assert_told(1, "it crashes");
}

#[test]
fn pins_whose_names_are_spelled_alike_keep_a_pull_request_each() {
    let small = Small::new("");
    small.push(|app| {
        for path in ["deps/模型", "deps/数据"] {
            app.add_submodule(path, &small.upstream("a"));
        }
    });
    small.release("a");
    for _day in 0..2 {
        small.app.run("bump --all --pr").exits(0);
        let open: Vec<bool> = small.github.pulls().iter().map(|pull| pull.open).collect();
        assert_eq!(open, [true; 3]);
    }
}

#[test]
fn a_signed_off_bump_keeps_its_trailers_together_and_still_merges() {
    let commit = "[commit]\nprefix = \"chore(deps): \"\nsign_off = true\n";
    let small = Small::new(&format!("{commit}{}", Small::AUTOMERGE));
    small.bump("a");
    assert!(small.github.pull(1).title.starts_with("chore(deps): "));
    let trailers =
        small.github.origin.git(&format!("log -1 --format=%(trailers) {}", small.head_of(1)));
    assert!(trailers.contains("Signed-off-by: ") && trailers.contains("Onebit-Pins-Tree: "));
    small.automerge().says("#1: merged");
}
