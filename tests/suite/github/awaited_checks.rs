//! The project's own CI, which `automerge` waits for.

use crate::support::github::{Fault, Small};

const WAITS: &str = "none has reported";

fn with_workflow(events: &str) -> Small {
    let small = Small::new(Small::AUTOMERGE);
    small.push(|app| {
        app.run("init --workflows").exits(0);
        let workflow = format!("name: ci\non: {events}\njobs:\n  check:\n    runs-on: linux\n");
        app.write(".github/workflows/ci.yml", workflow);
    });
    let base = small.github.origin.head();
    small.github.with_state(|state| state.history.check_run(&base, "check", Some("success")));
    small.bump("a");
    small
}

#[test]
fn it_waits_until_one_of_the_bases_services_has_reported() {
    let small = Small::new(Small::AUTOMERGE);
    for name in ["unit", "deploy"] {
        small.github.report(&small.github.origin.head(), name, "success");
    }
    small.push(|app| app.write("notes.md", "too new to have a status"));
    small.bump("a");
    small.app.run("check --pr 1 --status pins").exits(0);
    small.automerge().says(WAITS);
    small.github.report(&small.head_of(1), "unit", "pending");
    small.automerge().says("the status unit has not passed");
    small.github.report(&small.head_of(1), "unit", "success");
    small.automerge().says("#1: merged");
}

#[test]
fn it_waits_for_a_workflow_of_pull_requests_and_our_own_job_is_not_that() {
    let small = with_workflow("[push, pull_request]");
    let head = small.head_of(1);
    let report = |name, conclusion| {
        small.github.with_state(|state| state.history.check_run(&head, name, conclusion));
    };
    report("trigger", Some("success"));
    small.automerge().says(WAITS);
    for conclusion in [None, Some("failure")] {
        report("check", conclusion);
        small.automerge().says("the status check has not passed");
    }
    report("check", Some("success"));
    small.automerge().says("#1: merged");
}

#[test]
fn a_token_that_may_not_read_checks_goes_by_the_workflow_runs() {
    let small = with_workflow("pull_request");
    let head = small.head_of(1);
    small.github.fail("checks/list-for-ref", 9, Fault::Refuse(403, "Not accessible", Vec::new()));
    small.automerge().says(WAITS);
    small.github.with_state(|state| state.history.check_run(&head, "ci", Some("success")));
    small.automerge().says("#1: merged");
}

#[test]
fn it_never_waits_for_what_runs_only_on_pushes() {
    let small = with_workflow("{ push: { branches: [main] } }");
    small.automerge().says("#1: merged");
    small.github.report(&small.github.origin.head(), "deploy", "success");
    small.bump("b");
    small.automerge().says("#2: merged");
}

#[test]
fn a_status_with_the_name_of_a_push_only_job_is_not_awaited() {
    let small = with_workflow("{ push: { branches: [main] } }");
    small.github.report(&small.github.origin.head(), "check", "success");
    small.automerge().says("#1: merged");
}

#[test]
fn it_waits_for_every_required_check() {
    let small = Small::new(Small::AUTOMERGE);
    small.github.with_state(|state| state.required = vec!["unit".into(), "lint".into()]);
    small.bump("a");
    small.github.report(&small.head_of(1), "unit", "success");
    small.automerge().says("the required check lint has not reported");
    small.github.report(&small.head_of(1), "lint", "success");
    small.automerge().says("#1: merged");
}

#[test]
fn ci_that_ran_on_another_tree_than_the_merges_runs_again() {
    let small = Small::new(Small::AUTOMERGE);
    small.github.report(&small.github.origin.head(), "unit", "success");
    small.bump("a");
    small.github.report(&small.head_of(1), "unit", "success");
    let base = small.push(|app| app.write("t.sh", "grep -qx 1 a/v\n"));
    small.automerge().says("its bump was made again");
    assert_eq!(small.github.origin.git(&format!("rev-parse {}~", small.head_of(1))), base);
    small.automerge().says(WAITS);
    small.github.report(&small.head_of(1), "unit", "success");
    small.automerge().says("#1: merged");
}
