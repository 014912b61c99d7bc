//! No commit is blamed for a fault of one build, of the machine, or of an earlier search.

use super::{app_with, lines_in};
use crate::support::TestRepo;

/// 16 commits. In `build` and `check`, `$n` is the commit's number, and `$builds` and `$runs` count
/// how many of each have started.
fn history(build: &str, check: &str, more: &str) -> (TestRepo, Vec<String>) {
    let (app, lib) = app_with(&format!(
        "[gate.builds.b]\nsteps = [['sh', 'build.sh', '{{build}}']]\n\
         [gate.checks.t]\nrun = ['sh', 'check.sh', '{{build}}']\n{more}\n"
    ));
    let start = |counter: &str| {
        format!(
            "n=$(cut -d' ' -f2 lib/count || echo 0)\n\
             echo >> $HOME/{counter}; {counter}=$(wc -l < $HOME/{counter})"
        )
    };
    app.write("build.sh", format!("{}\n{build}\n", start("builds")));
    app.write("check.sh", format!("{}\n{check}\n", start("runs")));
    app.commit("Add the scripts");
    let commits = lib.grow(16, &[]);
    app.run("bump lib").exits(0);
    (app, commits)
}

const SCRIPT: &str = "kind = 'script'";
const SECOND_CELL: &str = "kind = 'script'\n[gate.checks.u]\nkind = 'script'\n\
    run = ['sh', '-c', '! grep -qs 1[56]$ lib/count']";
const BISECT: &str = "gate bisect --base HEAD~1";

fn names(commit: &str) -> String {
    format!("first bad commit: lib {commit}")
}

#[test]
fn a_build_that_fails_once_blames_no_commit() {
    for (broken_from, stray) in [(99, 2), (14, 3)] {
        let build = format!("test $n -lt {broken_from} -a $builds != {stray}");
        let (app, _) = history(&build, "true", SCRIPT);
        let before = app.state();
        app.run(&format!("{BISECT} --bump")).exits(2).says("--rerun").never_says("first bad");
        assert_eq!(app.state(), before);
    }
}

#[test]
fn a_program_that_one_build_got_wrong_blames_no_other_commit() {
    let build = "test $n -lt 14 -a $builds != 3; echo $? > $1/code";
    let (app, commits) = history(build, "exit $(cat $1/code)", SCRIPT);
    let found = app.run(&format!("{BISECT} --json")).json();
    let blamed = &found["first_bad"];
    assert!(blamed.is_null() || blamed["id"] == commits[14], "{found:#}");
}

#[test]
fn a_machine_that_starts_to_fail_everything_blames_no_commit() {
    for from in [4, 9] {
        let (app, _) = history("true", &format!("test $n -lt 14 -a $runs -lt {from}"), SCRIPT);
        app.run(BISECT).exits(2).never_says("first bad");
    }
}

#[test]
fn a_machine_that_has_slowed_since_an_earlier_search_blames_no_commit() {
    let check = r#"echo "[{\"n_gpu_layers\": 0, \"n_prompt\": 512, \"n_gen\": 0, \"avg_ts\": $(cat $HOME/speed)}]""#;
    let (app, _) = history("true", check, "kind = 'bench'\ndevice = 'CPU'\nmax_slowdown = 1.08");
    app.write("../speed", "100");
    app.run(BISECT).exits(2).says("nothing to find");
    app.write("../speed", "85");
    app.run(BISECT).exits(2).never_says("first bad");
}

#[test]
fn a_pass_of_the_gate_since_a_search_puts_its_answer_in_doubt() {
    let (app, commits) = history("true", "test $n -lt 16 -o ! -s $HOME/hot", SCRIPT);
    app.write("../hot", "yes");
    app.run(BISECT).exits(0).says(&names(&commits[16]));
    app.write("../hot", "");
    app.run("gate run").exits(0);
    app.run(BISECT).exits(2).says("nothing to find");
}

#[test]
fn a_second_search_for_a_race_keeps_the_evidence_of_the_first() {
    let check = "test $n -lt 9 -o $(($(echo $runs | cksum | cut -d' ' -f1) % 100)) -ge 40";
    let (app, commits) = history("true", check, SCRIPT);
    app.run(BISECT).exits(0).says(&names(&commits[9]));
    let builds = lines_in(&app, "builds");
    app.run(BISECT).exits(0).says(&names(&commits[9]));
    assert!(lines_in(&app, "builds") <= builds + 1, "only the bad end may run again");
}

#[test]
fn one_failure_at_the_base_hides_no_cell_and_only_cells_that_fail_are_recorded() {
    let (app, commits) = history("true", "test $n -lt 5 -a $runs != 1", SECOND_CELL);
    app.run(&format!("{BISECT} --bump")).exits(0).says(&names(&commits[5]));
    assert!(app.read("pins.toml").contains("\"fails b/t\""));
}

#[test]
fn a_commit_that_builds_but_fails_its_cells_is_not_pinned() {
    let (app, commits) = history("test $n -lt 12", "test $n -lt 5", SCRIPT);
    let run = app.run(&format!("{BISECT} --bump")).exits(0).says(&names(&commits[12]));
    run.says("It builds at").never_says("It passes at");
    assert_eq!(app.pin("lib"), commits[0]);
}

#[test]
fn the_reports_commands_show_the_fault() {
    let (app, _) = history("echo $n > $1/n", "test $(cat $1/n) -lt 5 || exit 7", SCRIPT);
    let found = app.run(&format!("{BISECT} --json")).exits(0).json();
    let lines = found["commands"]["b/t"].as_array().unwrap().iter();
    let script: Vec<&str> = lines.map(|line| line.as_str().unwrap()).collect();
    app.run("checkout").exits(0);
    app.shell(&script.join(" && ")).exits(7);
}

#[test]
fn a_budget_that_ends_before_any_failure_is_named_as_the_cause() {
    let (app, _) = history("true", "true", SCRIPT);
    app.run(&format!("{BISECT} --budget 0s")).exits(2).says("the budget ran out before");
}
