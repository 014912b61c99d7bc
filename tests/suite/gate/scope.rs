//! Which changes need a receipt, which keep one, and which checks they need.

use super::{Rig, script};

#[test]
fn a_listed_path_needs_a_receipt_and_an_ignored_one_keeps_it() {
    let rig = Rig::on_a_branch(&format!(
        "paths = ['cmake/']\nignore = ['*.md']\n{}",
        script("one", "true")
    ));
    let commit = |path: &str| {
        rig.app.append(path, "more\n");
        rig.app.commit("Change it");
        rig.run("check --require-gate")
    };
    commit("main.c").exits(0);
    commit("cmake/tools.cmake").exits(2).says("cmake/tools.cmake");
    rig.run("gate run").exits(0);
    commit("docs/guide.md").exits(0).rule("gate", "pass");
    rig.app.git("switch --quiet main");
    rig.app.write("cmake/other.cmake", "");
    rig.app.commit("Change the toolchain meanwhile");
    rig.app.git("switch --quiet bump");
    rig.run("check --require-gate").exits(2).says("merge the base");
    rig.app.git("merge --quiet --no-edit main");
    rig.run("gate run").exits(0);
    commit("main.c").exits(2);
}

#[test]
fn a_bump_runs_and_needs_only_the_checks_for_its_pin() {
    let mark = |name: &str| script(name, &format!("echo {name} >> ~/ran"));
    let rig = Rig::new(&format!("{}pins = ['lib']\n{}", mark("gpu"), mark("any")));
    let words = rig.sandbox.remote("words");
    words.change("Start");
    rig.app.add_submodule("words", &words);
    rig.app.replace(
        "pins.toml",
        "[gate]\npins = ['lib']",
        "[pins.words]\n[gate]\npins = ['lib', 'words']",
    );
    rig.app.commit("Add words");
    rig.app.git("switch --quiet --create bump");
    words.change("More");
    rig.run("bump words").exits(0);
    rig.run("gate run").exits(0);
    assert_eq!(rig.ran(), "any");
    rig.run("check --require-gate").exits(0).rule("gate", "pass");

    rig.bump_to("better");
    rig.run("check --require-gate").exits(2);
    rig.run("gate run").exits(0);
    assert_eq!(rig.ran(), "gpu any");
}

#[test]
fn a_private_build_names_failing_cases_only_of_the_checks_that_opt_in() {
    let failing = |name: &str| script(name, &format!("echo FAIL case-of-{name}; exit 1"));
    let rig = Rig::new(&format!(
        "[gate.builds.secret]\nsteps = [['test', '-d', '{{private}}']]\npublic_cases = ['open']\n{}{}",
        failing("open"),
        failing("closed")
    ));
    rig.sandbox.repo("kernels").change("Start");
    rig.run("gate run --private ../kernels").exits(1).never_says("case-of-closed");
    rig.run("gate report --format receipt").says("case-of-open").never_says("case-of-closed");
}
