//! `gate bisect`, with shell scripts for builds and checks: a marker file in the pin decides each.

mod blame;
mod confirmation;
mod economy;
mod groups;
mod merges;
mod pairs;
mod privacy;
mod undecided;

use crate::support::{Sandbox, TestRepo};

const GATE: &str = r#"
[pins.lib]
[gate]
pins = ["lib"]
[gate.builds.public]
steps = [["sh", "-c", "echo >> $HOME/builds; ! grep -s . lib/broken"]]
[gate.checks.answer]
kind = "script"
run = ["sh", "-c", "test ! -e $HOME/unplugged -o ! -e lib/needs-gpu || exit 77; ! grep -hs . */bad"]
[gate.checks.other]
kind = "script"
run = ["sh", "-c", "echo >> $HOME/others"]
"#;

/// An app on a topic branch, whose main pins `lib` and has `policy`.
fn app_with(policy: &str) -> (TestRepo, TestRepo) {
    let sandbox = Sandbox::new();
    let (app, lib) = (sandbox.repo("app"), sandbox.remote("lib"));
    lib.change("start");
    app.add_submodule("lib", &lib);
    app.write("pins.toml", policy);
    app.commit("Start");
    app.git("switch --quiet --create topic");
    (app, lib)
}

fn lines_in(app: &TestRepo, name: &str) -> usize {
    std::fs::read_to_string(app.sandbox.path(name)).unwrap_or_default().lines().count()
}

#[test]
fn bisection_names_the_bad_commit_among_300_and_lands_on_its_parent() {
    let (app, lib) = app_with(GATE);
    // The first commit that a search tries is the one that doesn't build.
    let commits =
        lib.grow(300, &[(150, "broken", "error"), (151, "broken", ""), (217, "bad", "wrong sum")]);
    app.run("bump lib").exits(0);
    app.run("gate run").exits(1);

    let run =
        app.run("gate bisect --bump --json").exits(0).says("doesn't build; stepping around it");
    let found = run.json();
    assert_eq!(found["first_bad"]["id"], commits[217]);
    assert!(found["builds"].as_u64().unwrap() <= 12, "{run}");
    assert_eq!(found["builds"], lines_in(&app, "builds") - 1, "a repeat builds nothing");
    assert_eq!(lines_in(&app, "others"), 1, "only the failing cell runs");
    let report = found["upstream_report"].as_str().unwrap();
    assert!(
        report.contains(&format!("https://example.test/lib/commit/{}", commits[217]))
            && report.contains("    wrong sum"),
        "{report}"
    );

    assert_eq!(app.pin("lib"), commits[216]);
    assert_eq!(app.git("status --porcelain"), "");
    assert_eq!(app.git("worktree list").lines().count(), 1);
    app.run("check --no-require-gate").exits(0);
    app.run("bump lib").exits(0).says("has the known-bad commit").says("fails public/answer");
    assert_eq!(app.pin("lib"), commits[216]);
}

#[test]
fn an_incomplete_run_blames_nothing_and_the_search_resumes() {
    let (app, lib) = app_with(GATE);
    let commits = lib.grow(16, &[(8, "needs-gpu", "x"), (13, "bad", "wrong")]);
    app.run("bump lib").exits(0);
    app.run("gate bisect --only other").exits(2).says("nothing to find");

    app.write("../unplugged", "");
    app.run("gate bisect --only answer")
        .exits(2)
        .says("no commit is blamed")
        .never_says("first bad");
    std::fs::remove_file(app.sandbox.path("unplugged")).unwrap();
    let found = app.run("gate bisect --only answer --json").exits(0).json();
    assert_eq!(found["first_bad"]["id"], commits[13]);
    assert_eq!(found["trials"][0]["failures"], 0);
    assert_eq!(app.run("gate bisect --only answer --json").exits(0).json()["runs"], 0);
}

#[test]
fn a_broken_build_is_found_when_that_is_the_failure() {
    let (app, lib) = app_with(GATE);
    let commits = lib.grow(8, &[(2, "bad", "wrong"), (5, "broken", "undeclared identifier")]);
    app.run("bump lib").exits(0);
    let run = app
        .run("gate bisect")
        .exits(0)
        .says(&format!("first bad commit: lib {} step 5", commits[5]));
    run.says("    undeclared identifier");
}

#[test]
fn commits_that_hide_behind_broken_builds_are_all_suspects() {
    let (app, lib) = app_with(GATE);
    lib.grow(8, &[(3, "broken", "error"), (4, "bad", "wrong"), (5, "broken", "")]);
    app.run("bump lib").exits(0);
    let before = app.state();
    app.run("gate bisect --bump").exits(2).says("one of these 3").says("step 3").says("step 5");
    assert_eq!(app.state(), before);
}

#[test]
fn both_ends_are_confirmed_first() {
    let (app, lib) = app_with(GATE);
    app.run("gate bisect").exits(2).says("no pin has moved");
    lib.grow(1, &[(1, "bad", "wrong")]);
    app.run("bump lib").exits(0);
    lib.grow(4, &[]);
    app.run("bump lib").exits(0);
    app.run("gate bisect --base HEAD~1 --only answer").exits(2).says("fail at the base's pins too");
}

#[test]
fn a_flaky_cell_is_repeated() {
    // A bad commit fails every other run.
    let flaky =
        "test ! -e lib/bad || { echo >> $HOME/tries; test $(($(wc -l < $HOME/tries) % 2)) = 1; }";
    let (app, lib) =
        app_with(&format!("[gate.checks.flaky]\nkind = 'script'\nrun = ['sh', '-c', '{flaky}']\n"));
    let commits = lib.grow(8, &[(3, "bad", "wrong")]);
    app.run("bump lib").exits(0);
    assert_eq!(
        app.run("gate bisect --repeat 2 --json").exits(0).json()["first_bad"]["id"],
        commits[3]
    );
}

/// A cell that fails at seeded random: `before` times in 100, and `after` times from commit 5 on.
fn racing(before: u32, after: u32) -> (TestRepo, Vec<String>) {
    let dice = "echo >> $HOME/tries; dice=$(wc -l < $HOME/tries | cksum | cut -d\" \" -f1)";
    let line = format!(
        "{dice}; rate={before}; test ! -e lib/bad || rate={after}; test $((dice % 100)) -ge $rate"
    );
    let (app, lib) =
        app_with(&format!("[gate.checks.race]\nkind = 'script'\nrun = ['sh', '-c', '{line}']\n"));
    let commits = lib.grow(6, &[(5, "bad", "wrong")]);
    app.run("bump lib").exits(0);
    (app, commits)
}

#[test]
fn a_race_is_found_with_no_flag_and_the_evidence_is_shown() {
    let (app, commits) = racing(0, 50);
    let run = app.run("gate bisect --confidence 99.9").exits(0).says("confidence: 99.9%");
    run.says(&format!("first bad commit: lib {}", commits[5])).says("candidates left");
}

#[test]
fn a_budget_that_runs_out_lists_the_likeliest_commits_and_bumps_nothing() {
    let (app, _) = racing(0, 100);
    let before = app.state();
    let run = app.run("gate bisect --budget 0s --bump").exits(2).says("the budget ran out");
    run.says("% lib ").never_says("To send upstream");
    assert_eq!(app.state(), before);
    app.run("gate bisect --confidence 100").exits(2).says("expected 50 to 99.9999");
}

#[test]
fn a_slowdown_is_judged_against_the_good_end() {
    let (app, lib) = app_with(
        "[gate.checks.speed]\nkind = 'bench'\ndevice = 'CPU'\nrun = ['cat', 'lib/bench.json']\n",
    );
    let bench = |speed: u32| {
        format!(
            r#"[{{"backends": "CPU", "gpu_info": "", "devices": "auto", "n_gpu_layers": 0, "n_prompt": 512, "n_gen": 0, "avg_ts": {speed}, "samples_ts": [{speed}, {speed}, {speed}]}}]"#
        )
    };
    lib.grow(1, &[(1, "bench.json", &bench(900))]);
    app.run("bump lib").exits(0);
    let commits = lib.grow(8, &[(2, "bench.json", &bench(880)), (6, "bench.json", &bench(240))]);
    app.run("bump lib").exits(0);
    app.run("gate bisect --base HEAD~1")
        .exits(0)
        .says(&format!("first bad commit: lib {}", commits[6]))
        .says("pp512");
}

#[test]
fn bisection_looks_inside_a_merge() {
    let (app, lib) = app_with(GATE);
    let start = lib.head();
    let commits = lib.grow(8, &[(6, "bad", "wrong")]);
    lib.git(&format!("reset --hard --quiet {start}"));
    let patch = lib.change("our patch");
    lib.git(&format!("merge --quiet --no-edit {}", commits[8]));
    app.run("bump lib").exits(0);
    app.run("gate bisect --bump").exits(0).says(&format!("first bad commit: lib {}", commits[6]));
    assert_eq!(app.pin("lib"), patch);
}

#[test]
fn an_incomplete_good_end_is_not_nothing_to_find() {
    let (app, lib) = app_with(GATE);
    lib.grow(1, &[(1, "needs-gpu", "x")]);
    app.run("bump lib").exits(0);
    lib.grow(4, &[(3, "bad", "wrong")]);
    app.run("bump lib").exits(0);
    app.write("../unplugged", "");
    app.run("gate bisect --base HEAD~1").exits(2).says("public/answer is incomplete");
}

#[test]
fn a_failure_that_was_the_machines_can_be_forgotten() {
    let (app, lib) =
        app_with(&GATE.replace("! grep -hs . */bad", "! cat */bad $HOME/overheated | grep ."));
    let commits = lib.grow(4, &[(3, "bad", "wrong")]);
    app.run("bump lib").exits(0);
    app.write("../overheated", "too hot");
    app.run("gate bisect --only answer").exits(2).says("fail at the base's pins too");
    app.write("../overheated", "");
    app.run("gate bisect --only answer --rerun").exits(0).says(&commits[3]);
}

#[test]
fn what_a_trial_or_a_kill_leaves_in_its_work_tree_stops_no_other() {
    let (app, lib) = app_with(&GATE.replace("test ! -e $HOME/unplugged", "touch lib/litter; true"));
    let commits = lib.grow(8, &[(3, "bad", "wrong")]);
    app.run("bump lib").exits(0);
    app.run("gate bisect --only answer").exits(0).says(&commits[3]);
    let tree = app.sandbox.path("cache/trees").read_dir().unwrap().next().unwrap().unwrap();
    let checkout = app.beside(&format!("{}/source/lib", tree.path().display()));
    for damage in [
        "echo edit >count; cd ../.git/modules/lib; touch index.lock HEAD.lock",
        "rm ../.git/modules/lib/HEAD",
    ] {
        checkout.shell(damage).exits(0);
        app.run("gate bisect --only answer --rerun").exits(0).says(&commits[3]);
    }
}

#[test]
fn an_innocent_pin_keeps_its_move_whichever_comes_first() {
    for culprit in [0, 1] {
        let (app, lib) = app_with(GATE);
        let other = app.sandbox.remote("other");
        other.change("start");
        app.add_submodule("other", &other);
        app.commit("Add another");
        let marks = |at| [(if at == culprit { 3 } else { 0 }, "bad", "wrong")];
        let commits = [lib.grow(4, &marks(0)), other.grow(4, &marks(1))];
        app.run("bump --all").exits(0);
        app.run("gate bisect --base HEAD~2 --only answer --bump").exits(0);
        for (at, path) in ["lib", "other"].into_iter().enumerate() {
            assert_eq!(app.pin(path), commits[at][if at == culprit { 2 } else { 4 }]);
        }
    }
}
