use super::*;

const FAILED: Status = Status::Exit(8);

fn judged(xml: &str, status: Status, keys: &str) -> Judgement {
    crate::gate::judge::ctest(
        xml.as_bytes(),
        status,
        None,
        check("ctest", keys).kind.case_rules().unwrap(),
        &check("ctest", keys).flaky,
    )
    .unwrap()
}

fn mixed(status: Status, keys: &str) -> String {
    told(&judged(&sample("ctest-mixed.xml"), status, keys))
}

#[test]
fn a_test_whose_program_is_missing_has_failed() {
    for status in [FAILED, OK] {
        assert_eq!(mixed(status, ""), "Fail: 2 of 4 failed: rope, unbuilt");
    }
}

#[test]
fn known_failures_may_fail_and_one_that_passes_is_named() {
    assert_eq!(
        mixed(FAILED, "known_failures = ['rope', 'un*', 'sampler']"),
        "Pass: 2/4 passed, 2 known failures, 2 skipped; known to fail, but passed: sampler"
    );
    assert_eq!(mixed(FAILED, "known_failures = ['rope']"), "Fail: 1 of 4 failed: unbuilt");
    assert_eq!(mixed(Status::Signal(9), "known_failures = ['*']"), "Fail: signal 9");
}

#[test]
fn skipped_tests_do_not_count_toward_min_tests() {
    assert_eq!(
        mixed(FAILED, "known_failures = ['*']\nmin_tests = 5"),
        "Fail: only 4 tests ran; min_tests is 5"
    );
}

#[test]
fn only_listed_tests_earn_a_retry() {
    let earns = |keys| judged(&sample("ctest-mixed.xml"), FAILED, keys).earns_retry;
    assert!(earns("flaky = ['rope', 'unbuilt']") && !earns("flaky = ['rope']"));
}

#[test]
fn a_file_with_no_trustworthy_result_is_incomplete() {
    let one =
        |total| format!("<testsuite tests='{total}'><testcase name='a' status='run'/></testsuite>");
    assert_eq!(told(&judged(&one(1), OK, "")), "Pass: 1/1 passed");
    assert_eq!(told(&judged(&one(1), FAILED, "")), "Fail: exit 8");
    for (xml, why) in [
        (sample("ctest-none.xml"), "0/0 passed"),
        (one(2), "has 1 test, which is not its total"),
        ("<a>".repeat(100_000), "nested too deeply"),
        (format!("<a>{}</a>", "<b/>".repeat(100_000)), "nodes limit"),
        (" ".repeat(17 << 20), "over the limit of 16 MiB"),
    ] {
        let said = told(&judged(&xml, OK, ""));
        assert!(said.starts_with("Incomplete") && said.contains(why), "{said}");
    }
}

#[test]
fn a_test_that_failed_for_want_of_the_device_is_incomplete_and_hides_no_other() {
    let case = |name: &str, said: &str| {
        format!(
            r#"<testcase name="{name}" status="fail"><failure/><system-out>{said}</system-out></testcase>"#
        )
    };
    let hidden = case("gpu", &sample("bench-cuda-hidden.stderr.txt"));
    let on = |device: Option<&str>, cases: &str| {
        let junit = format!("<testsuite>{cases}</testsuite>");
        let rules = Default::default();
        let flaky = Default::default();
        told(
            &crate::gate::judge::ctest(junit.as_bytes(), Status::Exit(8), device, &rules, &flaky)
                .unwrap(),
        )
    };
    let of = |cases: &str| on(Some("CUDA0"), cases);
    assert_eq!(on(None, &hidden), "Fail: 1 of 1 failed: gpu");
    assert_eq!(of(&hidden), "Incomplete: the device is missing in gpu");
    assert_eq!(of(&(hidden + &case("rope", "wrong"))), "Fail: 1 of 1 failed: rope");
}
