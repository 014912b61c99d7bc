//! A cache that has only the newest commits gives the answers of a whole one.

use crate::support::Single;

/// `lib` has 20 more commits and is pinned at the 18th. A first fetch takes five.
fn shallow() -> (Single, Vec<String>) {
    let single = Single::new();
    single.sandbox.set_env("ONEBIT_PINS_DEPTH", "5");
    let commits = single.lib.grow(20, &[]);
    single.app.link("lib", &commits[18]);
    single.app.commit("Catch up");
    (single, commits)
}

fn cached_commits(single: &Single) -> usize {
    let count = "git -C ../cache/git/*.git cat-file --batch-all-objects --batch-check";
    single.app.shell(count).exits(0).stdout.matches(" commit ").count()
}

#[test]
fn a_near_bump_takes_one_request_for_commits_one_for_trees_and_no_old_commit() {
    let (single, commits) = shallow();
    let run = single.app.run("bump lib -v").exits(0).says("ahead by 2 commits");
    assert_eq!(run.stderr.matches("+ fetching").count(), 2, "{run}");
    single.app.run("check --base HEAD~1 --offline").exits(0);
    assert_eq!((single.app.pin("lib"), cached_commits(&single)), (commits[20].clone(), 5));
}

#[test]
fn a_question_about_older_commits_fetches_them_or_cannot_tell() {
    let (single, commits) = shallow();
    single.app.run("status").exits(0);
    let back = format!("bump lib --to {}", &commits[3][..9]);
    single.app.run_in_vain(&format!("{back} --offline"), 2).says("this run is offline");
    single.app.run_in_vain(&back, 1).says("behind by 15 commits");
    assert_eq!(cached_commits(&single), 21);
    single.app.run_in_vain(&format!("{back} --offline"), 1);
}

#[test]
fn a_known_bad_commit_beyond_the_shallow_boundary_still_counts() {
    let (Single { app, lib, .. }, commits) = shallow();
    let bad = format!("known_bad = [{{ commit = '{}', why = 'hangs' }}]", commits[2]);
    app.write("pins.toml", format!("[pins.again]\n{bad}\n"));
    app.add_submodule("again", &lib);
    app.git("add pins.toml");
    app.run("check --allow-policy-change").exits(1).says("has the known-bad commit");
}

#[test]
fn a_whole_history_can_be_asked_for() {
    let (single, _) = shallow();
    single.sandbox.set_env("ONEBIT_PINS_DEPTH", "0");
    single.app.run("status").exits(2).says("ONEBIT_PINS_DEPTH: expected a number");
    single.sandbox.set_env("ONEBIT_PINS_DEPTH", "all");
    single.app.run("status").exits(0);
    assert_eq!(cached_commits(&single), 21);
}

#[test]
fn a_server_may_refuse_ids_or_have_lost_the_history_beyond_the_shallow_boundary() {
    for is_rewritten in [false, true] {
        let (Single { sandbox, app, lib }, commits) = shallow();
        sandbox.configure_git("protocol.version", "0");
        sandbox.configure_git("uploadpack.allowAnySHA1InWant", "false");
        app.run("status").exits(0);
        if is_rewritten {
            lib.git(&format!("reset --quiet --hard {}", commits[3]));
            lib.forget_the_unreachable();
        }
        let said = if is_rewritten { "gone" } else { "behind by 15 commits" };
        app.run_in_vain(&format!("bump lib --to {}", commits[3]), 1).says(said);
    }
}

#[test]
fn a_shallow_boundary_that_git_has_no_record_of_is_not_taken_for_the_root() {
    let (Single { app, .. }, commits) = shallow();
    app.run("status").exits(0);
    app.shell("rm ../cache/git/*.git/shallow").exits(0);
    app.run_in_vain(&format!("bump lib --to {}", commits[3]), 1).says("behind by 15 commits");
}

#[test]
fn a_remote_that_is_shallow_itself_answers_what_it_can() {
    for depth in ["5", "all"] {
        let (Single { sandbox, app, lib }, commits) = shallow();
        sandbox.set_env("ONEBIT_PINS_DEPTH", depth);
        lib.write(".git/shallow", format!("{}\n", commits[10]));
        app.run("bump lib --dry-run").exits(0).says("ahead by 2 commits");
        app.run_in_vain(&format!("bump lib --to {}", commits[3]), 2)
            .says("only part of its history");
    }
}
