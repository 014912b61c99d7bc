//! Choosing cells, resuming, sharing the work, and the reports that come of it.

use super::{Rig, cells, logs_of, outcomes, script};

/// Each cell notes that it ran, and ends with the code in `$HOME/exit-N`.
fn three_cells() -> Rig {
    let line = "echo {n} | tee -a $HOME/ran; exit $(cat $HOME/exit-{n} || echo 0)";
    Rig::new(&(script("a", line) + "matrix.n = ['1', '2', '3']"))
}

#[test]
fn a_partial_run_never_stands_for_the_whole_matrix() {
    let rig = three_cells();
    insta::assert_snapshot!(rig.run("gate run --only '*/2'").exits(0));
    rig.run("gate status").exits(2).says("2 not run");
    rig.run("gate report").exits(2);
    rig.run("gate run").exits(0);
    assert_eq!(rig.ran(), "2 1 3");
    rig.run("gate status").exits(0);
}

#[test]
fn a_rerun_repeats_only_what_is_asked_and_overwrites_no_log() {
    let rig = three_cells();
    rig.write("exit-2", "1");
    rig.write("exit-3", "77");
    rig.run("gate run").exits(1);
    assert_eq!((&*rig.ran(), &*outcomes(&rig.app)), ("1 2 3", "pass fail incomplete"));
    let first = cells(&rig.app);
    for (arguments, ran) in [("", "3"), ("--rerun failed", "2 3"), ("--rerun", "1 2 3")] {
        rig.run(&format!("gate run {arguments}")).exits(1);
        assert_eq!(rig.ran(), ran, "{arguments}");
    }
    assert_ne!(first[1]["log"], cells(&rig.app)[1]["log"]);
    assert!(logs_of(&rig.app, &first[1]).contains("2\n"));

    rig.app.append("README", "!");
    rig.run("gate run").exits(1);
    assert_eq!(rig.ran(), "1 2 3");
}

#[test]
fn shards_from_two_machines_merge_and_a_missing_one_is_not_green() {
    let rig = three_cells();
    let shard = |index: usize| {
        rig.sandbox.set_env("ONEBIT_PINS_GATE_DIR", &format!("../machine-{index}"));
        rig.run(&format!("gate run --shard {index}/2 --out ../shards/{index}.json")).exits(0);
    };
    shard(1);
    rig.run("gate report ../shards").exits(2).says("1 not run");
    shard(2);
    assert_eq!(rig.ran(), "1 2 3");
    rig.run("gate report ../shards").exits(0).says("3 cells: 3 pass");

    rig.write("exit-1", "1");
    rig.run("gate run --only '*/1' --out ../failed.json").exits(1);
    rig.run("gate report ../shards ../failed.json").exits(1);
    rig.run("gate report ../failed.json ../shards").exits(1);

    rig.app.change("Other content");
    shard(2);
    rig.run("gate report ../shards").exits(2).says("is for other content");
}

#[test]
fn a_broken_receipt_is_an_error_that_names_it() {
    let rig = three_cells();
    for (text, said) in
        [("{", "bad.json:1"), ("[]", "bad.json:1"), (r#"{"version": 9}"#, "version 9")]
    {
        rig.write("bad.json", text);
        rig.run("gate report ../bad.json").exits(2).says(said);
    }
    rig.run("gate report ../absent.json").exits(2).says("absent.json");
    rig.run("gate report").exits(2).says("no receipt covers this content");
}

#[test]
fn the_report_shows_before_and_after_and_a_slowdown_fails() {
    let rig = Rig::new(
        "[gate.checks.speed]\nkind = 'bench'\ndevice = 'HRX0'\nrun = ['cat', 'lib/answer']",
    );
    let bump_to_speed = |speed: u32| {
        let row = serde_json::json!([{
            "backends": "HRX", "devices": "HRX0", "gpu_info": "gfx1151", "n_gpu_layers": 99,
            "n_prompt": 512, "n_gen": 0, "avg_ts": speed, "samples_ts": [speed - 2, speed, speed + 3],
        }]);
        rig.bump_to(&row.to_string());
    };
    bump_to_speed(141);
    rig.run("gate run").exits(0);
    bump_to_speed(909);
    rig.run("gate run --baseline HEAD~").exits(0);
    let report = rig.run("gate report --baseline HEAD~ --format markdown").exits(0);
    report.says("| pp512 | 141 tok/s | 909 tok/s | 6.45× faster |");
    rig.run("gate report --baseline HEAD~ --format html --out ../gate.html").exits(0);
    assert!(rig.app.read("../gate.html").contains("<svg"));
    bump_to_speed(245);
    rig.run("gate run --baseline HEAD~").exits(1).says("3.71× slower");
}

#[test]
fn a_known_failure_that_passes_is_reported_and_another_failure_fails() {
    let expect = "expect = [{ fails_with = 'compute error', why = 'no kernel' }]";
    let rig = Rig::new(&(script("a", "cat lib/answer; grep -q good lib/answer") + expect));
    rig.run("gate run").exits(0).says("Known failures that now pass");
    rig.bump_to("compute error");
    rig.run("gate run").exits(0).says("known failure");
    rig.bump_to("out of memory");
    rig.run("gate run").exits(1).says("expected `compute error`");
}

#[test]
fn checks_get_their_environment_and_wrapper_and_no_token() {
    let wrapper = r#"wrapper = ['sh', '-c', 'echo $0 >> $HOME/ran; test -e $HOME/busy && exit 75; "$@"', '{cell}']"#;
    let check = script("a", "echo $A $B $GH_TOKEN >> $HOME/ran");
    let rig =
        Rig::new(&format!("{wrapper}\nenv = {{ A = 'gate', B = 'gate' }}\n{check}env.B = 'check'"));
    rig.sandbox.set_env("GH_TOKEN", "not-a-real-token");
    rig.run("gate run").exits(0);
    assert_eq!(rig.ran(), "default/a gate check");
    rig.write("busy", "");
    rig.run("gate run --rerun").exits(2).says("never got a turn").says("keeps its earlier result");
    rig.run("gate status").exits(0);
}

#[test]
fn a_run_that_forgets_the_models_keeps_the_results_that_had_them() {
    let rig = Rig::new("[gate.checks.read]\nkind = 'script'\nrun = ['cat', '{models}/small']");
    rig.app.write("../models/small", "weights");
    rig.run("gate run --models ../models").exits(0);
    rig.run("gate run").exits(2).says("needs --models");
    rig.run("gate status").exits(0);
}
