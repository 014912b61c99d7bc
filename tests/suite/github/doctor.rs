//! `doctor`, on the forge's side.

use serde_json::{Value, json};

use crate::support::github::{Fault, GitHub, Hosted};
use crate::support::{Single, World};

const DOCTOR: &str = "doctor --only forge";

fn answer(hosted: &Hosted, operation: &str, reply: Value) {
    hosted.github.with_state(|state| state.answers.insert(operation.into(), reply));
}

/// Has the forge list these workflows, each with its state.
fn list_workflows(hosted: &Hosted, states: &[(&str, &str)]) {
    let entry = |(name, state): &(&str, &str)| json!({ "path": format!(".github/workflows/{name}.yml"), "state": state });
    let workflows: Value = states.iter().map(entry).collect();
    let reply = json!({ "total_count": states.len(), "workflows": workflows });
    answer(hosted, "actions/list-repo-workflows", reply);
}

fn with_workflows() -> Hosted {
    let hosted = Hosted::on(GitHub::enterprise).with_quick_gate();
    hosted.engine.run("init --workflows --forge enterprise-server").exits(0);
    hosted.land("Add the workflows");
    list_workflows(&hosted, &[]);
    hosted
}

#[test]
fn each_fault_of_a_set_up_is_named_with_its_fix_and_nothing_changes() {
    let hosted = Hosted::on(GitHub::enterprise).with_quick_gate();
    list_workflows(
        &hosted,
        &["pins-trigger", "pins", "hw-gate", "bump-hrx"].map(|it| (it, "active")),
    );
    std::fs::remove_dir_all(hosted.sandbox.path("cache")).ok();
    let run = hosted.engine.run_in_vain("doctor --only forge", 1).rule("remotes", "pass");
    let run = run.says("pins.yml is missing").says("--forge enterprise-server");
    run.says("there is no label `pin rollback`").says("main doesn't require the status `hw-gate`");
    assert!(hosted.github.take_writes().is_empty() && !hosted.sandbox.path("cache").exists());
    assert_eq!(hosted.github.origin.git("branch"), "* main");

    hosted.engine.run("init --workflows --forge enterprise-server").exits(0);
    hosted.land("Add the workflows");
    hosted.github.with_state(|state| {
        state.labels = ["hw-gate", "Pin rollback", "pin policy"].map(String::from).into();
        state.required = ["pins", "hw-gate"].map(String::from).into();
    });
    hosted.engine.run("doctor --only forge").exits(0).says("is that of pin-bot");

    hosted.github.fail("repos/get-branch", 1, Fault::Refuse(403, "Not for you", Vec::new()));
    hosted.engine.run("doctor --only forge").exits(2).rule("statuses", "cannot-tell");
    let read_only = [("HRX_BUMP_TOKEN", GitHub::READ_TOKEN)];
    hosted.run_with(&read_only, "doctor --only forge").exits(1).says("may not push");
    std::fs::remove_dir_all(&hosted.llama.folder).unwrap();
    let run = hosted.run_with(
        &[("HRX_BUMP_TOKEN", ""), ("GITHUB_API_URL", &format!("{}/api/v1", hosted.github.url))],
        "doctor --only forge",
    );
    run.exits(2)
        .rule("remotes", "cannot-tell")
        .rule("token", "cannot-tell")
        .says("needs a Gitea token");
}

#[test]
fn a_workflow_that_the_forge_has_disabled_or_does_not_list_is_named() {
    let hosted = with_workflows();
    let states =
        [("pins", "active"), ("hw-gate", "disabled_manually"), ("bump-hrx", "disabled_inactivity")];
    list_workflows(&hosted, &states);
    let run = hosted.engine.run(DOCTOR).rule("actions", "fail").never_says("/pins.yml");
    let run = run.says("bump-hrx.yml was disabled after 60 days").says("hw-gate.yml is disabled");
    run.says("doesn't list .github/workflows/pins-trigger.yml");
    let refusal = Fault::Refuse(403, "Not for you", Vec::new());
    hosted.github.fail("actions/list-repo-workflows", 1, refusal);
    hosted.engine.run(DOCTOR).rule("actions", "cannot-tell");
}

#[test]
fn a_merge_queue_must_wait_as_long_as_the_gate_may_take() {
    let hosted = with_workflows();
    hosted.engine.append(
        "pins.toml",
        "\n[gate.checks.long]\nkind = 'script'\nrun = ['true']\ntimeout = '2h'\n",
    );
    hosted.engine.run(DOCTOR).rule("queue", "not-applicable");
    let diagnose_at = |minutes: u32| {
        let parameters = json!({
            "check_response_timeout_minutes": minutes,
            "grouping_strategy": "ALLGREEN",
            "max_entries_to_build": 5,
            "max_entries_to_merge": 5,
            "merge_method": "MERGE",
            "min_entries_to_merge": 1,
            "min_entries_to_merge_wait_minutes": 5,
        });
        let rules = json!([{ "type": "merge_queue", "parameters": parameters }]);
        answer(&hosted, "repos/get-branch-rules", rules);
        hosted.engine.run(DOCTOR)
    };
    diagnose_at(60).rule("queue", "fail").says("timeout to 150 minutes");
    diagnose_at(150).rule("queue", "pass");
}

#[test]
fn an_app_cannot_sync_a_fork_that_has_another_owner() {
    let hosted = with_workflows();
    let set_variables = |operation: &str, variables: Value| {
        let count = variables.as_array().unwrap().len();
        answer(&hosted, operation, json!({ "total_count": count, "variables": variables }));
    };
    set_variables("actions/list-repo-variables", json!([]));
    set_variables("actions/list-repo-organization-variables", json!([]));
    hosted.engine.append("pins.toml", "\n[pins.llama.fork]\nupstream = '../upstream'\n");
    let move_to = |owner: &str| {
        let url = format!("{}/{owner}/llama.git", hosted.github.url);
        let sections = hosted.engine.git("config --file .gitmodules --get-regexp path");
        let line = sections.lines().find(|line| line.ends_with(World::LLAMA)).unwrap();
        let section = line.split_once(".path ").unwrap().0;
        hosted.engine.git(&format!("config --file .gitmodules {section}.url {url}"));
        hosted.engine.git("add .gitmodules");
    };
    let as_app = || hosted.run_with(&[("HRX_BUMP_TOKEN", GitHub::ACTIONS_TOKEN)], DOCTOR);
    move_to("OneBit");
    as_app().rule("forks", "pass");
    move_to("someone");
    as_app().rule("forks", "fail").says("the fork of llama has another owner");

    hosted.engine.run(DOCTOR).rule("forks", "pass");
    let variable = json!({ "name": "ONEBIT_PINS_APP_CLIENT_ID", "value": "Iv1" });
    set_variables("actions/list-repo-variables", json!([variable]));
    hosted.engine.run(DOCTOR).rule("forks", "fail");
}

#[test]
fn an_edited_workflow_fails_only_if_it_cannot_do_its_job() {
    let Single { app, .. } = Single::new();
    app.write("pins.toml", "[gate.checks.a]\nkind = 'script'\nrun = ['true']\n");
    app.run("init --workflows --forge gitea").exits(0);
    app.commit("Add the workflows");
    for (name, old, new, outcome, says) in [
        ("pins", "minutes: 30", "minutes: 45", "pass", "has been edited"),
        ("pins", "onebit-pins recheck", "true", "fail", "would stay green"),
        ("hw-gate", "matrix:\n", "matrix: ${{ fromJSON(m) }}\n", "fail", "would never run"),
        ("bumps", "!inputs.name", "github.event.schedule", "fail", "nothing would be bumped"),
    ] {
        app.replace(&format!(".github/workflows/{name}.yml"), old, new);
        app.run(DOCTOR).rule("workflows", outcome).says(says);
        app.git("checkout .github");
    }
    app.run("init --workflows --update --forge github").exits(0);
    let released = include_str!("../../formats/1/workflows/pins.yml");
    app.write(".github/workflows/pins.yml", released);
    app.run(DOCTOR).rule("workflows", "fail").says("GitHub blocks pull_request_target");
}

#[test]
fn a_pin_that_its_remote_makes_private_is_named() {
    let hosted = with_workflows();
    // The stand-in wants a token for every path with `private` in it.
    let mut lib = hosted.sandbox.remote("private/lib");
    lib.url = format!("{}/private/lib.git", hosted.github.url);
    lib.change("first");
    hosted.engine.add_submodule("lib", &lib);
    let run = hosted.engine.run(DOCTOR).rule("remotes", "pass");
    run.says("lib is private, because").never_says("llama is private");
}

#[test]
fn an_edited_workflow_whose_check_waits_for_the_gate_is_found() {
    let hosted = with_workflows();
    hosted.engine.run(DOCTOR).never_says("--no-require-gate");
    hosted.engine.replace(".github/workflows/pins.yml", " --no-require-gate", "");
    hosted.engine.run(DOCTOR).rule("workflows", "fail").says("add --no-require-gate");
}
