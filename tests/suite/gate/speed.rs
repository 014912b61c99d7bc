//! What a `bench` cell's speed is compared with.

use super::{Rig, build, cells};

/// `lib/answer` is the speed. `$HOME/gpu` names the device, and `$HOME/boost` multiplies the speed.
const BENCH: &str = r#"speed=$(( $(cat lib/answer) * $(cat $HOME/boost || echo 1) )); echo $speed >> $HOME/ran
echo "{\"devices\": \"HRX0\", \"gpu_info\": \"$(cat $HOME/gpu)\", \"n_prompt\": 512, \"n_gen\": 0, \"avg_ts\": $speed, \"samples_ts\": [$speed, $speed]}""#;

/// `main` runs at 909 tokens a second, and a branch is checked out.
fn with_speed(gate: &str) -> Rig {
    let rig = Rig::new(&format!(
        "{gate}\n[gate.checks.speed]\nkind = 'bench'\ndevice = 'HRX0'\nrun = ['sh', 'bench.sh']"
    ));
    rig.write("gpu", "gfx1151");
    rig.app.write("bench.sh", BENCH);
    rig.app.commit("Add a benchmark");
    rig.bump_to("909");
    rig.app.git("switch --quiet --create bump");
    rig
}

#[test]
fn a_slowdown_fails_once_both_builds_in_turn_confirm_it_and_each_is_built_once() {
    let rig = with_speed(&build("echo built >> ~/ran; touch litter"));
    rig.bump_to("780");
    let run = rig.run("gate run").exits(1).says("1.17 times slower than the baseline's 909.0");
    run.never_says("pass_env").never_says("    pp512\n");
    assert_eq!(rig.ran(), "built 909 909 909 built 780 780 780 909 780 909 780 909 780");
    rig.run("gate run").exits(1);
    rig.run("check").exits(1);

    rig.bump_to("870");
    rig.run("gate run").exits(0);
    assert!(!rig.ran().contains("909"));
    rig.run("review").exits(0).never_says("not judged");
}

#[test]
fn a_baseline_from_a_better_day_fails_nothing() {
    let rig = with_speed("");
    rig.write("boost", "10");
    rig.run("gate run").exits(0);
    rig.write("boost", "1");
    rig.bump_to("900");
    rig.run("gate run").exits(0).never_says("flaky");
    assert_eq!(cells(&rig.app)[0]["baseline"]["metrics"]["pp512"]["value"], 909.0);
    rig.run("gate run").exits(0).says("did not run again");
}

#[test]
fn max_slowdown_loosens_the_limit() {
    let rig = with_speed("");
    rig.app.append("pins.toml", "max_slowdown = 2\n");
    rig.bump_to("520");
    rig.run("gate run").exits(0);
}

#[test]
fn a_clone_that_cannot_find_its_merge_base_cannot_tell() {
    let rig = with_speed("");
    rig.bump_to("141");
    rig.app.git("clone --quiet --depth 1 --branch bump --no-local . ../shallow");
    let shallow = rig.app.beside("shallow");
    shallow.git("remote remove origin");
    shallow.run("gate run").exits(2).says("can't be compared with the merge base");
}

#[test]
fn a_run_that_is_killed_at_the_base_leaves_the_next_one_right() {
    let rig = with_speed(&build(
        "grep -q 909 lib/answer && rm ~/hang && sleep 600; cp lib/answer {build}",
    ));
    rig.bump_to("900");
    rig.write("hang", "");
    let mut run = rig.sandbox.tool(&rig.app.folder, "gate run -q").spawn().unwrap();
    rig.app.shell("while test -e ~/hang; do sleep 0.05; done").exits(0);
    run.kill().unwrap();
    run.wait().unwrap();
    rig.run("gate run").exits(0).never_says("not judged");
    assert_eq!(rig.app.read(".git/onebit-pins/gate/build/main/answer"), "900\n");
}

#[test]
fn a_baseline_from_another_device_is_measured_again() {
    let rig = with_speed("");
    rig.bump_to("900");
    rig.run("gate run").exits(0);
    rig.write("gpu", "a faster one");
    rig.write("boost", "10");
    rig.bump_to("141");
    rig.run("gate run").exits(1).says("than the baseline's 9090.0");
    rig.run("gate status").exits(1);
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
    let rig = with_speed("");
    rig.app.git("switch --quiet main");
    rig.bump_to("+");
    rig.app.git("switch --quiet --force-create bump");
    rig.bump_to("141");
    rig.run("gate run").exits(0).says("at the merge base").says("Speed not judged");
    rig.run("gate run").exits(0).never_says("at the merge base");
    rig.run("gate run --base nowhere").exits(2).says("`nowhere` names no commit");
}

#[test]
fn a_speed_counts_only_against_the_base_that_judged_it() {
    let rig = with_speed("");
    rig.bump_to("450");
    rig.bump_to("451");
    rig.run("gate run --base HEAD~1").exits(0);
    rig.run("review --base main").exits(2).says("WAITING FOR THE GATE");
}

#[test]
fn a_bump_that_renames_the_device_or_the_test_hides_no_slowdown() {
    for (old, new, said) in [
        ("$(cat $HOME/gpu)", "renamed", "times slower"),
        ("512", "511", "no longer has 1 of the 1 case"),
    ] {
        let rig = with_speed("");
        rig.bump_to("90");
        rig.app.replace("bench.sh", old, new);
        rig.run("gate run").exits(1).says(said);
    }
}

#[test]
fn a_base_whose_pin_is_gone_leaves_the_speed_open_until_a_person_names_another() {
    let rig = with_speed("");
    rig.app.git("switch --quiet main");
    rig.app.git(&format!("update-index --cacheinfo 160000,{},lib", "1".repeat(40)));
    rig.app.git("commit --quiet -m Lose");
    rig.app.git("switch --quiet --force-create bump");
    rig.lib.write("answer", "900\n");
    rig.app.link("lib", &rig.lib.commit("Tune"));
    rig.app.git("commit --quiet -m Mend");
    rig.run("gate run").exits(2).says("name another with --base");
    rig.run("gate run --base main~1").exits(0).never_says("not judged");
    rig.run("gate status").exits(0);
}
