//! Runs add up: nothing that was seen of some content is erased by a later run.

use super::{IS_GOOD, Rig, build, script};

const UNLESS_BROKEN: &str = "! cat $HOME/broken";

fn bumped(gate: &str) -> Rig {
    let rig = Rig::on_a_branch(gate);
    rig.bump_to("good too");
    rig
}

fn repair(rig: &Rig) {
    std::fs::remove_file(rig.sandbox.path("broken")).unwrap();
}

#[test]
fn a_cell_that_failed_and_then_passed_is_flaky_everywhere() {
    let rig = bumped(&script("a", UNLESS_BROKEN));
    rig.write("broken", "FAIL race");
    rig.run("gate run --out ../runs/1.json").exits(1);
    rig.run("gate run --rerun failed --out ../runs/2.json").exits(1);
    repair(&rig);
    rig.run("gate run").exits(1).says("--rerun");
    rig.run("gate run --rerun failed --out ../runs/3.json").exits(1).says("gate set-aside");
    let reports =
        ["text", "markdown", "junit", "html"].map(|it| format!("gate report --format {it}"));
    for command in
        reports.iter().map(|it| &**it).chain(["gate status", "review", "gate report ../runs"])
    {
        rig.run(command).exits(1).says("flaky").says("failed 2 of 3 attempts");
    }
    assert_eq!(rig.run("gate status --json").json()["flaky"][0]["failures"], 2);
    rig.write("broken", "FAIL race");
    rig.run("gate run --rerun").exits(1);
    rig.run("check").exits(1);
}

#[test]
fn a_run_that_could_not_be_made_leaves_a_failure_standing() {
    let check = script("a", "cat {models}/m; exit $(cat $HOME/code)");
    let rig = bumped(&(build("test -d {private}") + &check));
    let private = rig.sandbox.repo("private");
    private.change("first");
    rig.write("models/m", "weights");
    rig.write("code", "1");
    rig.run("gate run --models ../models --private ../private").exits(1);
    rig.write("code", "77");
    private.change("second");
    for options in [
        "--models ../modles --private ../private",
        "--models ../models",
        "--models ../models --private ../private",
    ] {
        rig.run(&format!("gate run --rerun {options}")).exits(2);
        rig.run("check").exits(1);
    }
    rig.write("code", "0");
    rig.run("gate run --models ../models --private ../private").exits(0).never_says("flaky");
}

#[test]
fn passes_at_two_commits_of_the_private_tree_are_no_pass_of_either() {
    let rig = Rig::new(&(build("test -d {private}") + &script("a", "true") + &script("b", "true")));
    let private = rig.sandbox.repo("private");
    for check in ["a", "b"] {
        private.change(check);
        rig.run(&format!("gate run --private ../private --only {check}")).exits(0);
    }
    rig.run("gate status").exits(2).says("1 not run");
}

#[test]
fn a_job_that_a_person_starts_again_repeats_a_stored_failure() {
    for (name, value) in [("GITHUB_RUN_ATTEMPT", "2"), ("GITHUB_EVENT_NAME", "workflow_dispatch")] {
        let rig = Rig::new(&script("a", &format!("{IS_GOOD} && {UNLESS_BROKEN}")));
        rig.write("broken", "");
        rig.run("gate run").exits(1);
        repair(&rig);
        rig.sandbox.set_env(name, value);
        rig.run("gate run").exits(1).says("flaky");
    }
}

#[test]
fn a_failure_in_one_work_tree_counts_in_another() {
    let rig = Rig::new(&script("a", "test -e ~/works"));
    rig.run("gate run").exits(1);
    rig.app.git("worktree add --quiet --detach ../other");
    rig.write("works", "");
    rig.app.beside("other").run("gate run --rerun").exits(1).says("flaky");
}

#[test]
fn a_failure_outlives_its_work_tree() {
    let rig = bumped(&script("a", UNLESS_BROKEN));
    rig.run("gate run").exits(0);
    rig.app.git("worktree add --quiet --detach ../other");
    rig.write("broken", "");
    rig.app.beside("other").run("gate run --rerun").exits(1);
    rig.app.git("worktree remove --force ../other");
    rig.run("check").exits(1);
}

#[test]
fn a_damaged_receipt_leaves_no_verdict_in_any_work_tree_until_a_person_gives_it_up() {
    let rig = bumped(&script("a", "true"));
    let run = rig.run("gate run --json").exits(0).json();
    let file = run["receipt_file"].as_str().unwrap().strip_prefix("[ROOT]/app/").unwrap();
    rig.app.write(file, "junk");
    rig.app.git("worktree add --quiet --detach ../other");
    for command in ["gate run", "gate status", "check"] {
        for repo in [&rig.app, &rig.app.beside("other")] {
            repo.run(command).exits(2).says("may have recorded a failure");
        }
    }
    assert_eq!(rig.app.read(file), "junk");
    std::fs::remove_file(rig.app.folder.join(file)).unwrap();
    rig.run("gate run").exits(0);
}

#[test]
fn failing_and_then_passing_is_green_only_for_what_flaky_lists() {
    for (flaky, code) in [("true", 0), ("['race*']", 0), ("['other']", 1), ("false", 1)] {
        let rig = bumped(&format!("{}flaky = {flaky}\n", script("a", UNLESS_BROKEN)));
        rig.write("broken", "FAIL race in the queue");
        rig.run("gate run").exits(1);
        repair(&rig);
        rig.run("gate run --rerun failed").exits(code);
        rig.run("check").exits(code).says("flaky");
    }
}

#[test]
fn a_failure_with_other_inputs_on_the_same_machine_is_named_and_does_not_count() {
    let rig = bumped(&(script("a", "exit $CODE") + "pass_env = ['CODE']\n"));
    for code in [1, 0] {
        rig.sandbox.set_env("CODE", &code.to_string());
        rig.run("gate run").exits(code);
    }
    let review = rig.run("review").exits(0).says("Not verified").never_says("flaky");
    review.says("passes since a change to the environment variables");
}

#[test]
fn other_inputs_do_not_clear_a_cell_that_was_seen_to_be_flaky() {
    let rig = bumped(&script("a", UNLESS_BROKEN));
    rig.write("broken", "");
    rig.run("gate run").exits(1);
    rig.run("gate run --rerun").exits(1);
    repair(&rig);
    rig.run("gate run --rerun").exits(1);
    rig.sandbox.set_env("OMP_NUM_THREADS", "1");
    rig.run("gate run").exits(1).says("flaky");
    let run = rig.run("gate set-aside --why hot").exits(0).says("set aside 2 failures");
    assert_eq!(run.stdout.matches("set aside:").count(), 1, "{run}");
}

#[test]
fn a_person_sets_a_failure_aside_and_that_is_recorded_and_survives_a_merge() {
    let rig = bumped(&(script("a", UNLESS_BROKEN) + &script("b", "true")));
    rig.run("gate set-aside --why early").exits(1).says("no chosen cell has failed");
    rig.write("broken", "FAIL bus");
    rig.run("gate run --out ../runs/1.json").exits(1);
    rig.run("gate set-aside --only b --why wrong").exits(1);
    rig.run("gate set-aside --why 'the GPU fell off'").exits(0);
    rig.run("gate status").exits(2);

    repair(&rig);
    rig.run("gate run --out ../runs/2.json").exits(0);
    for command in [
        "gate status",
        "review",
        "gate report ../runs",
        "gate report ../runs/2.json ../runs/1.json",
    ] {
        rig.run(command).exits(0).says("Tester set aside a failure").says("the GPU fell off");
    }
    rig.write("broken", "FAIL race");
    rig.run("gate run --rerun").exits(1);
    repair(&rig);
    rig.run("gate run --rerun").exits(1);
}
