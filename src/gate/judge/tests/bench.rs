use serde_json::{Value, json};

use super::*;
use crate::gate::judge::bench;
use crate::gate::receipt::Baseline;

fn judged(output: &str, device: &str, keys: &str) -> Judgement {
    bench(output.as_bytes(), OK, device, &rules(keys), None).unwrap()
}

/// The real pp8 result, with some fields changed.
fn row(changes: Value) -> String {
    let mut row: Value = serde_json::from_str(&sample("bench-ngl99-no-gpu.jsonl")).unwrap();
    row.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    format!("{row}\n")
}

#[test]
fn floors_judge_speed_and_the_summary_says_what_was_not_judged() {
    let with = |keys| told(&judged(&sample("bench.json"), "CPU", keys));
    let speeds = "pp32 46.8 tok/s, tg8 5.9 tok/s";
    assert_eq!(with(""), format!("Pass: speed not judged (no floor or baseline): {speeds}"));
    assert_eq!(
        with("floor = { pp32 = 40 }"),
        format!("Pass: tg8 not judged (no floor or baseline): {speeds}")
    );
    assert_eq!(with("floor = { pp32 = 40, tg8 = 5 }"), format!("Pass: {speeds}"));
    assert_eq!(with("floor = { tg8 = 6 }"), "Fail: tg8 5.9 tok/s is under the floor of 6");
    assert_eq!(with("floor = { pp512 = 1 }"), "Incomplete: pp512 has a floor, but didn't run");
}

#[test]
fn the_result_must_name_the_wanted_device() {
    let unsaid = "it doesn't say which device did the work; pass `-dev HRX0`";
    let on_cpu = "it ran on the CPU, not on HRX0";
    for (changes, device, objection) in [
        (json!({}), "HRX0", on_cpu),
        (json!({"backends": "HRX"}), "HRX0", on_cpu),
        (json!({"devices": "HRX0", "n_gpu_layers": 0}), "HRX0", on_cpu),
        (json!({"devices": "none", "gpu_info": "Radeon", "backends": "HRX"}), "HRX0", on_cpu),
        (json!({"devices": "HRX10"}), "HRX0", "it ran on HRX10, not on HRX0"),
        (json!({"backends": "HRX,Vulkan", "gpu_info": "Radeon"}), "HRX0", unsaid),
        (
            json!({"backends": "Vulkan", "gpu_info": "Radeon"}),
            "CPU",
            "it ran on Vulkan, not on CPU",
        ),
        (json!({"backends": "HRX,BLAS", "gpu_info": "Radeon"}), "HRX0", ""),
        (json!({"devices": "Vulkan0/HRX0", "gpu_info": "Radeon"}), "hrx", ""),
    ] {
        let judgement = judged(&row(changes), device, "floor = { pp8 = 1 }");
        match objection {
            "" => assert_eq!(told(&judgement), "Pass: pp8 6.9 tok/s"),
            _ => assert_eq!(told(&judgement), format!("Incomplete: {objection}")),
        }
        assert_eq!(judgement.measured.metrics.is_empty(), !objection.is_empty());
    }
}

#[test]
fn the_median_is_compared_with_the_baseline() {
    let run = |samples: &[f64]| row(json!({"samples_ts": samples}));
    let baseline = Baseline {
        metrics: judged(&run(&[370.0, 9000.0, 360.0]), "CPU", "").measured.metrics,
        ..Baseline::default()
    };
    let against = |samples, keys| {
        let output = run(samples);
        told(&bench(output.as_bytes(), OK, "CPU", &rules(keys), Some(&baseline)).unwrap())
    };
    assert_eq!(
        against(&[100.0, 900.0, 99.0], ""),
        "Fail: pp8 100.0 tok/s is 3.7 times slower than the baseline's 370.0"
    );
    assert_eq!(against(&[231.0, 2.0, 240.0], "max_slowdown = 2"), "Pass: pp8 231.0 tok/s");
    assert_eq!(against(&[345.0, 2.0, 350.0], ""), "Pass: pp8 345.0 tok/s");
    assert!(against(&[320.0, 322.0, 321.0], "").starts_with("Fail"));
    assert!(against(&[231.0], "max_slowdown = 1.5").starts_with("Fail"));
    assert!(against(&[370.0], "floor = { pp8 = 400 }").starts_with("Fail"));
    assert_eq!(against(&[0.0], ""), "Fail: pp8 0.0 tok/s is no speed");
}

#[test]
fn tests_are_named_by_their_numbers_among_a_wrappers_lines() {
    let rows = row(json!({"n_gen": 4})) + &row(json!({"n_depth": 4096}));
    let output = format!("[gpu-hold] got a turn\n{}{rows}released", sample("bench.json"));
    let metrics = judged(&output, "CPU", "").measured.metrics;
    assert_eq!(metrics.keys().collect::<Vec<_>>(), ["pp32", "tg8", "pp8+tg4", "pp8@d4096"]);
}

#[test]
fn output_that_holds_no_clear_result_is_incomplete() {
    for (output, why) in [
        (sample("bench-missing-model.json"), "this is not llama-bench's JSON"),
        ("[\n]\n".to_owned(), "it printed no results"),
        ("| model | t/s |\n".to_owned(), "it printed no results"),
        (row(json!({})).repeat(2), "two results for pp8"),
        (" ".repeat(5 << 20), "the output is over the limit"),
    ] {
        assert!(
            told(&judged(&output, "CPU", "")).starts_with(&format!("Incomplete: {why}")),
            "{why}"
        );
    }
    let failed = bench(&b"[\n"[..], Status::Exit(1), "CPU", &rules(""), None);
    assert_eq!(told(&failed.unwrap()), "Fail: exit 1");
}
