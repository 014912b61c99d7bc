//! What a bisection keeps out of the report that is sent upstream.

use super::{GATE, app_with};

#[test]
fn nothing_of_a_private_build_is_in_the_report() {
    let (app, lib) =
        app_with(&GATE.replace("[gate.builds.public]", "[gate.builds.secret]\nprivate = true"));
    lib.grow(4, &[(3, "bad", "MARKER")]);
    app.run("bump lib").exits(0);
    app.run("gate bisect -v").exits(0).says("a build with private code").never_says("MARKER");
    app.run("gate bisect --json").exits(0).never_says("MARKER");
}

#[test]
fn a_build_that_can_read_a_private_submodule_is_private() {
    let (app, lib) = app_with(&GATE.replace("[pins.lib]", "[pins.lib]\nprivate = true"));
    let commits = lib.grow(4, &[(3, "bad", "MARKER")]);
    app.run("bump lib").exits(0);
    app.run("gate run --json").exits(1).never_says("MARKER");
    let run = app.run("gate bisect --json -v").exits(0).never_says("MARKER").never_says("step 3");
    assert_eq!(run.json()["first_bad"]["id"], commits[3]);
    assert!(run.json()["upstream_report"].is_null());
}

#[test]
fn the_report_leaves_out_this_machines_folders() {
    let (app, lib) =
        app_with(&GATE.replace("! grep -hs", "echo {models} {source} $HOME/x; ! grep -hs"));
    lib.grow(4, &[(3, "bad", "wrong")]);
    app.run("bump lib").exits(0);
    let models = tempfile::tempdir().unwrap();
    let found = app
        .run(&format!("gate bisect --models {}/ --json", models.path().display()))
        .exits(0)
        .json();
    let report = found["upstream_report"].as_str().unwrap();
    assert!(
        report.contains("    …/ … …/x\n") && report.contains("echo models . $HOME"),
        "{report}"
    );
}

#[test]
fn a_private_file_pin_is_searched_in_a_checkout_of_its_own() {
    let (app, _) = app_with("");
    let kernels = app.sandbox.remote("kernels");
    app.write("kernels.pin", kernels.change("start"));
    let pin = format!("url = '{}'\nfile = {{ path = 'kernels.pin' }}\nprivate = true", kernels.url);
    let gate = "[gate]\npins = ['kernels']\n[gate.builds.all]\nsteps = [['test', '-d', '{private}']]\n\
        [gate.checks.answer]\nkind = 'script'\nrun = ['test', '!', '-e', '{private}/bad']";
    app.write("pins.toml", format!("[pins.kernels]\n{pin}\n{gate}\n"));
    app.commit("Pin the kernels");
    let commits = kernels.grow(4, &[(3, "bad", "wrong")]);
    app.run("bump kernels").exits(0);
    app.run("gate bisect --base HEAD~1 --private ../remotes/kernels.git")
        .exits(0)
        .says(&commits[3]);
}

#[test]
fn a_private_pin_that_must_move_with_the_culprit_is_not_named_upstream() {
    let policy = GATE
        .replace("! grep -s . lib/broken", "test $(ls lib/count hidden/count | wc -l) != 1")
        .replace("[gate]", "[pins.hidden]\nprivate = true\n[gate]");
    let (app, lib) = app_with("");
    let hidden = app.sandbox.remote("hidden");
    hidden.change("start");
    app.add_submodule("hidden", &hidden);
    app.write("pins.toml", policy);
    app.commit("Add a private pin");
    lib.grow(1, &[(1, "bad", "wrong")]);
    hidden.grow(1, &[]);
    app.run("bump --all").exits(0);
    let found = app.run("gate bisect --base HEAD~2 --only answer --json").exits(2).json();
    let report = found["upstream_report"].as_str().unwrap();
    assert!(report.contains("a private pin") && !report.contains("hidden"), "{report}");
}
