use super::*;

const GREEN: &str = "\x1b[1;32mOK\x1b[0m";

fn judged(output: &str, status: Status, device: &str, keys: &str) -> Judgement {
    crate::gate::judge::ops(
        output.as_bytes(),
        status,
        device,
        check("ops", keys).kind.case_rules().unwrap(),
        &check("ops", keys).flaky,
    )
    .unwrap()
}

fn on(device: &str, name: &str) -> String {
    told(&judged(&sample(name), OK, device, ""))
}

fn on_cpu(output: &str) -> String {
    told(&judged(output, OK, "CPU", ""))
}

#[test]
fn real_passes_count_the_cases_that_ran_on_the_device() {
    assert_eq!(on("CPU", "ops-cpu-add.txt"), "Pass: 99/99 on CPU");
    assert_eq!(on("CPU", "ops-some-unsupported.txt"), "Pass: 4/4 on CPU, 4 not supported");
    let vulkan = judged(&sample("ops-3dev-vulkan-pass.txt"), OK, "Vulkan0", "");
    assert_eq!(told(&vulkan), "Pass: 3/3 on Vulkan0, 3 not supported");
    assert_eq!(vulkan.measured.device_description.unwrap(), "llvmpipe (LLVM 15.0.6, 256 bits)");
}

#[test]
fn ok_without_the_device_is_incomplete() {
    assert_eq!(
        on("HRX0", "ops-missing-backend.txt"),
        "Incomplete: there is no device HRX0, only CPU"
    );
    assert_eq!(on("HRX0", "ops-cpu-add.txt"), "Incomplete: there is no device HRX0, only CPU");
    assert_eq!(on("CPU", "ops-3dev-vulkan-pass.txt"), "Incomplete: CPU was skipped; pass `-b CPU`");
    assert_eq!(on_cpu(""), "Incomplete: the output names no device");
}

#[test]
fn no_tests_is_incomplete_even_under_min_tests() {
    assert_eq!(
        on("CPU", "ops-all-unsupported.txt"),
        "Incomplete: 0/0 tests on CPU: 4 not supported"
    );
    let nothing = judged(&sample("ops-op-matches-nothing.txt"), OK, "CPU", "min_tests = 5");
    assert_eq!(told(&nothing), "Incomplete: 0/0 tests on CPU: no case matched");
}

#[test]
fn a_suite_that_shrank_fails() {
    let with = |keys| told(&judged(&sample("ops-some-unsupported.txt"), OK, "CPU", keys));
    assert_eq!(with("min_tests = 5"), "Fail: only 4 tests ran; min_tests is 5");
    assert!(with("min_tests = 4").starts_with("Pass"));
}

#[test]
fn failing_cases_are_named_past_colours_and_diagnostics() {
    let names =
        ["10,5,4,3", "7,1,5,3", "1024,1024,1,1"].map(|ne| format!("SQR(type=f32,ne=[{ne}])"));
    let output = sample("ops-fail-err.txt");
    let noisier = output.replace("[SQR] ERR", "check(x): NaN at 3 (CPU=nan) [SQR] ERR");
    for output in [&output, &noisier, &output.replace('\n', "\r\n")] {
        for status in [OK, Status::Exit(1)] {
            let judgement = judged(output, status, "CPU", "");
            assert!(told(&judgement).starts_with("Fail: 3 of 6 failed on CPU: SQR("));
            assert_eq!(judgement.measured.failed, names);
        }
    }
    let pasted = format!("flaky = {names:?}");
    assert!(judged(&output, Status::Exit(1), "CPU", &pasted).earns_retry);
    assert!(!judged(&output, Status::Signal(11), "CPU", &pasted).earns_retry);
}

#[test]
fn a_diagnostic_may_come_between_a_case_and_its_verdict() {
    let output =
        sample("ops-ggml027-cpu-sqr.txt").replacen("): ", "): compiling a kernel\ndone\n", 2);
    assert_eq!(on_cpu(&output), "Pass: 6/6 on CPU");
}

#[test]
fn a_run_that_is_cut_short_fails() {
    let ended = |name, signal| told(&judged(&sample(name), Status::Signal(signal), "CPU", ""));
    assert_eq!(ended("ops-abort.txt", 6), "Fail: cut short (signal 6) after 3 passed");
    assert!(ended("ops-killed.txt", 9).contains(" passed, in ADD(type=f16,ne=[640,1,1,1],"));
    assert_eq!(ended("ops-cpu-add.txt", 11), "Fail: signal 11");
}

#[test]
fn the_totals_must_agree_with_the_cases() {
    let good = sample("ops-ggml027-cpu-sqr.txt");
    assert_eq!(
        on_cpu(&good.replace("6/6", "790/790")),
        "Fail: it claims 790/790, but 6 passed in its output"
    );
    let backend_failed = "Fail: a backend failed, though no case did on CPU";
    assert_eq!(on_cpu(&good.replace("1/1 backends", "0/1 backends")), backend_failed);
    assert_eq!(on_cpu(&good.replace(&format!("CPU: {GREEN}"), "CPU: FAIL")), backend_failed);
}

#[test]
fn several_runs_in_one_output_add_up_and_each_must_be_whole() {
    let good = sample("ops-ggml027-cpu-sqr.txt");
    assert_eq!(on_cpu(&good.repeat(2)), "Pass: 12/12 on CPU");
    assert!(on_cpu(&(sample("ops-abort.txt") + &good)).starts_with("Fail: cut short"));
    let failed_elsewhere = sample("ops-fail-err.txt").replace("CPU", "Vulkan0");
    assert!(on_cpu(&(failed_elsewhere + &good)).starts_with("Fail: a backend failed"));
}

#[test]
fn an_unlisted_failure_counts_even_past_the_names_that_are_kept() {
    let output = |last| {
        let cases = "  SQR(a): FAIL\n".repeat(5000);
        format!(
            "Backend 1/1: CPU\n{cases}  {last}(a): FAIL\n  0/5001 tests passed\n  \
            Backend CPU: FAIL\n0/1 backends passed\n"
        )
    };
    let with = |last| judged(&output(last), Status::Exit(1), "CPU", "flaky = ['SQR(*']");
    assert!(with("SQR").earns_retry && !with("ADD").earns_retry);
    assert_eq!(with("ADD").measured.failed.len(), 100);
}

#[test]
fn the_closing_line_may_name_the_backend_and_not_the_device() {
    for (device, backend) in [("GPUOpenCL", "OpenCL"), ("RPC0", "RPC0[127.0.0.1:50052]")] {
        let output = |verdict| {
            format!(
                "Backend 1/1: {device}\n  SQR(type=f32): OK\n  1/1 tests passed\n  Backend {backend}: {verdict}\n1/1 backends passed\n"
            )
        };
        assert_eq!(told(&judged(&output(GREEN), OK, device, "")), format!("Pass: 1/1 on {device}"));
        assert!(
            told(&judged(&output("FAIL"), OK, device, "")).starts_with("Fail: a backend failed")
        );
    }
}

#[test]
fn a_case_that_could_not_be_allocated_is_named_from_the_list_of_failing_tests() {
    let unallocated = "failed to allocate tensors [CUDA0] ";
    let output = format!(
        "Backend 1/1: CUDA0\n{unallocated}  SQR(n=2): OK\n  SQR(n=3): FAIL\n{unallocated}  1/4 tests passed\n\n\
         Failing tests:\n  SQR(n=1)\n  SQR(n=3)\n  SQR(n=4)\n  Backend CUDA0: FAIL\n0/1 backends passed\nFAIL\n"
    );
    let judgement = judged(&output, Status::Exit(1), "CUDA0", "flaky = ['SQR(*']");
    assert_eq!(told(&judgement), "Fail: 3 of 4 failed on CUDA0: SQR(n=3), SQR(n=1), SQR(n=4)");
    assert!(judgement.earns_retry);
}
