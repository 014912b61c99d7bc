//! Only the bump's own failure gets a commit blamed.

use super::{GATE, app_with, lines_in};
use crate::support::TestRepo;

/// Each of the files `a` and `b` of the pin fails a case of that name while it has any text.
const TWO_CASES: &str = r#"
[pins.lib]
[gate.builds.public]
steps = [["true"]]
[gate.checks.t]
kind = "script"
run = ["sh", "-c", "for f in a b; do test ! -s lib/$f || echo FAIL case-$f; done"]
"#;

const BISECT: &str = "gate bisect --base HEAD~1";

#[track_caller]
pub fn assert_blames(app: &TestRepo, command: &str, commit: &str) {
    let run = app.run(&format!("{command} --json")).exits(0);
    assert_eq!(run.json()["first_bad"]["id"], commit, "{run}");
}

#[track_caller]
pub fn assert_records_nothing(app: &TestRepo, command: &str, why: &str) {
    let before = app.state();
    app.run(&format!("{command} --bump")).exits(2).says(why).never_says("first bad commit");
    assert_eq!(app.state(), before);
}

#[test]
fn a_commit_that_fails_another_case_is_stepped_around() {
    let (app, lib) = app_with(TWO_CASES);
    let commits = lib.grow(5, &[(1, "a", "x"), (4, "a", ""), (5, "b", "x")]);
    app.run("bump lib").exits(0);
    assert_blames(&app, BISECT, &commits[5]);
}

#[test]
fn a_private_builds_cases_are_compared_and_never_shown() {
    let (app, lib) = app_with(&TWO_CASES.replace("steps =", "private = true\nsteps ="));
    let commits = lib.grow(8, &[(1, "a", "x"), (6, "a", ""), (7, "b", "x")]);
    app.run("bump lib").exits(0);
    app.run("gate run").exits(1);
    for _ in 0..2 {
        let run = app.run(&format!("{BISECT} --json -v")).exits(0).never_says("case-b");
        assert_eq!(run.json()["first_bad"]["id"], commits[7]);
    }
}

#[test]
fn another_failure_just_before_the_culprit_leaves_several_suspects() {
    let (app, lib) = app_with(TWO_CASES);
    lib.grow(4, &[(2, "a", "x"), (3, "a", ""), (3, "b", "x")]);
    app.run("bump lib").exits(0);
    assert_records_nothing(&app, BISECT, "skipped: a commit that fails in another way");
}

#[test]
fn a_build_that_fails_at_another_step_is_not_blamed() {
    let steps = r#"[["test", "!", "-s", "lib/a"], ["test", "!", "-s", "lib/b"]]"#;
    let (app, lib) = app_with(&TWO_CASES.replace(r#"[["true"]]"#, steps));
    let commits = lib.grow(8, &[(1, "a", "x"), (6, "a", ""), (7, "b", "x")]);
    app.run("bump lib").exits(0);
    assert_blames(&app, BISECT, &commits[7]);
}

#[test]
fn another_error_with_the_same_step_and_exit_code_is_not_blamed() {
    for file in ["broken", "bad"] {
        let (app, lib) = app_with(GATE);
        let marks = [(1, file, "error: no model"), (4, file, ""), (5, file, "error: wrong sum")];
        let commits = lib.grow(5, &marks);
        app.run("bump lib").exits(0);
        assert_blames(&app, &format!("{BISECT} --only answer"), &commits[5]);
    }
}

#[test]
fn a_commit_that_fixed_by_covers_is_not_blamed_even_for_the_same_case() {
    let (app, lib) = app_with(TWO_CASES);
    let commits = lib.grow(12, &[(1, "a", "x"), (10, "a", ""), (12, "a", "again")]);
    let entry = format!("commit = '{}', why = 'fails', fixed_by = '{}'", commits[1], commits[10]);
    app.replace("pins.toml", "[pins.lib]", &format!("[pins.lib]\nknown_bad = [{{ {entry} }}]"));
    app.commit("Record the fix");
    app.run("bump lib").exits(0);
    assert_blames(&app, &format!("{BISECT} --bump"), &commits[12]);
    assert_eq!(app.pin("lib"), commits[11]);
    assert_eq!(app.read("pins.toml").matches(&commits[1]).count(), 1);
}

#[test]
fn no_commit_is_blamed_for_being_written_without_a_tag() {
    let (app, _) = app_with("");
    let tool = app.sandbox.remote("tool");
    tool.change("start");
    tool.git("tag v1.0.0");
    app.write("tool.pin", "v1.0.0\n");
    app.write(
        "pins.toml",
        format!(
            "[pins.tool]\nurl = '{}'\nfile = {{ path = 'tool.pin' }}\nfollow = {{ tag = 'v*' }}\n\
             [gate]\npins = ['tool']\n\
             [gate.checks.t]\nkind = 'script'\nrun = ['grep', '-q', '^v1', 'tool.pin']\n",
            tool.url
        ),
    );
    app.commit("Pin a tag");
    tool.grow(4, &[]);
    tool.git("tag v2.0.0");
    app.run("bump tool").exits(0);
    assert_records_nothing(&app, BISECT, "the old pin fails without its tag");
}

fn app_with_after(script: &str, policy: &str) -> (TestRepo, TestRepo) {
    let after = format!("after = [{{ run = ['sh', '-c', '{script}'], writes = ['made'] }}]");
    app_with(&policy.replace("[pins.lib]", &format!("[pins.lib]\n{after}")))
}

#[test]
fn a_search_resumes_although_after_writes_something_new_each_time() {
    let (app, lib) = app_with_after("echo >> $HOME/stamps; wc -l < $HOME/stamps > made", GATE);
    let commits = lib.grow(8, &[(6, "bad", "wrong")]);
    app.run("bump lib").exits(0);
    assert_blames(&app, BISECT, &commits[6]);
    let builds = lines_in(&app, "builds");
    assert_blames(&app, BISECT, &commits[6]);
    assert_eq!(lines_in(&app, "builds"), builds);
}

#[test]
fn a_bump_by_hand_that_skipped_after_is_no_commits_fault() {
    let policy = GATE.replace("! grep -hs . */bad", "test ! -e lib/count || cmp made lib/count");
    let (app, lib) = app_with_after("test ! -e lib/count || cp lib/count made", &policy);
    let commits = lib.grow(3, &[]);
    app.link("lib", &commits[3]);
    app.commit("Bump by hand");
    assert_records_nothing(&app, &format!("{BISECT} --only answer"), "nothing to find");
}

#[test]
fn a_case_that_is_now_skipped_is_found() {
    let (app, lib) =
        app_with("[gate.checks.tests]\nkind = 'ctest'\nrun = ['sh', 'tests.sh', '{junit}']\n");
    app.write(
        "tests.sh",
        r#"second='status="run"/>'
[ ! -e lib/skips ] || second='status="notrun"><skipped message="SKIP_RETURN_CODE=77"/></testcase>'
echo "<testsuite tests=\"2\"><testcase name=\"one\" status=\"run\"/>
<testcase name=\"two\" $second</testsuite>" > $1"#,
    );
    app.commit("Add the tests");
    let commits = lib.grow(6, &[(4, "skips", "x")]);
    app.run("bump lib").exits(0);
    app.run("gate run --base HEAD~1").exits(1).says("no longer run");
    assert_blames(&app, BISECT, &commits[4]);
}

#[test]
fn a_search_keeps_only_the_log_that_it_cites_and_those_of_the_users_runs() {
    let (app, lib) = app_with(GATE);
    lib.grow(16, &[(5, "bad", "wrong")]);
    app.run("bump lib").exits(0);
    app.run("gate run").exits(1);
    let found = app.run(&format!("{BISECT} --json")).exits(0).json();
    let folder = app.sandbox.path("app/.git/onebit-pins/gate");
    assert!(folder.join(found["failures"][0]["log"].as_str().unwrap()).exists());
    assert_eq!(folder.join("logs").read_dir().unwrap().count(), 2);
}

#[test]
fn old_pins_that_fail_in_another_way_do_not_clear_the_bump() {
    let (app, lib) = app_with(&GATE.replace("! grep -s . lib/broken", "sh build.sh"));
    lib.grow(4, &[(2, "api", "new"), (3, "bad", "wrong")]);
    app.run("bump lib").exits(0);
    app.write("build.sh", "test -e lib/api\n");
    app.git("add build.sh");
    app.run("gate bisect --only answer").exits(2).says("in another way").never_says("to blame");
}

#[test]
fn the_search_names_its_culprit_and_moves_no_held_pin() {
    let (app, lib) = app_with(GATE);
    let commits = lib.grow(3, &[(2, "bad", "wrong")]);
    app.run("bump lib").exits(0);
    app.run("hold lib --why wait").exits(0);
    app.git("commit --quiet -m Hold pins.toml");
    app.run("gate bisect --only answer --bump").exits(1).says(&commits[2]).says("lib is held");
    assert_eq!(app.pin("lib"), commits[3]);
}

#[test]
fn a_slowdown_is_reported_with_the_speed_of_the_commit_before() {
    let (app, lib) = app_with(
        r#"[gate.checks.speed]
kind = 'bench'
device = 'CPU'
run = ['sh', '-c', 's=$(cat lib/speed || echo 100); echo "{\"n_prompt\": 8, \"n_gen\": 0, \"avg_ts\": $s, \"samples_ts\": [$s, $s]}"']
"#,
    );
    lib.grow(3, &[(1, "speed", "93"), (2, "speed", "85")]);
    app.run("bump lib").exits(0);
    let run = app.run("gate bisect").exits(0);
    assert_eq!(run.stdout.matches("pp8 is 93.0 tok/s at the last good").count(), 2, "{run}");
}
