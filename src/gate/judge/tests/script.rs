use super::*;

fn judged(output: &str, status: Status) -> Judgement {
    crate::gate::judge::script(output.as_bytes(), status).unwrap()
}

#[test]
fn steps_and_the_reply_are_read() {
    let judgement = judged("ok   health\r\nok   chat\r\n     said: Paris.\r\nPASS", OK);
    assert_eq!(told(&judgement), "Pass: 2 steps passed");
    assert_eq!(judgement.measured.said.unwrap(), "Paris.");
    let judgement = judged("ok   health\nFAIL chat answers Paris\nFAIL\n", Status::Exit(1));
    assert_eq!(judgement.measured.failed, ["chat answers Paris"]);
}

#[test]
fn a_pass_needs_both_exit_0_and_no_fail_line() {
    assert_eq!(
        told(&judged("\x1b[31mFAIL\x1b[0m stream\nPASS\n", OK)),
        "Fail: 1 step failed: stream"
    );
    assert_eq!(told(&judged("FAIL\n", OK)), "Fail: exit 0, but it printed FAIL");
    assert_eq!(told(&judged("ok   chat\nPASS\n", Status::Signal(11))), "Fail: signal 11");
    assert_eq!(told(&judged("FAILOVER is off\n  said: FAIL\n", OK)), "Pass: exit 0");
}

#[test]
fn any_number_of_failures_is_counted_and_a_hundred_are_kept() {
    let judgement = judged(&"FAIL x\n".repeat(200_000), OK);
    assert_eq!(told(&judgement), "Fail: 200000 steps failed: x, x, x and 199997 more");
    assert_eq!(judgement.measured.failed.len(), 100);
}

#[test]
fn a_failure_counts_after_any_number_of_carriage_returns() {
    for times in [1, 50_000] {
        let output = "progress\r".repeat(times) + "FAIL x\rdone\n";
        assert_eq!(told(&judged(&output, OK)), "Fail: 1 step failed: x");
    }
}
