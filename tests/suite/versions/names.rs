//! What reports say of tags: the versions of a move, and a tag that moved.

use super::series::in_a_file;
use super::{commit_of, released};

const MOVE: &str = "v2.15.0 → v3.0.0";

#[test]
fn every_view_of_a_move_names_both_versions() {
    let solo = in_a_file(&["v2.15.0", "v3.0.0"], "");
    // The file's own tag counts, although this one is higher.
    solo.lib.git("tag v2.15.1 v2.15.0");
    solo.app.run("bump wren").exits(0).says(MOVE);
    assert_eq!(solo.app.git("log -1 --format=%s"), format!("Bump wren {MOVE}"));
    solo.app.run("review --base HEAD~").exits(0).says(&format!("**wren** {MOVE}"));
    solo.app.run("changes HEAD~ HEAD").exits(0).says(MOVE);
    solo.app.run("audit HEAD~..").exits(0).says(MOVE);
    let check = solo.app.run("check --base HEAD~ --json").exits(0).json();
    assert_eq!(check["moves"][0]["from_tag"], "v2.15.0");
    assert_eq!(check["moves"][0]["to_tag"], "v3.0.0");
}

#[test]
fn a_submodule_that_is_moved_by_hand_has_its_versions_named() {
    let solo = released(&["v2.15.0", "v3.0.0"]);
    solo.commit_pin(&commit_of(&solo, "v3.0.0"));
    solo.app.run("review --base HEAD~").exits(0).says(MOVE);
}

#[test]
fn no_view_names_the_tags_of_a_private_pin() {
    let solo = released(&["v2.15.0", "v3.0.0", "3.1.0"]);
    solo.configure("private = true\nfollow = { tag = 'v*' }");
    for line in ["status", "bump lib", "review --base HEAD~", "changes HEAD~ HEAD", "audit HEAD~.."]
    {
        let run = solo.app.run(&format!("{line} --json")).exits(0);
        run.never_says("2.15.0").never_says("3.0.0").never_says("3.1.0");
    }
    assert!(!solo.app.git("log -1").contains("3.0.0"));
}

#[test]
fn status_reports_a_tag_that_the_cache_saw_elsewhere() {
    let solo = in_a_file(&["v1.0.0"], "");
    solo.commit_pin(&commit_of(&solo, "v1.0.0"));
    solo.app.replace("pins.toml", "[pins.lib]", "[pins.lib]\nfollow = { tag = 'v*' }");
    solo.app.commit("Follow tags");
    solo.lib.git("tag v1");
    solo.app.run("status").exits(0).never_says("moved");
    solo.lib.change("Slipped in");
    solo.lib.git("tag --force v1.0.0");
    solo.lib.git("tag --force v1");
    for line in ["status", "status --offline"] {
        let run = solo.app.run(line).exits(0).never_says("up to date").never_says("tag v1 ");
        run.says("lib: upstream has moved the tag v1.0.0")
            .says("wren: upstream has moved the tag v1.0.0");
    }
}

#[test]
fn status_reports_a_tag_that_our_files_name_without_any_cache() {
    let solo = released(&["v1.0.0"]);
    solo.app.replace(".gitmodules", "branch = main", "branch = v1.0.0");
    solo.app.commit("Name a tag");
    solo.lib.change("Slipped in");
    solo.lib.git("tag --force v1.0.0");
    let status = solo.app.run("status --json").exits(0).json();
    let moved = &status["pins"][0]["moved_tags"][0];
    assert_eq!(moved["name"], "v1.0.0");
    assert_eq!(moved["to"], solo.lib.head());
}
