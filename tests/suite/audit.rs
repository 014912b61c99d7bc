//! `audit`.

use crate::support::{Solo, without_ids};

#[test]
fn every_first_parent_move_is_classified_and_totalled() {
    let solo = Solo::new();
    solo.app.run("audit").exits(0).says("0 moves");
    solo.commit_pin(&solo.abc[0]);
    let aside = solo.side_commit("aside", &solo.abc[0]);
    solo.lib.git("update-ref refs/pull/1/head aside");
    solo.lib.git("branch --delete --force aside");
    solo.commit_pin(&aside);
    solo.commit_pin(&solo.abc[2]);
    solo.app.git("switch --quiet --create topic");
    solo.commit_pin(&solo.abc[1]);
    solo.commit_pin(&solo.lib.change("D"));
    solo.app.git("switch --quiet main");
    solo.app.git("merge --quiet --no-ff --no-edit topic");
    insta::assert_snapshot!(without_ids(solo.app.run("audit")));
    solo.app.run("audit HEAD~1..").exits(0).says("1 move: 1 ahead");
    assert_eq!(solo.app.run("audit --offline --json").exits(1).json()["totals"]["ahead"], 2);
    solo.app.run("audit nowhere..").exits(2).says("is not a range");
}

#[test]
fn each_move_is_judged_at_the_urls_of_its_time() {
    let solo = Solo::new();
    let fork = solo.sandbox.remote("fork");
    fork.git(&format!("pull --quiet {} main", solo.lib.url));
    solo.app.replace(".gitmodules", &solo.lib.url, &fork.url);
    solo.commit_pin(&fork.change("patch"));
    solo.app.replace(".gitmodules", &fork.url, &solo.lib.url);
    solo.commit_pin(&solo.lib.change("D"));
    let run = solo.app.run("audit").exits(1).says("ahead by 1 commit, re-homed");
    run.says("diverged: gains 1 commit, loses 1 commit, re-homed");

    std::fs::remove_dir_all(&fork.folder).unwrap();
    std::fs::remove_dir_all(solo.sandbox.path("cache")).unwrap();
    solo.commit_pin(&solo.lib.change("E"));
    solo.app.run("audit").exits(2).says("3 moves: 1 ahead, 2 cannot tell");
}

#[test]
fn removing_a_submodule_and_adding_it_again_hides_no_rollback() {
    let solo = Solo::new();
    solo.app.git("rm --quiet lib");
    solo.app.commit("Drop lib");
    solo.app.add_submodule("vendor/lib", &solo.lib);
    solo.app.link("vendor/lib", &solo.abc[0]);
    solo.app.commit("Add lib again");
    solo.app.run("audit").exits(1).says("1 move: 1 behind");
}

#[test]
fn a_file_pin_is_followed_across_a_value_that_cannot_be_read() {
    let solo = Solo::new();
    let table = format!("[pins.kept]\nurl = \"{}\"\nfile = {{ path = \"pin\" }}\n", solo.lib.url);
    solo.app.write("pins.toml", table);
    for value in [&*solo.abc[1], &solo.abc[2], "oops", &solo.abc[0]] {
        solo.app.write("pin", value);
        solo.app.commit("Move the pin");
    }
    solo.app.run("audit").exits(1).says("2 moves: 1 ahead, 1 behind");
}

#[test]
fn a_gone_commit_or_a_shallow_history_is_not_green() {
    let solo = Solo::new();
    solo.commit_pin(&"1".repeat(40));
    solo.app.run("audit").exits(2).says("1 gone");
    solo.app
        .git(&format!("clone --quiet --depth 1 file://{} ../shallow", solo.app.folder.display()));
    solo.sandbox.run(&solo.sandbox.path("shallow"), "audit").exits(2).says("git fetch --unshallow");
}
