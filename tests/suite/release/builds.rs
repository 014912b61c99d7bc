//! With a gate: the receipt that must cover the commit, and the build that is packaged.

use crate::support::{MARKER, Releasable, trials};

/// No two builds give the same program. Each check notes the program that it has passed.
const POLICY: &str = r#"
package = [{ run = ["./pack.sh", "{build}", "{out}"] }]

[gate]
ignore = ["LICENSE", "pack.sh"]

[gate.builds.cpu]
steps = [["sh", "-c", "echo >> $HOME/builds; wc -l < $HOME/builds > $0/program", "{build}"]]

[gate.checks.smoke]
kind = "script"
run = ["./check.sh", "{build}", "{part}"]
matrix = { part = ["a", "b"] }
"#;

const CHECK: &str = r#"#!/bin/sh
test ! -e "$HOME/broken" || exit 1
echo "$2 $(cat "$1/program")" >> "$HOME/passed"
touch "$1/left-by-a-check"
test ! -e "$HOME/checks-edit" || echo edited >> "$1/program"
"#;

const PACK: &str = r#"#!/bin/sh
set -e
test ! -e "$1/left-by-a-check"
cp "$1/program" LICENSE "$2"
test ! -e "$HOME/packer-edits" || echo stripped >> "$1/program"
"#;

pub fn gated() -> Releasable {
    let it = Releasable::new(POLICY);
    it.app.write("check.sh", CHECK);
    it.app.write("pack.sh", PACK);
    it.app.write("LICENSE", "terms");
    it.push("Add the gate's scripts");
    it
}

fn builds(it: &Releasable) -> usize {
    it.app.read("../builds").lines().count()
}

#[track_caller]
fn assert_was_tested(it: &Releasable, package: &str) {
    let program = it.app.read(package);
    let passed = it.app.read("../passed");
    assert_eq!(program.lines().count(), 1, "{program}");
    for part in ["a", "b"] {
        assert!(passed.contains(&format!("{part} {program}")), "{program} is not in:\n{passed}");
    }
}

#[test]
fn a_passing_receipt_must_cover_the_commit_with_every_cell() {
    let it = gated();
    it.refuses("", 2).says("no receipt covers");
    it.app.run("gate run --only smoke/a").exits(0);
    it.refuses("", 2).says("1 not run");
    it.app.write("start.txt", "edited");
    it.app.run("gate run").exits(0);
    it.refuses("", 2).says("has not passed");
    it.app.git("restore .");
    it.app.run("gate run").exits(0);

    it.sandbox.set_env("CI", "true");
    it.refuses("", 2).says("gate report --publish");
    it.sandbox.set_env("CI", "");
    it.app.write("../broken", "");
    it.app.run("gate run --rerun").exits(1);
    it.refuses("", 1).says("the gate failed");
}

#[test]
fn the_tested_build_is_packaged_as_it_is_with_the_files_that_the_gate_ignores() {
    let it = gated();
    it.app.run("gate run").exits(0);
    it.app.write("LICENSE", "edited");
    it.app.replace("pins.toml", "\"a\", ", "");
    it.app.run("release --out ../dist").exits(0).says("as it was tested");
    assert_eq!((builds(&it), it.app.read("../passed").lines().count()), (1, 2));
    assert_was_tested(&it, "../dist/program");
    assert_eq!(it.app.read("../dist/LICENSE"), "terms");
    it.app.run("release verify ../dist").exits(0).says("2 cells passed");
}

#[test]
fn a_build_that_has_to_be_tested_again_must_pass_again() {
    let it = gated();
    it.app.run("gate run").exits(0);
    it.app.write(".git/onebit-pins/gate/build/cpu/program", "planted\n");
    it.app.write("../broken", "");
    it.refuses("", 1).says("cpu/smoke/a: it fails now");
}

#[test]
fn a_later_command_gets_what_an_earlier_one_added_but_not_what_it_edited() {
    let it = gated();
    let first = "{ run = ['sh', '-c', 'cd $0; echo a > staged; rm program', '{build}'] }";
    let second = "{ run = ['cp', '{build}/staged', '{out}'] }";
    it.app.replace("pins.toml", "package = [", &format!("package = [{first}, {second}, "));
    it.push("Add commands");
    it.app.run("gate run").exits(0);
    it.app.run("release --out ../dist").exits(0);
    assert_was_tested(&it, "../dist/program");
    assert_eq!((builds(&it), &*it.app.read("../dist/staged")), (1, "a\n"));
}

#[test]
fn beside_a_private_build_the_public_one_is_packaged_unless_the_other_is_named() {
    let it = gated();
    let kernels = it.sandbox.remote("org/kernels");
    kernels.write("kernel.c", format!("int {MARKER}(int lanes) {{ return lanes * 64; }}\n"));
    it.app.write("kernels.txt", kernels.commit("Add a kernel"));
    let private = format!(
        "[pins.kernels]\nurl = '{}'\nfile = {{ path = 'kernels.txt' }}\nprivate = true\n\
         [gate.builds.fast]\nsteps = [['cp', '{{private}}/kernel.c', '{{build}}/program']]\n",
        kernels.url
    );
    it.app.append("pins.toml", &private);
    it.push("Add a private build");
    it.app.run("gate run").exits(0);
    it.app.run("release --out ../dist --dry-run").exits(0).says("build cpu, as it was tested");
    assert_was_tested(&it, "../dist/program");

    it.app.replace("pins.toml", "\"{out}\"] }", "\"{out}\"], build = \"fast\" }");
    it.push("Package it");
    it.app.run("gate run").exits(0);
    it.refuses("", 1).says("private pin kernels").never_says(MARKER);
}

#[test]
fn an_older_commit_is_built_and_tested_under_its_own_policy() {
    let it = gated();
    it.app.run("gate run").exits(0);
    it.app.replace("pins.toml", "wc -l <", "echo newer $0 <");
    it.push("Change the build");
    it.app.run("gate run").exits(0);
    it.app.run("release --out ../dist --rev HEAD~").exits(0).says("built and tested again");
    assert_was_tested(&it, "../dist/program");
    assert_eq!(it.app.read("../dist/program").trim(), "3");
}

#[test]
fn untracked_files_never_get_into_a_build_that_is_packaged() {
    let it = gated();
    it.app.replace("pins.toml", "[gate]\n", "[gate]\nisolated = false\n");
    it.app.append("pack.sh", "test ! -e local.h\n");
    it.push("Copy untracked files");
    it.app.write("local.h", "mine");
    it.app.run("gate run").exits(0);
    it.app.run("release --out ../dist --dry-run").exits(0).says("built and tested again");

    it.app.replace("pins.toml", "isolated = false", "untracked = ['*.h']");
    it.app.git("commit --quiet --all --message 'Name them'");
    it.app.git("push --quiet origin main");
    it.app.run("gate run").exits(0);
    it.refuses("", 1).says("copies local.h into the build");
}

#[test]
fn whatever_went_before_every_cell_has_passed_on_the_packaged_bytes() {
    for mut trial in trials(2, 12) {
        let it = gated();
        it.app.run("gate run").exits(0);
        for round in 0..4 {
            let event = trial.choose(&[
                "true",
                "touch ../checks-edit",
                "rm -f ../checks-edit",
                "touch ../packer-edits",
                "echo planted > .git/onebit-pins/gate/build/cpu/program",
                "rm -rf .git/onebit-pins/gate/build",
                "onebit-pins gate run --rebuild --only smoke/a",
                "onebit-pins gate run --incremental || true",
                "echo x > start.txt; onebit-pins gate run; git restore start.txt",
            ]);
            trial.log(event);
            crate::manual::follow(&it.app, event);
            it.app.run("release --out ../dist --dry-run").exits(0);
            assert_was_tested(&it, "../dist/program");
            if round == 3 {
                it.app.run("gate run --rerun").exits(0);
                assert!(!it.app.read("../passed").contains("stripped"));
            }
        }
    }
}
