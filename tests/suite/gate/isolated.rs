//! A tree of the gate's own: it has the tracked content and the pins, and nothing else.

use super::{IS_GOOD, Rig, build, script};

fn isolated(gate: &str) -> Rig {
    Rig::on_a_branch(&format!("isolated = true\n{gate}"))
}

#[test]
fn an_isolated_gate_tests_the_pins_and_the_edits_and_leaves_the_users_checkouts_alone() {
    let rig =
        isolated(&script("a", &format!("{IS_GOOD} && grep -q edited README && ! test -e stray")));
    let checkout = rig.app.check_out("lib");
    checkout.write("answer", "my experiment\n");
    checkout.commit("Try something");
    rig.app.write("README", "edited");
    rig.app.write("stray", "");
    let before = (rig.app.state(), checkout.state());
    rig.run("gate run").exits(0).says("your checkout in lib differs from its pin");
    assert_eq!((rig.app.state(), checkout.state()), before);
    rig.run("gate status").exits(0).never_says("untracked");
}

#[test]
fn the_flag_isolates_a_gate_whose_policy_does_not() {
    let rig = Rig::new(&script("a", "test -e stray"));
    rig.app.write("stray", "");
    rig.run("gate run --isolated").exits(1);
    assert!(!rig.app.folder.join("lib/answer").exists());
}

#[test]
fn nothing_that_a_run_wrote_at_any_depth_is_there_for_the_next_build() {
    let litter = "gen lib/gen lib/inner/gen";
    let step = build(&format!("for f in {litter}; do ! test -e $f && touch $f || exit; done"));
    let second = step.replace("builds.main", "builds.second");
    let rig = isolated(&format!(
        "recursive = true\n{step}{second}{}",
        script("a", &format!("ls {litter}"))
    ));
    rig.lib.write(".gitignore", "gen\n");
    rig.nest();
    rig.run("gate run").exits(0);
    rig.run("gate run --rerun").exits(0);
}

#[test]
fn a_submodule_that_is_gone_or_no_longer_wanted_is_gone_from_the_tree() {
    let rig = isolated(&format!("recursive = true\n{}", script("a", "test -e lib/inner/word")));
    rig.nest();
    rig.run("gate run").exits(0);
    rig.app.replace("pins.toml", "recursive = true", "");
    rig.run("gate run").exits(1);
    rig.app.git("restore pins.toml");
    rig.run("gate run --rerun").exits(0);
    rig.lib.git("rm --quiet inner");
    rig.lib.commit("Drop inner");
    rig.run("bump lib").exits(0);
    rig.run("gate run").exits(1);
}

#[test]
fn a_build_can_ask_git_for_its_version_and_cannot_turn_the_gate_on_the_users_tree() {
    let rig = isolated(&script("a", "git describe --tags >> $HOME/ran; rm -rf .git lib/.git"));
    rig.sandbox.set_env("ONEBIT_PINS_GATE_DIR", "gate");
    rig.app.git("tag v1.0");
    rig.app.write("notes", "mine");
    rig.run("gate run").exits(0);
    rig.run("gate run --rerun").exits(0);
    assert_eq!((&*rig.ran(), &*rig.app.read("notes")), ("v1.0 v1.0", "mine"));
}

#[test]
fn a_folder_that_the_gate_did_not_make_is_not_taken_for_its_tree() {
    let rig = isolated(&script("a", "true"));
    rig.write("mine/source/notes", "mine");
    rig.sandbox.set_env("ONEBIT_PINS_GATE_DIR", "../mine");
    rig.run("gate run").exits(2).says("files that the gate didn't make");
    assert_eq!(rig.app.read("../mine/source/notes"), "mine");
}

#[test]
fn the_private_tree_is_copied_too() {
    let rig = isolated(
        &(build("cp {private}/lib/answer {build}; ! test -e {private}/stray")
            + &script("a", "true")),
    );
    let private = rig.sandbox.repo("private");
    private.add_submodule("lib", &rig.lib);
    private.commit("Start");
    private.write("stray", "");
    rig.run("gate run --private ../private").exits(0);
    assert!(!private.folder.join("lib/answer").exists());
}

#[test]
fn neither_the_folders_above_nor_gits_variables_lead_to_the_users_files() {
    let looks_up =
        "d=$PWD; while [ $d != / ]; do test ! -e $d/stray || exit 1; d=$(dirname $d); done";
    let rig = Rig::new(&format!(
        "isolated = true\n{}{}",
        script("above", looks_up),
        script("variables", "test -z \"$GIT_DIR\"")
    ));
    rig.app.write("stray", "");
    rig.sandbox.set_env("GIT_DIR", rig.app.folder.join(".git").to_str().unwrap());
    rig.run("gate run").exits(0);
}
