//! What `automerge` lands is the tree that was judged, and nothing that a person has objected to.

use crate::support::github::{Fault, Small, State};

const MADE_AGAIN: &str = "its bump was made again";

/// `lib` is a CMake download of `a` at its tag v1.0.0, and its bump to v1.1.0 is open.
fn tagged() -> Small {
    let small = Small::new("");
    let upstream = small.upstream("a");
    upstream.git("tag v1.0.0");
    small.push(|app| {
        let url = &upstream.url;
        app.write(
            "deps.cmake",
            format!("FetchContent_Declare(lib GIT_REPOSITORY {url} GIT_TAG v1.0.0)\n"),
        );
        let pin =
            "[pins.lib]\nfile = { path = \"deps.cmake\", cmake = \"lib\" }\nautomerge = true\n";
        app.write("pins.toml", pin);
    });
    small.release("a");
    upstream.git("tag v1.1.0");
    small.app.run("bump lib --pr").exits(0);
    small
}

#[test]
fn a_base_that_has_changed_the_test_gets_the_same_bump_tested_again() {
    let small = Small::gated();
    small.bump("a");
    small.run_gate(1).exits(0);
    small.push(|app| app.write("t.sh", "grep -qx 1 a/v\n"));
    small.release("a");
    small.automerge().says(MADE_AGAIN);
    assert_eq!(small.github.pulls().len(), 1);
    small.automerge().says("the gate is pending");
    small.run_gate(1).exits(1);
    small.automerge().says("gate is fail");
}

#[test]
fn a_change_that_the_gate_ignores_costs_no_run() {
    let policy = format!("{}[gate]\nignore = [\"*.md\"]\n{}", Small::AUTOMERGE, Small::GATE);
    let small = Small::new(&policy);
    small.bump("a");
    small.run_gate(1).exits(0);
    small.push(|app| app.write("notes.md", "text"));
    small.app.run("recheck").exits(0).says("no status has gone stale");
    small.automerge().says("#1: merged");
}

#[test]
fn a_push_while_it_judges_is_seen_and_one_in_the_last_instant_is_reported() {
    let small = Small::gated();
    small.bump("a");
    for (operation, code, words) in [
        ("repos/list-commit-statuses-for-ref", 0, MADE_AGAIN),
        ("pulls/merge", 2, "was not judged"),
    ] {
        small.run_gate(1).exits(0);
        small.commit_on("next", "main", |app| app.append("t.sh", "true\n"));
        small.github.fail(operation, 1, Fault::Race(State::push_next));
        small.app.run("automerge").exits(code).says(words);
    }
    small.assert_told(1, "was not judged");
}

#[test]
fn what_an_after_command_writes_is_made_for_the_merged_tree() {
    let small = Small::new(
        "[pins.a]\nautomerge = true\n\
         after = [{ run = [\"sh\", \"-c\", \"cat input a/v > lock\"], writes = [\"lock\"] }]\n",
    );
    small.push(|app| app.write("input", "old\n"));
    small.bump("a");
    small.push(|app| app.write("input", "new\n"));
    small.automerge().says(MADE_AGAIN);
    small.push(|app| app.write("notes.md", "text"));
    small.automerge().says("#1: merged");
    assert_eq!(small.github.origin.git("show main:lock"), "new\n2");
}

#[test]
fn only_the_next_bump_is_renewed_and_they_all_merge_in_turn() {
    let small = Small::gated();
    for name in Small::PINS {
        small.run_gate(small.bump(name)).exits(0);
    }
    let third = small.head_of(3);
    small.automerge().says("#1: merged").says(MADE_AGAIN).says("#2 is to merge first");
    small.assert_status(3, "hw-gate", "pending", "wait for automerge");
    small.automerge().never_says(MADE_AGAIN);
    small.in_actions("bump a b c --pr");
    assert_eq!(small.head_of(3), third);
    assert!(!small.plans_a_run(3) && small.plans_a_run(2));
    for number in [2, 3] {
        small.run_gate(number).exits(0);
        small.automerge().says(&format!("#{number}: merged"));
    }
}

#[test]
fn a_bump_that_the_base_keeps_overtaking_is_handed_to_a_person() {
    let small = Small::gated();
    small.bump("a");
    let overtake = || small.push(|app| app.append("t.sh", "true\n"));
    for _ in 0..3 {
        overtake();
        small.automerge().says(MADE_AGAIN);
    }
    overtake();
    small.automerge().says("keeps overtaking");
    small.assert_told(1, "keeps overtaking");
    small.app.run("bump a --pr").exits(0).says("rebuilt");
    overtake();
    small.automerge().says(MADE_AGAIN);
}

#[test]
fn a_request_for_changes_holds_the_bump_and_those_that_take_its_place() {
    let small = Small::new(Small::AUTOMERGE);
    small.bump("a");
    small.github.review(1, "ann", "CHANGES_REQUESTED");
    small.github.review(1, "ann", "COMMENTED");
    small.github.review(1, "bob", "APPROVED");
    small.automerge().says("ann has requested changes on #1");
    small.bump("a");
    small.bump("a");
    small.automerge().says("#3: not merged: ann has requested changes on #1");
    small.github.review(3, "ann", "APPROVED");
    let object = |state: &mut State| state.history.review(3, "bob", "CHANGES_REQUESTED");
    small.github.fail("repos/get-branch", 1, Fault::Race(object));
    small.automerge().says("bob has requested changes on #3");
    small.github.review(3, "bob", "DISMISSED");
    small.automerge().says("#3: merged");
}

#[test]
fn a_tag_that_moves_under_an_open_bump_needs_a_person_in_its_successor_too() {
    let small = tagged();
    small.release("a");
    small.upstream("a").git("tag --force v1.1.0");
    small.automerge().says("has moved the tag v1.1.0");
    small.assert_told(1, "needs a person");
    small.app.run("bump lib --pr").exits(0);
    small.automerge().says("#2: not merged: upstream has moved the tag v1.1.0");
    small.release("a");
    small.upstream("a").git("tag v1.2.0");
    small.app.run("bump lib --pr").exits(0);
    small.automerge().says("#3: merged");
}

#[test]
fn a_deleted_tag_is_named_and_the_next_bump_closes_its_pull_request() {
    let small = tagged();
    small.upstream("a").git("tag --delete v1.1.0");
    small.automerge().says("has deleted the tag v1.1.0").never_says("another pin");
    small.assert_told(1, "has deleted the tag");
    small.app.run("bump lib --pr").exits(0).says("closed #1");
    assert!(!small.github.pull(1).open);
}

#[test]
fn a_known_failure_blocks_only_if_the_base_doesnt_have_it() {
    let known = "expect = [{ fails_with = \"no kernel\", why = \"not written yet\" }]\n";
    let small = Small::new(&format!("{}{}{known}", Small::AUTOMERGE, Small::GATE));
    small.push(|app| app.write("t.sh", "grep -qx 3 a/v || { echo no kernel; exit 1; }\n"));
    for says in ["#1: merged", "#2: merged", "known failure"] {
        // No run is of the base's own tree.
        small.push(|app| app.append("t.sh", "true\n"));
        small.run_gate(small.bump("a")).exits(0);
        small.automerge().says(says);
    }
    assert!(!small.is_merged(3));
}

#[test]
fn a_busy_forge_is_asked_again_for_the_same_kind_of_merge() {
    let small = Small::new(Small::AUTOMERGE);
    small.bump("a");
    let refusal = |message| Fault::Refuse(405, message, Vec::new());
    small.github.fail("pulls/merge", 1, refusal("Some new rule says no"));
    small.automerge().says("not merged: Some new rule says no");
    small.github.fail("pulls/merge", 1, refusal("Base branch was modified. Review and try again."));
    small.automerge().says("#1: merged");
    assert_eq!(small.github.origin.git("rev-parse main^2"), small.head_of(1));
    small.bump("b");
    small.github.fail("pulls/merge", 1, Fault::LoseReply);
    small.automerge().says("#2: merged");
}
