//! What a search lists when it ends with two pins still under suspicion.

use serde_json::Value;

use super::{GATE, app_with};
use crate::support::TestRepo;

const BISECT: &str = "gate bisect --base HEAD~2 --only answer";

/// `lib` and `other` are each bumped in a commit of their own. Returns the commits of `lib`.
fn two_pins_with_a_fault_in_lib(policy: &str) -> (TestRepo, Vec<String>) {
    let (app, lib) = app_with(policy);
    let other = app.sandbox.remote("other");
    other.change("start");
    app.add_submodule("other", &other);
    app.commit("Add another");
    let commits = lib.grow(8, &[(3, "bad", "wrong")]);
    other.grow(6, &[(1, "moved", "yes")]);
    app.run("bump --all").exits(0);
    (app, commits)
}

fn gate_that_first_runs(script: &str) -> String {
    GATE.replace("! grep -hs", &format!("{script}; ! grep -hs"))
}

fn chances(found: &Value) -> [f64; 2] {
    ["lib", "other"].map(|pin| found["likeliest_pins"][pin].as_f64().unwrap())
}

#[test]
fn a_budget_that_ends_between_two_pins_lists_both_and_the_search_resumes() {
    let (app, commits) = two_pins_with_a_fault_in_lib(GATE);
    let before = app.state();
    let found = app.run(&format!("{BISECT} --budget 0s --bump --json")).exits(2).json();
    assert_eq!(found["undecided"], "out-of-budget");
    assert!(found["first_bad"].is_null() && found["upstream_report"].is_null(), "{found:#}");
    assert_eq!(found["moved_with"], serde_json::json!(["other"]));
    let [lib, other] = chances(&found);
    assert!((lib / other - 8.0 / 6.0).abs() < 1e-6 && lib + other < 1.0, "{found:#}");
    assert_eq!(app.state(), before);

    app.run(&format!("{BISECT} --budget 0s")).exits(2).says("% lib, all").says("% other, all");
    app.run(BISECT).exits(0).says(&format!("first bad commit: lib {}", commits[3]));
}

#[test]
fn the_trials_of_an_unfinished_step_count_for_the_likeliest_commits() {
    // After one run with only `lib` moved, the machine is gone.
    let script = "test ! -e lib/bad -o -e other/moved || mkdir $HOME/tried || exit 77";
    let (app, _) = two_pins_with_a_fault_in_lib(&gate_that_first_runs(script));
    app.run(BISECT).exits(2).says("is incomplete");
    let found = app.run(&format!("{BISECT} --budget 0s --json")).exits(2).json();
    let [lib, other] = chances(&found);
    assert!(lib > 5.0 * other, "{found:#}");
    assert!(found["likeliest"].as_array().unwrap().iter().all(|it| it["pin"] == "lib"));
}

#[test]
fn a_cell_that_is_flaky_everywhere_leaves_neither_of_two_pins_likely() {
    let script = "echo >> $HOME/runs; exit $(($(wc -l < $HOME/runs) % 3 == 0))";
    let (app, _) = two_pins_with_a_fault_in_lib(&gate_that_first_runs(script));
    let found = app.run(&format!("{BISECT} --json")).exits(2).json();
    assert_eq!(found["undecided"], "no-culprit");
    assert!(chances(&found).iter().sum::<f64>() < 0.02, "{found:#}");
}

#[test]
fn a_pin_that_moves_backwards_does_not_hide_the_likeliest_commits() {
    let (app, lib) = app_with(GATE);
    let other = app.sandbox.remote("other");
    let older = other.change("start");
    other.change("more");
    app.add_submodule("other", &other);
    app.commit("Add another");
    lib.grow(4, &[(3, "bad", "wrong")]);
    app.run("bump lib").exits(0);
    app.link("other", &older);
    app.commit("Go back");
    app.run(&format!("{BISECT} --budget 0s")).exits(2).says("the budget ran out").says("% lib ");
}
