use crate::gate::testing::{check, run, run_in, shell, told};

use super::{CellJob, Outcome};

const REFUSED: &str = "expect = [{ refused = 'is not part of this build' }]";
const KNOWN: &str = "expect = [{ fails_with = 'compute error', why = 'no MoE kernels yet' }]";

fn script(keys: &str, script: &str) -> String {
    told(&run(&check("script", keys), script))
}

/// Prints the first sample on its first `bad_runs` runs, and a passing one from then on.
fn bad_at_first(sample: &str, bad_runs: usize) -> String {
    format!(
        r#"echo >> runs
        [ $(wc -l < runs) -gt {bad_runs} ] && exec cat "$SAMPLES/ops-ggml027-cpu-sqr.txt"
        cat "$SAMPLES/{sample}"; exit 1"#
    )
}

#[test]
fn what_the_machine_cannot_run_is_incomplete() {
    assert_eq!(
        script("", "echo skip: no GPU; exit 77"),
        "Incomplete: skipped (exit 77): skip: no GPU"
    );
    assert_eq!(script("", "echo FAIL load; exit 77"), "Fail: 1 step failed: load");
    let wrapped = "wrapper = ['gpu-hold']";
    assert_eq!(script(wrapped, "exit 75"), "Incomplete: the wrapper never got a turn (exit 75)");
    assert_eq!(script(wrapped, "exit 124"), "Incomplete: the wrapper's time ran out (exit 124)");
    assert_eq!(script("", "exit 75"), "Fail: exit 75");
}

#[test]
fn a_program_that_cannot_start_is_incomplete_whatever_is_expected() {
    let folder = tempfile::tempdir().unwrap();
    let check = check("script", "expect = [{ refused = 'No' }]");
    let mut invocation = shell("", folder.path());
    invocation.argv[0] = "bin/absent".into();
    let expect = check.expect.first();
    let logs = folder.path().into();
    let job = CellJob {
        focus: &[],
        check: &check,
        invocation,
        is_single_run: false,
        client: None,
        leaves_server: false,
        device: None,
        expect,
        baseline: None,
        logs,
    };
    assert_eq!(
        told(&super::run(&job, &mut None)),
        "Incomplete: cannot start bin/absent: No such file or directory (os error 2)"
    );
}

#[test]
fn a_failure_has_one_short_line_and_the_end_of_its_log() {
    let measured =
        run(&check("script", ""), "echo out; yes word | head -n 9000 | tr '\\n' '\\t' >&2; exit 2");
    assert!(measured.summary.starts_with("exit 2: ") && measured.summary.ends_with('…'));
    assert_eq!(measured.summary.chars().count(), 200);
    assert!(measured.log_tail.unwrap().starts_with("out\n"));
    assert_eq!(run(&check("script", ""), "echo out").log_tail, None);
}

#[test]
fn a_step_that_fails_on_stderr_counts() {
    assert_eq!(script("", "printf 'ok   load'; echo FAIL chat >&2"), "Fail: 1 step failed: chat");
}

#[test]
fn a_known_failure_must_fail_in_the_known_way() {
    let buried = "echo compute error; yes | head -n 400000; exit 1";
    assert_eq!(script(KNOWN, buried), "KnownFailure: no MoE kernels yet");
    assert_eq!(
        script(KNOWN, "echo compute error"),
        "Fixed: exit 0; was known to fail: no MoE kernels yet"
    );
    assert_eq!(
        script(KNOWN, "echo Compute Error; exit 1"),
        "Fail: expected `compute error`, but: exit 1: Compute Error"
    );
    assert!(script(KNOWN, "echo compute error; exit 77").starts_with("Incomplete"));
}

#[test]
fn a_refusal_must_be_the_expected_one() {
    let message = "echo 'error: hrx is not part of this build' >&2";
    assert_eq!(
        script(REFUSED, &format!("{message}; exit 1")),
        "Refused: is not part of this build"
    );
    assert_eq!(
        script(REFUSED, message),
        "Fail: passed, but must be refused with `is not part of this build`"
    );
    assert_eq!(
        script(REFUSED, "kill -9 $$"),
        "Fail: expected `is not part of this build`, but: signal 9"
    );
}

#[test]
fn a_time_out_fails_unless_it_is_itself_the_known_failure() {
    assert_eq!(
        script(&format!("timeout = '1s'\n{KNOWN}"), "echo compute error; exec sleep 600"),
        "Fail: expected `compute error`, but: timed out after 1s"
    );
    let hangs = "timeout = '1ms'\nexpect = [{ fails_with = 'timed out', why = 'it hangs' }]";
    assert_eq!(script(hangs, "exec sleep 600"), "KnownFailure: it hangs");
}

#[test]
fn listed_cases_are_retried_and_the_ending_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let flaky = check("ops", "flaky = ['SQR(type=f32,*']");
    let measured = run_in(folder.path(), &flaky, &bad_at_first("ops-fail-err.txt", 2));
    assert_eq!(told(&measured), "Pass: retried 2 times for 3 flaky cases: 6/6 on CPU");
    assert_eq!((measured.retried.len(), measured.failed.len()), (3, 0));
    for name in ["run.out", "retry-1.out", "retry-2.out"] {
        assert!(folder.path().join("logs").join(name).exists(), "{name}");
    }
    let stubborn = told(&run(&flaky, &bad_at_first("ops-fail-err.txt", 3)));
    assert!(stubborn.starts_with("Fail: retried 2 times for 3 flaky cases: 3 of 6"), "{stubborn}");
}

#[test]
fn nothing_else_is_retried() {
    for (keys, sample) in [
        ("", "ops-fail-err.txt"),
        ("flaky = ['SQR(type=f32,ne=[10,5,4,3])']", "ops-fail-err.txt"),
        ("flaky = ['*']\nretries = 0", "ops-fail-err.txt"),
        ("flaky = ['*']", "ops-abort.txt"),
    ] {
        let measured = run(&check("ops", keys), &bad_at_first(sample, 1));
        assert_eq!((measured.outcome, measured.retried.len()), (Outcome::Fail, 0), "{keys}");
    }
}

#[test]
fn each_ctest_attempt_is_judged_by_a_file_of_its_own() {
    let check = check("ctest", "flaky = ['rope']\nknown_failures = ['unbuilt']");
    let writes_once =
        r#"[ -e ran ] && exit; touch ran; cp "$SAMPLES/ctest-mixed.xml" '{junit}'; exit 8"#;
    assert_eq!(
        told(&run(&check, writes_once)),
        "Incomplete: retried 1 time for 1 flaky case: ctest wrote no JUnit file"
    );
}

#[test]
fn a_missing_base_is_incomplete_and_says_why() {
    assert_eq!(
        told(&run(&check("kld", ""), "echo; echo 'E kl_divergence: failed to open nope.kld' >&2")),
        "Incomplete: it printed no mean KLD: E kl_divergence: failed to open nope.kld"
    );
}

fn on_device(device: &str, kind: &str, keys: &str, script: &str) -> String {
    told(&run(&check(kind, &format!("device = '{device}'\n{keys}")), script))
}

#[test]
fn a_missing_device_is_incomplete_in_every_kind() {
    let hidden = r#"cat "$SAMPLES/bench-cuda-hidden.stderr.txt" >&2; exit 1"#;
    for kind in ["ops", "script", "chat", "bench", "kld", "ctest"] {
        let measured = on_device("CUDA0", kind, "", hidden);
        assert!(
            measured.starts_with("Incomplete: the device is missing: ggml_cuda_init"),
            "{kind}: {measured}"
        );
    }
    assert!(
        on_device("HRX0", "script", "", "echo error: invalid device: HRX0; exit 1")
            .starts_with("Incomplete")
    );
}

#[test]
fn another_backends_complaint_excuses_no_failure_and_a_fallback_is_no_pass() {
    let complains = r#"head -1 "$SAMPLES/bench-cuda-hidden.stderr.txt" >&2"#;
    for (device, end, outcome) in [
        ("Vulkan0", "false", "Fail"),
        ("CPU", "false", "Fail"),
        ("Vulkan0", "true", "Pass"),
        ("CUDA0", "true", "Incomplete"),
    ] {
        let measured = on_device(device, "script", "", &format!("{complains}; {end}"));
        assert!(measured.starts_with(outcome), "{device}: {measured}");
    }
    let refused = on_device(
        "HRX9",
        "script",
        "expect = [{ refused = 'invalid device' }]",
        "echo invalid device: HRX9; false",
    );
    assert!(refused.starts_with("Refused"));
}

#[test]
fn a_signal_counts_among_the_incomplete_exits_as_a_shell_reports_it() {
    assert_eq!(
        script("incomplete_exits = [143]", "kill $$"),
        "Incomplete: signal 15, which is in incomplete_exits"
    );
    assert_eq!(script("incomplete_exits = [143]", "exit 1"), "Fail: exit 1");
}

#[test]
fn a_known_failure_hides_no_other_case_and_no_crash() {
    for (rest, outcome) in [
        ("echo FAIL moe compute error; exit 1", "KnownFailure"),
        ("echo compute error; echo backtrace; kill -ABRT $$", "KnownFailure"),
        ("echo FAIL moe compute error; echo FAIL dense; exit 1", "Fail"),
        ("echo FAIL moe compute error; kill -SEGV $$", "Fail"),
        ("echo compute error; echo going on; exit 139", "Fail"),
    ] {
        assert!(script(KNOWN, rest).starts_with(outcome), "{rest}");
    }
}
