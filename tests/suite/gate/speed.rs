//! What a `bench` cell's speed is compared with.

use super::{Rig, cells};

/// `lib/answer` is the speed. `$HOME/gpu` names the device, and `$HOME/boost` multiplies the speed.
const BENCH: &str = r#"speed=$(( $(cat lib/answer) * $(cat $HOME/boost || echo 1) )); echo $speed >> $HOME/ran
echo "{\"devices\": \"HRX0\", \"gpu_info\": \"$(cat $HOME/gpu)\", \"n_prompt\": 512, \"n_gen\": 0, \"avg_ts\": $speed}""#;

/// `main` runs at 909 tokens a second, and a branch is checked out.
fn with_speed(keys: &str) -> Rig {
    let rig = Rig::new(&format!(
        "{keys}\n[gate.checks.speed]\nkind = 'bench'\ndevice = 'HRX0'\nrun = ['sh', 'bench.sh']"
    ));
    rig.write("gpu", "gfx1151");
    rig.app.write("bench.sh", BENCH);
    rig.app.commit("Add a benchmark");
    rig.bump_to("909");
    rig.app.git("switch --quiet --create bump");
    rig
}

#[test]
fn an_isolated_gate_measures_the_merge_base_once() {
    let rig = with_speed("isolated = true");
    rig.bump_to("141");
    rig.run("gate run").exits(1).says("6.4 times slower than the baseline's 909.0");
    assert_eq!(rig.ran(), "909 141");
    rig.run("gate run").exits(1);
    rig.bump_to("900");
    rig.run("gate run").exits(0);
    assert_eq!(rig.ran(), "900");
    rig.run("review").exits(0).never_says("not judged");
}

#[test]
fn a_baseline_from_another_device_is_measured_again() {
    let rig = with_speed("isolated = true");
    rig.bump_to("900");
    rig.run("gate run").exits(0);
    rig.write("gpu", "a faster one");
    rig.write("boost", "10");
    rig.bump_to("141");
    rig.run("gate run").exits(1).says("than the baseline's 9090.0");
    rig.run("gate status").exits(1);
}

#[test]
fn a_rerun_after_a_slowdown_measures_the_baseline_again_too() {
    let rig = with_speed("isolated = true");
    rig.write("boost", "10");
    rig.run("gate run").exits(0);
    rig.write("boost", "1");
    rig.bump_to("900");
    rig.run("gate run").exits(1);
    rig.run("gate run --rerun failed").exits(0).says("flaky");
    assert_eq!(rig.ran(), "9090 900 909 900");
}

#[test]
fn a_gate_in_the_users_tree_uses_a_stored_baseline_or_says_that_speed_is_not_verified() {
    let rig = with_speed("");
    rig.bump_to("141");
    rig.run("gate run").exits(0).says("Speed not judged");
    let not_verified = rig.run("check --json").exits(0).json()["not_verified"].to_string();
    assert!(not_verified.contains("the speed of default/speed was not judged"), "{not_verified}");
    rig.app.git("switch --quiet main");
    rig.run("gate run").exits(0);
    rig.app.git("switch --quiet bump");
    rig.run("gate run").exits(1);
}

#[test]
fn a_failure_against_a_baseline_is_not_cleared_by_a_run_without_one() {
    let rig = with_speed("");
    rig.run("gate run --out ../fast.json").exits(0);
    rig.app.git("switch --quiet main");
    rig.bump_to("141");
    rig.run("gate run --baseline ../fast.json").exits(1);
    for options in ["", "--rerun", "--record"] {
        rig.run(&format!("gate run {options}")).exits(1);
    }
    assert_eq!(cells(&rig.app)[0]["baseline"]["metrics"]["pp512"]["value"], 909.0);
}

#[test]
fn a_merge_base_that_cannot_be_measured_is_tried_once_and_blames_nothing() {
    let rig = with_speed("isolated = true");
    rig.app.git("switch --quiet main");
    rig.bump_to("+");
    rig.app.git("switch --quiet --force-create bump");
    rig.bump_to("141");
    rig.run("gate run").exits(0).says("at the merge base").says("Speed not judged");
    rig.run("gate run").exits(0).never_says("at the merge base");
    rig.run("gate run --base nowhere").exits(2).says("`nowhere` names no commit");
}

#[test]
fn a_tight_limit_takes_several_runs() {
    let rig = with_speed("isolated = true");
    rig.app.append("pins.toml", "max_slowdown = 1.08\n");
    rig.bump_to("780");
    rig.run("gate run").exits(1).says("1.17 times slower");
    assert_eq!(rig.ran(), "909 909 909 780 780 780");
}
