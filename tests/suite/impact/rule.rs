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
        "[gate.builds.b]\nsteps = [['true', 'main.c']]\n[gate.checks.t]\nkind = 'script'\nrun = ['true']\n",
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

#[test]
fn a_passing_gate_clears_nothing_in_a_file_that_no_build_names() {
    let it = broken(
        "[gate.builds.b]\nsteps = [['true', 'other.c']]\n[gate.checks.t]\nkind = 'script'\nrun = ['true']\n",
    );
    it.app.run("bump lib").exits(0);
    it.app.run("gate run").exits(0);
    it.app.run("check").exits(1).rule("impact", "fail").says("main.c:3");
}

#[test]
fn a_use_that_the_base_has_gained_since_is_judged() {
    let it = Dependent::new(&[(HEADER, "int lib_open(int a);\n")], &[]);
    it.upstream("Rename it", &[(HEADER, "int lib_start(int a);\n")]);
    it.app.run("bump lib").exits(0);
    it.app.git("switch --quiet main");
    it.ours(&[("main.c", MAIN)]);
    it.app.run("check --base main --head topic").exits(1).rule("impact", "fail");
}

#[test]
fn many_findings_keep_their_commits_and_hide_no_other_kind() {
    let each = |text: &str| String::from_iter((0..30).map(|at| text.replace('N', &at.to_string())));
    let user = format!("#include <lib/api.h>\n{}", each("int aN = lib_fN(1);\n"));
    let theirs = [(HEADER, &*each("int lib_fN(int);\n")), ("LICENSE", "Free")];
    let it = Dependent::new(&theirs, &[("main.cpp", &user)]);
    it.lib.change("Safe");
    let cause = it.upstream("Drop all", &[(HEADER, "int lib_new(void);"), ("LICENSE", "Ask")]);
    let json = it.app.run("impact lib --json").says("--to").json();
    let commits =
        Vec::from_iter(json["findings"].as_array().unwrap().iter().map(|it| &it["commit"]));
    assert_eq!(commits, [&*cause; 31]);
    it.app.run("bump lib").exits(0).says("LICENSE has changed");
    it.app.run("review").exits(1).says("LICENSE has changed").says("21 more things");
}

#[test]
fn a_name_is_ignored_with_its_namespace_too() {
    let ours = [
        ("main.cpp", "#include <lib/api.h>\nint a = lib::do_run(1);\n"),
        ("pins.toml", "[pins.lib]\nimpact = { ignore = ['lib::do_run'] }\n"),
    ];
    let it = Dependent::new(&[(HEADER, "namespace lib { int do_run(int); }")], &ours);
    it.upstream("Drop it", &[(HEADER, "namespace lib { int do_more(int); }")]);
    assert_eq!(it.findings(), [""; 0]);
    it.ours(&[("pins.toml", "")]);
    assert_eq!(it.findings().len(), 1);
}
