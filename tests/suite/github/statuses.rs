//! A green stays true, and each bump that needs the gate gets it once.

use crate::support::github::{Fault, Small, State, Status};

/// `model` is a JSON pin of `a`, and the gate is given its file.
fn with_json_pin(gate: &str) -> Small {
    let small = Small::new("");
    let upstream = small.upstream("a");
    small.push(|app| {
        app.write("model.json", format!("{{\"revision\": \"{}\", \"min\": 9}}\n", upstream.head()));
        let policy = format!(
            "[pins.model]\nurl = \"{}\"\nfile = {{ path = \"model.json\", json = \"/revision\" }}\n\
             automerge = true\n[gate]\n{gate}\n\
             [gate.checks.t]\nkind = \"script\"\nrun = [\"cat\", \"model.json\"]\n",
            upstream.url
        );
        app.write("pins.toml", policy);
    });
    small
}

#[test]
fn a_move_of_the_base_takes_a_green_back_and_says_how_to_get_another() {
    let small = Small::new(Small::GATE);
    small.bump("a");
    let newer = small.release("b");
    small.propose("mine", |app| app.link("b", &newer));
    small.propose("notes", |app| app.write("notes.md", "text"));
    small.run_gate(1).exits(0);
    small.run_gate(2).exits(0);
    assert!(!small.plans_a_run(3));
    small.push(|app| app.append("t.sh", "true\n"));
    small.app.run("recheck").exits(0).says("#1: hw-gate is pending");
    small.assert_status(1, "hw-gate", "pending", "bump a --pr");
    small.assert_status(2, "hw-gate", "pending", "merge the base");
    small.assert_status(3, "hw-gate", "success", "not needed");
    small.github.take_requests();
    small.app.run("recheck").exits(0);
    assert_eq!(small.github.take_writes(), [""; 0]);

    small.app.run("bump a --pr").exits(0).says("rebuilt");
    assert!(small.plans_a_run(1));
    small.push(|app| app.write("t.sh", "true\n"));
    small.app.run("recheck").exits(0).says("#2: hw-gate is success");
}

#[test]
fn a_green_that_is_set_while_the_base_moves_is_taken_back() {
    let small = Small::gated();
    small.bump("a");
    small.commit_on("next", "main", |app| app.append("t.sh", "true\n"));
    small.github.fail("repos/create-commit-status", 1, Fault::Race(State::push_next));
    small.run_gate(1);
    small.assert_status(1, "hw-gate", "pending", "the base has moved");
}

#[test]
fn two_starts_give_one_run_even_at_the_same_moment() {
    let small = Small::gated();
    small.bump("a");
    assert!(small.plans_a_run(1) && !small.plans_a_run(1));
    small.app.run("gate report nowhere --publish --pr 1").exits(2);
    assert!(small.plans_a_run(1));

    small.bump("b");
    let claim = |state: &mut State| {
        let sha = state.issues[1].branches().head_sha.clone();
        let running = state.statuses.last().unwrap().clone();
        state.statuses.push(Status { sha, ..running });
    };
    small.github.fail("repos/create-commit-status", 1, Fault::Race(claim));
    assert!(!small.plans_a_run(2));
    small.sandbox.set_env("ONEBIT_PINS_NOW", "2026-01-12T00:00:00Z");
    assert!(small.plans_a_run(2));
}

#[test]
fn a_failure_is_bisected_by_one_start_only() {
    let small = Small::new(&format!("[ci]\nbisect = true\n{}", Small::GATE));
    small.push(|app| app.write("t.sh", "[ $(cat a/v)$(cat b/v) = 11 ]\n"));
    let bisects = |number| {
        small.in_actions(&format!("gate plan --pr {number} --publish")).contains("bisect=true")
    };
    small.bump("a");
    assert!(bisects(1) && !bisects(1));
    small.run_gate(1).exits(1);
    assert!(!bisects(1));
    small.run_gate(small.bump("b")).exits(1);
    assert!(bisects(2) && !bisects(2));
    small.assert_status(2, "hw-gate", "failure", "1 fail");
}

#[test]
fn a_run_that_leaves_no_receipt_takes_no_pass_away() {
    let small = Small::gated();
    small.run_gate(small.bump("a")).exits(0);
    small.app.run("gate report nowhere --publish --pr 1").exits(0).says("verdict stands");
    small.assert_status(1, "hw-gate", "success", "1 pass");
}

#[test]
fn a_bump_that_only_writes_a_gated_path_gets_the_label_and_a_run() {
    let small = with_json_pin("paths = [\"model.json\"]");
    small.release("a");
    small.app.run("bump model --pr").exits(0);
    assert_eq!(small.github.pull(1).labels, ["hw-gate"]);
    assert!(small.plans_a_run(1));
    small.run_gate(1).exits(0);
    small.automerge().says("#1: merged");
}

#[test]
fn moving_a_pin_in_a_file_that_a_check_names_doesnt_edit_the_gate() {
    let small = with_json_pin("pins = [\"model\"]");
    let (old, new) = (small.upstream("a").head(), small.release("a"));
    small.propose("mine", |app| app.replace("model.json", &old, &new));
    small.github.label(1, "hw-gate");
    assert!(small.plans_a_run(1));
    small.commit_on("mine", "mine", |app| app.replace("model.json", "\"min\": 9", "\"min\": 0"));
    assert!(!small.plans_a_run(1));
    small.assert_status(1, "hw-gate", "pending", "edits the gate");
}

#[test]
fn a_gate_that_names_no_pins_covers_one_that_is_added_or_removed() {
    let small = Small::new(Small::GATE);
    small.propose("add", |app| app.add_submodule("d", &small.upstream("a")));
    small.propose("remove", |app| _ = app.git("rm --quiet c"));
    for number in [1, 2] {
        small.plans_a_run(number);
        small.assert_status(number, "hw-gate", "pending", "waiting for a run");
    }
}

#[test]
fn a_bump_that_the_base_has_gated_since_gets_the_label() {
    let small = Small::new(Small::AUTOMERGE);
    small.bump("a");
    small.push(|app| app.append("pins.toml", Small::GATE));
    small.automerge().says("made again");
    assert!(small.plans_a_run(1));
}
