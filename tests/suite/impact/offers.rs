//! The commit that caused a break, and the command that stops before it.

use super::Dependent;
use super::code::{HEADER, MAIN};
use crate::support::{Forked, TestRepo};

const OLD: &str = "int lib_open(int a);\n";
const NEW: &str = "int lib_start(int a);\n";

fn using() -> Dependent {
    Dependent::new(&[(HEADER, OLD)], &[("main.c", MAIN)])
}

/// Runs what `impact` offers.
#[track_caller]
fn follow_offer(app: &TestRepo, name: &str) {
    let json = app.run(&format!("impact {name} --json")).exits(1).json();
    let offer = json["moves"][0]["command"].as_str().unwrap_or_else(|| panic!("{json}"));
    for command in offer.split(" && ") {
        app.run(command.trim_start_matches("onebit-pins ")).exits(0);
    }
}

#[test]
fn the_cause_is_found_behind_a_merge() {
    let it = using();
    it.lib.git("switch --quiet --create side");
    let cause = it.upstream("Rename it", &[(HEADER, NEW)]);
    it.upstream("Explain it", &[("side.md", "")]);
    it.lib.git("switch --quiet main");
    let safe = it.upstream("Write docs", &[("main.md", "")]);
    it.lib.git("merge --quiet --no-ff --no-edit side");
    assert_eq!(it.app.run("impact lib --json").json()["findings"][0]["commit"], cause);
    follow_offer(&it.app, "lib");
    assert_eq!(it.app.pin("lib"), safe);
}

#[test]
fn the_offer_of_check_takes_a_committed_bump_back() {
    let it = using();
    it.lib.change("Safe");
    it.upstream("Rename it", &[(HEADER, NEW)]);
    it.app.run("bump lib").exits(0);
    let json = it.app.run("check --json").exits(1).json();
    let offer = json["impact"]["moves"][0]["command"].as_str().unwrap();
    it.app.run(offer.trim_start_matches("onebit-pins ")).exits(0);
    it.app.run("check").exits(0);
}

#[test]
fn a_pin_that_is_written_as_a_tag_needs_no_policy_and_stops_at_a_tag() {
    let it = using();
    it.lib.git("tag v1.0.0");
    it.lib.change("Safe");
    it.lib.git("tag v1.1.0");
    it.lib.change("Untagged");
    it.upstream("Rename it", &[(HEADER, NEW)]);
    it.lib.git("tag v2.0.0");
    let app = it.sandbox.repo("fetching");
    let url = &it.lib.url;
    app.write(
        "CMakeLists.txt",
        format!("FetchContent_Declare(lib GIT_REPOSITORY {url} GIT_TAG v1.0.0)"),
    );
    app.write("main.c", MAIN);
    app.commit("Start");
    follow_offer(&app, "lib");
    assert!(app.read("CMakeLists.txt").contains("v1.1.0"));
}

#[test]
fn a_pair_and_a_group_stop_together() {
    for kind in ["pair", "group"] {
        let it = using();
        let other = it.sandbox.remote("org/other");
        let sdk = it.sandbox.remote("org/sdk");
        let test_pair = || {
            sdk.link("lib", &it.lib.head());
            sdk.link("other", &other.change("Go on"));
            sdk.commit("Test them");
        };
        test_pair();
        it.app.git("switch --quiet main");
        it.app.add_submodule("other", &other);
        let policy = match kind {
            "pair" => format!(
                "[pairs.all]\nurl = '{}'\npins = {{ lib = 'lib', other = 'other' }}",
                sdk.url
            ),
            _ => "[groups.all]\npins = ['lib', 'other']".to_owned(),
        };
        it.ours(&[("pins.toml", &format!("[pins.lib]\n[pins.other]\n{policy}"))]);
        it.app.git("switch --quiet --create both");
        let safe = it.lib.change("Safe");
        test_pair();
        it.upstream("Rename it", &[(HEADER, NEW)]);
        test_pair();
        follow_offer(&it.app, "all");
        assert_eq!(it.app.pin("lib"), safe, "{kind}");
        it.app.run("check").exits(0);
    }
}

#[test]
fn a_fork_names_upstreams_commit_and_takes_less_of_it() {
    let forked = Forked::new("");
    let Forked { app, upstream, fork, .. } = &forked;
    upstream.write(HEADER, OLD);
    upstream.commit("Declare it");
    fork.change("Patch it");
    app.run("bump lib").exits(0);
    app.write("main.c", MAIN);
    app.commit("Use it");
    let before = app.pin("lib");
    upstream.write("safe.md", "");
    upstream.commit("Safe");
    upstream.write(HEADER, NEW);
    let cause = upstream.commit("Rename it");
    assert_eq!(app.run("impact lib --json").json()["findings"][0]["commit"], cause);
    follow_offer(app, "lib");
    assert_ne!(app.pin("lib"), before);
    app.run("check --base HEAD~").exits(0);
}

#[test]
fn another_pin_is_a_user_and_a_private_one_gives_a_count() {
    let it = Dependent::new(&[(HEADER, OLD)], &[]);
    let user = it.sandbox.remote("org/user");
    user.write("src/hidden.c", MAIN);
    user.commit("Start");
    it.app.add_submodule("user", &user);
    let policy = "[symbols.lib]\npattern = 'lib_*'\nused = { pin = 'user', paths = ['src/'] }\n\
                  declared = { pin = 'lib', paths = ['include/'] }\n[pins.lib]\n[pins.user]\n";
    it.ours(&[("pins.toml", policy)]);
    let safe = it.lib.change("Safe");
    let cause = it.upstream("Rename it", &[(HEADER, NEW)]);
    assert_eq!(it.placed_findings(), ["breaks function lib_open user/src/hidden.c:3"]);
    it.app.run("impact lib --json").says(&cause).says(&format!("--to {safe}"));
    it.ours(&[("pins.toml", &format!("{policy}private = true\n"))]);
    for line in ["impact lib", "impact lib --json"] {
        it.app.run(line).exits(1).never_says("lib_open").never_says("hidden").says(&safe);
    }
    it.app.link("lib", &cause);
    let run = it.app.run("check --base HEAD").exits(1);
    run.rule("symbols", "fail").never_says("impact");
}
