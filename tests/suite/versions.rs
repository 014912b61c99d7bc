//! Following releases, and the other ways to choose a target.

mod names;
mod series;

use crate::support::{Single, Solo, TestRepo, World};

/// A new commit for each tag, in this order. Every other tag is annotated.
fn release(lib: &TestRepo, tags: &[&str]) {
    for (number, tag) in tags.iter().enumerate() {
        lib.change("release");
        lib.git(&format!("tag {} {tag}", ["", "--message Release"][number % 2]));
    }
}

/// Pins the first of `tags`.
fn released(tags: &[&str]) -> Solo {
    let solo = Solo::new();
    release(&solo.lib, tags);
    solo.commit_pin(&commit_of(&solo, tags[0]));
    solo
}

fn commit_of(solo: &Solo, tag: &str) -> String {
    solo.lib.git(&format!("rev-parse {tag}^{{commit}}"))
}

#[track_caller]
fn assert_bumps_to(solo: &Solo, tag: &str) {
    let run = solo.app.run("bump lib").exits(0);
    assert_eq!(solo.app.pin("lib"), commit_of(solo, tag), "not at {tag}: {run}");
}

#[track_caller]
fn assert_follows(keys: &str, tags: &[&str], expected: &str) {
    let solo = released(tags);
    solo.configure(&format!("follow = {{ {keys} }}"));
    assert_bumps_to(&solo, expected);
    solo.app.run("check --base HEAD~").exits(0);
}

#[test]
fn a_letter_after_a_version_is_a_later_release() {
    let openssl = ["OpenSSL_1_1_1", "OpenSSL_1_1_1v", "OpenSSL_1_1_1w"];
    assert_follows("tag = 'OpenSSL_1_1_1*'", &openssl, "OpenSSL_1_1_1w");
    assert_follows("tag = '*'", &["3.2", "3.3-rc", "3.3", "3.3a"], "3.3a");
    assert_follows("tag = '*'", &["3.3", "3.3a", "3.4"], "3.4");
}

#[test]
fn a_letter_with_a_number_after_it_is_a_pre_release() {
    assert_follows("tag = 'v*'", &["v3.12.0", "v3.13.0a1", "v3.13.0b2", "v3.13.0"], "v3.13.0");
}

#[test]
fn stable_skips_pre_releases() {
    let tags = ["v1.0", "v1.1", "v2.0-alpha", "v2.0b1", "v2.0-beta.2", "v2.0-RC1", "v2.0rc2"];
    assert_follows("tag = 'v*', stable = true", &tags, "v1.1");
    assert_follows("tag = 'v*', stable = false", &["v1.0", "v2.0-rc1"], "v2.0-rc1");
}

#[test]
fn stable_takes_a_release_with_a_letter() {
    assert_follows("tag = '*', stable = true", &["3.3", "3.3a", "3.4-rc"], "3.3a");
}

#[test]
fn below_compares_numbers_and_leaves_out_the_bound() {
    let tags = ["v9.0", "v11.2", "v11.9.1", "v11.10", "v12.0.0", "v100.0"];
    assert_follows("tag = 'v*', below = '12'", &tags, "v11.10");
    assert_follows("tag = 'v*', below = '11.10'", &tags, "v11.9.1");
}

#[test]
fn a_bound_that_no_tag_is_below_moves_nothing() {
    let solo = released(&["v2.0", "v3.0"]);
    solo.configure("follow = { tag = 'v*', below = '2' }");
    let before = solo.app.state();
    let run = solo.app.run("bump lib").never_says("pins.toml:");
    assert!(run.code != Some(0) && solo.app.state() == before, "{run}");
}

/// Pins `v1.1`, which is on a release branch that `v2.0` lacks.
fn on_a_release_branch(keys: &str) -> Solo {
    let solo = released(&["v1.0", "v2.0"]);
    let backport = solo.side_commit("release-1", "v1.0");
    solo.lib.git("tag v1.1 release-1");
    solo.commit_pin(&backport);
    solo.configure(&format!("follow = {{ tag = 'v*'{keys} }}"));
    solo
}

#[test]
fn only_allow_diverged_lets_a_pin_leave_a_release_branch() {
    on_a_release_branch("").app.run_in_vain("bump lib", 1);
    let solo = on_a_release_branch(", allow_diverged = true");
    assert_bumps_to(&solo, "v2.0");
    solo.app.run("check --base HEAD~").exits(0);
}

#[test]
fn allow_diverged_allows_no_move_to_a_lower_version() {
    let solo = on_a_release_branch(", allow_diverged = true");
    solo.commit_pin(&commit_of(&solo, "v2.0"));
    for tag in ["v1.0", "v1.1"] {
        solo.app.run_in_vain(&format!("bump lib --to {tag}"), 1);
    }
    for tag in ["v1.0", "v1.1"] {
        solo.check_at(&commit_of(&solo, tag), "").exits(1).rule("direction", "fail");
    }
}

#[test]
fn a_manual_pin_moves_only_when_it_is_named() {
    let solo = Solo::new();
    solo.app.add_submodule("other", &solo.lib);
    solo.configure("manual = true");
    let tip = solo.lib.change("D");
    solo.app.run("bump --all").exits(0);
    assert_eq!([solo.app.pin("lib"), solo.app.pin("other")], [&*solo.abc[2], &tip]);
    assert_bumps_to(&solo, "main");
}

fn with_a_tag_as_its_branch() -> Solo {
    let solo = released(&["v1.0.0", "v1.1.0", "tools-2.0.0", "nightly-20260101"]);
    solo.app.replace(".gitmodules", "branch = main", "branch = v1.0.0 # as Renovate writes it");
    solo.app.commit("Name a tag");
    solo
}

#[test]
fn a_branch_that_names_a_tag_follows_tags_of_its_shape_and_is_rewritten() {
    let solo = with_a_tag_as_its_branch();
    assert_eq!(solo.app.run("status --json").exits(0).json()["pins"][0]["tag"], "v1.1.0");
    assert_bumps_to(&solo, "v1.1.0");
    assert_eq!(solo.app.git("config --blob HEAD:.gitmodules submodule.lib.branch"), "v1.1.0");
    assert_eq!(solo.app.git("status --porcelain"), "");
    solo.app.run_in_vain("bump lib", 0);
}

#[test]
fn check_can_pass_a_move_from_tag_to_tag_in_gitmodules() {
    let solo = with_a_tag_as_its_branch();
    solo.app.replace(".gitmodules", "v1.0.0", "v1.1.0");
    solo.commit_pin(&commit_of(&solo, "v1.1.0"));
    solo.app.run("check --base HEAD~ --allow-policy-change").exits(0);
}

#[test]
fn a_branch_outranks_a_tag_of_the_same_name() {
    let solo = with_a_tag_as_its_branch();
    solo.lib.git("branch v1.0.0 main");
    assert_bumps_to(&solo, "main");
    assert!(solo.app.read(".gitmodules").contains("v1.0.0"));
}

/// As `git submodule add` leaves it, with no branch.
fn sitting_on(tags: &[&str]) -> Solo {
    let solo = released(tags);
    solo.lib.change("Not released");
    solo.app.replace(".gitmodules", "\tbranch = main\n", "");
    solo.app.commit("Declare no branch");
    solo
}

#[test]
fn init_follows_the_stable_tags_of_the_family_that_a_pin_sits_on() {
    for tags in [
        &["v1.2.0", "v1.10.0", "v2.0.0-rc1", "vendor-9", "core-3.0"],
        &["b999", "b1000", "backup-2026", "master-fff0e0e", "gguf-v0.17.0"],
        &["core-1.0", "core-1.1", "core-2.0-beta", "core-utils-5.0", "v9.0"],
    ] {
        let solo = sitting_on(tags);
        solo.app.run("init").exits(0);
        solo.app.commit("Adopt the tool");
        assert_bumps_to(&solo, tags[1]);
    }
}

#[test]
fn init_leaves_a_pin_that_is_on_no_tag_to_its_branch() {
    let solo = sitting_on(&["v1.0", "v1.1"]);
    solo.commit_pin(&solo.lib.head());
    solo.lib.change("Still not released");
    solo.app.run("init").exits(0);
    solo.app.commit("Adopt the tool");
    assert_bumps_to(&solo, "main");
}

#[test]
fn init_writes_a_policy_while_a_remote_is_down() {
    let Single { app, lib, .. } = Single::new();
    std::fs::remove_dir_all(&lib.folder).unwrap();
    app.run("init").exits(0);
    assert!(app.read("pins.toml").contains("[pins.lib]"));
}

#[test]
fn status_without_a_policy_names_the_tag_that_a_pin_sits_on() {
    sitting_on(&["v1.2.0", "v1.3.0"]).app.run("status").exits(0).says("v1.2.0");
}

#[test]
fn init_names_submodules_that_share_a_last_folder_after_what_differs() {
    let Single { app, lib, .. } = Single::new();
    let parts = ["wifi", "phy", "openthread"];
    parts.iter().for_each(|part| app.add_submodule(&format!("components/{part}/lib"), &lib));
    app.run("init").exits(0);
    let report = app.run("status --json").exits(0).json();
    for part in parts {
        let mut rows = report["pins"].as_array().unwrap().iter();
        let row = rows.find(|row| row["path"] == format!("components/{part}/lib")).unwrap();
        assert!(row["name"].as_str().unwrap().contains(part), "{}", app.read("pins.toml"));
    }
}

#[test]
fn to_takes_the_head_of_a_pull_request_as_it_is_now() {
    let solo = Solo::new();
    for (branch, start) in [("first", "main"), ("second", "pull/7/head")] {
        let head = solo.side_commit(branch, start);
        solo.lib.git(&format!("update-ref refs/pull/7/head {head}"));
        solo.lib.git(&format!("branch --delete --force {branch}"));
        solo.app.run("bump lib --to pull/7/head").exits(0);
        assert_eq!(solo.app.pin("lib"), head);
    }
    solo.app.run_in_vain("bump lib --to pull/8/head", 2).says("pull/8/head");
}

#[test]
fn status_says_how_far_a_fork_in_a_pair_is_behind_its_own_branch() {
    let world = World::new();
    let [llama, _] = world.fork_the_pair("");
    llama.grow(3, &[]);
    world.engine.run("status").exits(0).says("3 commits behind");
}

#[test]
fn status_says_how_far_a_pair_member_with_no_fork_table_is_behind_its_own_branch() {
    let world = World::new();
    let fork = world.llama.forked_as("ours/llama");
    world.engine.replace(".gitmodules", &world.llama.url, &fork.url);
    world.engine.commit("Use our fork");
    fork.grow(4, &[]);
    world.engine.run("status").exits(0).says("4 commits behind");
}
