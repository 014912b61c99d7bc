use super::*;

fn judged(output: &str, keys: &str) -> Judgement {
    crate::gate::judge::kld(output.as_bytes(), OK, &rules(keys)).unwrap()
}

#[test]
fn q8_0_is_within_the_limits_and_q4_0_is_not() {
    let good = judged(&sample("kld-q8_0.txt"), "");
    assert_eq!(told(&good), "Pass: mean KLD 0.001806, p99 KLD 0.008258, same top 97.619%");
    let bad = judged(&sample("kld-q4_0.txt"), "");
    assert_eq!(
        told(&bad),
        "Fail: mean KLD 0.264645 is over 0.01; p99 KLD 1.364005 is over 0.2; same top 80.159% is under 95%"
    );
    assert_eq!(bad.measured.metrics["mean KLD"].value, 0.264645);
}

#[test]
fn each_limit_counts_alone() {
    for (keys, name) in [
        ("max_mean_kld = 0.001", "mean KLD"),
        ("max_p99_kld = 0.008", "p99 KLD"),
        ("min_same_top = 98", "same top"),
    ] {
        let judgement = judged(&sample("kld-q8_0.txt"), keys);
        assert!(told(&judgement).starts_with("Fail"));
        assert_eq!(judgement.measured.failed, [name]);
    }
}

#[test]
fn a_missing_number_or_nan_never_passes() {
    assert_eq!(
        told(&judged(&sample("kld-truncated-base.txt"), "")),
        "Incomplete: it printed no mean KLD"
    );
    for number in ["nan", "-nan", "inf", "-inf", "-0.5", "?"] {
        let judgement = judged(&sample("kld-q8_0.txt").replace("0.001806", number), "");
        assert!(told(&judgement).starts_with("Fail: mean KLD "), "{number}");
        assert!(judgement.measured.metrics.values().all(|metric| metric.value.is_finite()));
    }
}

#[test]
fn a_tiny_negative_passes() {
    assert!(told(&judged(&sample("kld-self.txt"), "")).starts_with("Pass: mean KLD -0.000001,"));
}

#[test]
fn good_numbers_hide_neither_a_bad_run_nor_a_crash() {
    let good = sample("kld-q8_0.txt");
    assert!(told(&judged(&(sample("kld-broken-rope.txt") + &good), "")).starts_with("Fail"));
    let crashed = crate::gate::judge::kld(good.as_bytes(), Status::Signal(6), &rules(""));
    assert_eq!(told(&crashed.unwrap()), "Fail: signal 6");
}

#[test]
fn a_model_that_fails_to_decode_has_failed_though_the_program_exits_0() {
    assert_eq!(
        told(&judged("kl_divergence : failed to decode\n", "")),
        "Fail: it failed to decode a batch"
    );
}
