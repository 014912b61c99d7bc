//! Which tags a pin takes: releases, of its own flavour, under whatever prefix upstream now uses.

use super::{assert_bumps_to, assert_follows, commit_of, release, released};
use crate::support::Solo;

/// Adds the pin `wren`, whose file names the first of `tags`.
pub(super) fn in_a_file(tags: &[&str], keys: &str) -> Solo {
    let solo = Solo::new();
    release(&solo.lib, tags);
    solo.app.write("VERSION", format!("{}\n", tags[0]));
    let url = &solo.lib.url;
    solo.configure(&format!("[pins.wren]\nurl = '{url}'\nfile = {{ path = 'VERSION' }}\n{keys}"));
    solo
}

#[track_caller]
fn assert_infers(tags: &[&str], expected: &str) {
    let solo = in_a_file(tags, "");
    solo.app.run("bump wren").exits(0);
    assert_eq!(solo.app.read("VERSION").trim(), expected);
    if expected != tags[0] {
        solo.app.run("check --base HEAD~").exits(0);
    }
}

#[test]
fn only_a_pin_on_a_pre_release_takes_one() {
    assert_follows("tag = 'v*'", &["v1.0.0", "v1.1.0", "v2.0.0-alpha1"], "v1.1.0");
    assert_follows("tag = 'v*'", &["v2.0-rc1", "v1.9", "v2.0-rc2"], "v2.0-rc2");
    assert_follows("tag = 'v*-rc*'", &["v1.0", "v2.0-rc1"], "v2.0-rc1");
    let solo = in_a_file(&["v2.0-rc1", "v2.0-rc2"], "follow = { tag = 'v*' }");
    solo.app.run("bump wren").exits(0).says("v2.0-rc1 → v2.0-rc2");
}

#[test]
fn a_candidate_that_became_the_release_is_a_release() {
    let solo = released(&["v1.0-rc1", "v1.1", "v2.0-rc1"]);
    solo.lib.git("tag v1.0 v1.0-rc1");
    solo.configure("follow = { tag = 'v*' }");
    assert_bumps_to(&solo, "v1.1");
}

#[test]
fn a_person_may_choose_a_pre_release_unless_the_policy_says_stable() {
    for (keys, code) in [("", 0), (", stable = true", 1)] {
        let solo = released(&["v1.0", "v2.0-rc1"]);
        solo.configure(&format!("follow = {{ tag = 'v*'{keys} }}"));
        solo.check_at(&commit_of(&solo, "v2.0-rc1"), "").exits(code);
    }
}

#[test]
fn a_flavour_is_kept_and_a_plain_pin_takes_none() {
    let tags = ["v1.0.0-fips", "v1.1.0-fips", "v1.1.0", "v1.2.0-rc1", "v1.2.0-rc1-fips"];
    assert_infers(&tags, "v1.1.0-fips");
    assert_follows("tag = 'v*'", &tags, "v1.1.0-fips");
    assert_infers(&["v1.0.0-builder", "v1.1.0-builder", "v1.1.0-runtime"], "v1.1.0-builder");
    assert_follows("tag = 'v*', stable = false", &["v1.0", "v1.1", "v1.2-fips"], "v1.1");
}

#[test]
fn a_flavour_that_has_ended_is_reported() {
    let solo = in_a_file(&["v1.0-fips", "v1.1"], "");
    solo.app.run_in_vain("bump wren", 0).says("the later tag v1.1");
}

#[test]
fn a_hash_suffix_is_no_version() {
    let tags = ["main-11-de298c2", "main-9251756", "main-12-97d2a90", "main-13-1234567"];
    assert_infers(&tags, "main-13-1234567");
    assert_infers(&["v1.0", "v1.1", "v1.2-abc1234"], "v1.1");
    assert_infers(&["build-1234567", "build-1234568"], "build-1234568");
}

#[test]
fn exclude_leaves_tags_out() {
    assert_follows("tag = 'v*', exclude = ['v*.99.*']", &["v1.0.0", "v1.1.0", "v1.99.0"], "v1.1.0");
    let solo = Solo::new();
    solo.configure("follow = { branch = 'main', exclude = ['v1'] }");
    solo.app.run("status").exits(2).says("`exclude` goes with `tag`");
}

#[test]
fn an_inferred_follow_crosses_a_change_of_prefix() {
    assert_infers(&["release-1.12.1", "v1.13.0", "v1.14.0", "v2.0.0-rc1"], "v1.14.0");
    assert_infers(&["v1.0.0", "1.1.0", "2024.01"], "1.1.0");
    assert_infers(&["lib-1.0", "v1.1"], "v1.1");
    assert_infers(&["core-1.0", "core/v1.1", "cli/v1.2"], "core/v1.1");
}

#[test]
fn a_tag_in_gitmodules_crosses_a_change_of_prefix() {
    let solo = released(&["release-1.0", "v1.1"]);
    solo.app.replace(".gitmodules", "branch = main", "branch = release-1.0");
    solo.app.commit("Name a tag");
    assert_bumps_to(&solo, "v1.1");
    assert!(solo.app.read(".gitmodules").contains("branch = v1.1"));
    solo.app.run("check --base HEAD~").exits(0);
}

#[test]
fn another_component_or_history_is_never_followed() {
    assert_infers(&["core-1.0", "cli-1.1", "v1.2"], "core-1.0");
    assert_infers(&["v1.0", "tools-1.1"], "v1.0");
    assert_infers(&["v1.0", "lib-1.0", "lib-1.1"], "v1.0");
    let solo = in_a_file(&["v1.0"], "");
    solo.lib.git("tag 1.1 v1.0~");
    solo.lib.git("switch --quiet --orphan docs");
    release(&solo.lib, &["1.2"]);
    solo.lib.git("switch --quiet main");
    solo.app.run_in_vain("bump wren", 0).never_says("later tag");
}

#[test]
fn an_explicit_follow_names_the_releases_that_it_misses() {
    let solo = released(&["release-1.12.1", "v1.13.0", "v1.14.0", "tools-3.0"]);
    solo.configure("follow = { tag = 'release-*' }");
    solo.app.run("status").exits(0).says("later tag v1.14.0").never_says("up to date");
    solo.app.run_in_vain("bump lib", 0).says("later tag v1.14.0");
    solo.configure("follow = { tag = 'release-*', below = '1.13' }");
    solo.app.run("status").exits(0).says("up to date");
}

#[test]
fn min_age_goes_by_the_date_of_the_tag_or_else_of_its_commit() {
    let solo = released(&["v1.0"]);
    solo.configure("follow = { tag = 'v*' }\nmin_age = '3d'");
    solo.lib.change("Old");
    solo.lib.change("Old too");
    // The commits are in the cache before their tags exist.
    solo.app.run("bump lib --to main --dry-run");
    solo.sandbox.advance_clock(8 * 24 * 3600);
    solo.lib.git("tag v1.1 main~");
    solo.lib.git("tag --message Late v1.2 main");
    assert_bumps_to(&solo, "v1.1");
    solo.app.run_in_vain("bump lib --offline", 0).says("younger than min_age");
}
