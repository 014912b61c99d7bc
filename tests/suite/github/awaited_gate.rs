//! Nothing is READY before the gate has passed, and a person can set a machine's failure aside.

use crate::support::github::Small;

const WAITING: &str = "## WAITING FOR THE GATE";

#[track_caller]
fn assert_headline(small: &Small, headline: &str) {
    let body = small.github.pull(1).body;
    assert_eq!(body.lines().find(|line| line.starts_with("## ")), Some(headline), "{body}");
}

#[track_caller]
fn assert_headline_and_comment(small: &Small, headline: &str) {
    assert_headline(small, headline);
    small.assert_told(1, headline);
}

/// Its one check fails while the file `unplugged` is in the home folder.
fn with_a_loose_plug() -> Small {
    let small = Small::gated();
    small.push(|app| app.write("t.sh", "test ! -e $HOME/unplugged\n"));
    small.bump("a");
    small
}

#[test]
fn a_gate_that_has_not_run_is_awaited_and_one_that_failed_is_never_waived() {
    let small = Small::gated();
    small.push(|app| app.write("t.sh", "grep 1 a/v\n"));
    small.release("a");
    let app = &small.app;
    app.run("bump a").exits(0);
    for line in ["check", "check --require-gate", "check --no-require-gate --require-gate"] {
        app.run(line).exits(2).says("waiting for the gate").never_says("error");
    }
    app.run("review").exits(2).says(WAITING).never_says("READY");
    app.run("review --no-require-gate").exits(0).says("## READY").says("no receipt covers");
    app.run("gate run").exits(1);
    app.run("review --no-require-gate").exits(1).says("## NOT READY");
}

#[test]
fn a_bumps_body_waits_for_the_gate_and_follows_its_verdict() {
    let small = Small::gated();
    small.bump("a");
    assert_headline(&small, WAITING);
    small.app.run("check --pr 1 --status pins").exits(2);
    small.assert_status(1, "pins", "pending", "waiting for the gate");
    small.app.run("check --pr 1 --status pins --no-require-gate").exits(0);
    small.assert_status(1, "pins", "success", "READY");
    assert_headline_and_comment(&small, WAITING);

    small.run_gate(1).exits(0);
    assert_headline_and_comment(&small, "## READY");
    small.push(|app| app.append("t.sh", "true\n"));
    small.app.run("recheck").exits(0);
    assert_headline_and_comment(&small, WAITING);
    small.assert_status(1, "pins", "success", "READY");
}

#[test]
fn a_published_failure_that_is_set_aside_is_run_again_and_then_merged() {
    let small = with_a_loose_plug();
    let unplugged = small.sandbox.path("unplugged");
    let use_machine = |name| small.sandbox.set_env("ONEBIT_PINS_GATE_DIR", &format!("../{name}"));
    std::fs::write(&unplugged, "").unwrap();
    use_machine("runner");
    small.run_gate(1).exits(1);
    assert!(!small.plans_a_run(1));
    std::fs::remove_file(&unplugged).unwrap();

    use_machine("laptop");
    small.app.run("gate set-aside --why 'the GPU was unplugged'").exits(0);
    small.github.take_requests();
    small.app.run("gate report --publish --pr 1").exits(2).says("starts a new run");
    let requests = small.github.take_requests().into_iter().map(|it| it.operation);
    let labelling: Vec<_> = requests.filter(|name| name.contains("-label")).collect();
    assert_eq!(labelling, ["issues/remove-label", "issues/add-labels"]);
    assert_eq!(small.github.pull(1).labels, ["hw-gate"]);
    small.assert_status(1, "hw-gate", "error", "a failure is set aside");
    assert_headline(&small, WAITING);
    small.automerge().says("not merged").says("set aside");
    assert!(small.plans_a_run(1));

    use_machine("runner");
    small.run_gate(1).exits(0);
    small.assert_told(1, "the GPU was unplugged");
    small.automerge().says("#1: merged");
}

#[test]
fn a_pass_after_a_failure_shows_as_a_failure_in_every_format() {
    let small = with_a_loose_plug();
    std::fs::write(small.sandbox.path("unplugged"), "").unwrap();
    small.run_gate(1).exits(1);
    std::fs::remove_file(small.sandbox.path("unplugged")).unwrap();
    small.app.run("gate run --rerun").exits(1).says("1 cell: 1 fail");
    for (format, words) in [
        ("markdown", "**flaky**"),
        ("junit", "<failure message=\"flaky: it failed 1 of 2"),
        ("html", "<span class=\"badge fail\">flaky</span>"),
    ] {
        small.app.run(&format!("gate report --format {format}")).exits(1).says(words);
    }
    small.app.run("gate report --publish --pr 1").exits(1);
    assert_headline(&small, "## NOT READY");
    small.automerge().says("not merged").says("flaky");
}

#[test]
fn a_run_that_was_judged_against_another_base_turns_no_status_green() {
    let small = Small::new(&format!(
        "{}[gate.checks.unit]\nkind = 'ctest'\nrun = ['cp', 'junit.xml', '{{junit}}']\n",
        Small::GATE
    ));
    small.push(|app| app.write("junit.xml", "<testsuite><testcase name='a'/></testsuite>"));
    small.bump("a");
    small.switch_to(&small.head_of(1));
    small.app.run("gate run --base HEAD --out ../receipt.json").exits(0);
    small.app.run("gate report ../receipt.json --publish --pr 1").exits(2);
    assert!(small.plans_a_run(1));
    small.run_gate(1).exits(0);
}

#[test]
fn publishing_a_pass_clears_the_break_that_had_failed_the_pins_status() {
    let build = "[gate.builds.b]\nsteps = [['true', 'main.c']]\n";
    let small = Small::new(&[Small::AUTOMERGE, Small::GATE, build].concat());
    let upstream = small.upstream("a");
    upstream.write("a.h", "int a_open(int size);\n");
    let first = small.bump("a");
    small.run_gate(first).exits(0);
    small.automerge();
    small.push(|app| app.write("main.c", "#include <a.h>\nint main() { return a_open(1); }\n"));
    upstream.write("a.h", "int a_start(int size);\n");
    let pull = small.bump("a");
    small.app.run(&format!("check --pr {pull} --status pins --no-require-gate")).exits(1);
    small.assert_status(pull, "pins", "failure", "impact");
    small.run_gate(pull).exits(0);
    small.assert_status(pull, "pins", "success", "READY");
}
