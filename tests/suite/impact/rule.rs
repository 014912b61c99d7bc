//! What `bump`, `check` and `review` make of the findings.

use super::Dependent;
use super::code::{HEADER, MAIN};

fn broken(policy: &str) -> Dependent {
    let it = Dependent::new(
        &[(HEADER, "int lib_open(int a);\n")],
        &[("main.c", MAIN), ("pins.toml", policy)],
    );
    it.upstream("Add a mode", &[(HEADER, "int lib_open(int a, int mode);\n")]);
    it
}

#[test]
fn a_bump_commits_and_check_fails_until_our_files_follow() {
    let it = broken("");
    it.app.run("bump lib").exits(0).says("committed").says("lib_open takes");
    it.app.run("check").exits(1).rule("impact", "fail").says("main.c:3");
    let review = it.app.run("review").exits(1).stdout;
    assert!(review.lines().take(12).any(|line| line.contains("main.c:3")), "{review}");
    it.app.replace("main.c", "(1)", "(1, 0)");
    it.app.commit("Follow");
    it.app.run("check").exits(0).never_says("impact");
}

#[test]
fn a_look_is_not_verified_until_its_line_is_revised() {
    let it = broken("");
    it.upstream("Take a struct", &[(HEADER, "struct size; int lib_open(struct size a);\n")]);
    it.app.run("bump lib").exits(0);
    let not_verified = || it.app.run("check --json").exits(0).json()["not_verified"].to_string();
    assert!(not_verified().contains("lib_open takes size now"));
    it.app.replace("main.c", "(1)", "(size_of(1))");
    it.app.commit("Follow");
    assert!(!not_verified().contains("lib_open"));
}

#[test]
fn a_changes_own_ignore_counts_only_as_a_change_of_policy() {
    let it = broken("");
    it.app.run("bump lib").exits(0);
    it.app.write("pins.toml", "[pins.lib]\nimpact = { ignore = ['lib_op*'] }\n");
    it.app.commit("Ignore it");
    it.app.run("check").exits(1).rule("impact", "fail");
    it.app.run("check --allow-policy-change").exits(0);
}

#[test]
fn a_passing_gate_clears_only_what_a_compiler_would_have_caught() {
    let it = broken(
        "[gate.builds.b]\nsteps = [['true']]\n[gate.checks.t]\nkind = 'script'\nrun = ['true']\n",
    );
    it.app.run("bump lib").exits(0);
    it.app.run("check").exits(1).rule("impact", "fail");
    it.app.run("gate run").exits(0);
    it.app.run("check").exits(0);
    it.app.write(
        "b.py",
        "import ctypes\nlib = ctypes.CDLL('l')\nlib.lib_open.argtypes = [ctypes.c_int]\n",
    );
    it.app.commit("Bind it");
    it.app.run("gate run").exits(0);
    it.app.run("check").exits(1).rule("impact", "fail").says("b.py:3").never_says("main.c");
}

#[test]
fn a_private_pin_gives_counts_only() {
    let it = broken("[pins.lib]\nprivate = true\n");
    for command in ["impact lib", "impact lib --json", "bump lib --json", "check", "review --json"]
    {
        it.app.run(command).says("break").never_says("lib_open").never_says("Add a mode");
    }
    it.app.run("check").exits(1).says("lib breaks 1 thing");
    assert!(!it.app.git("log -1").contains("lib_open"));
}
