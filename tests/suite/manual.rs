//! The manual's walk-throughs, run as they are written.

use crate::support::{Single, TestRepo, World, without_ids};

/// The code block that holds `words`.
pub fn block(page: &str, words: &str) -> String {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(page);
    let text = std::fs::read_to_string(path).unwrap();
    let found = text.split("```").skip(1).step_by(2).find(|block| block.contains(words));
    found.unwrap().split_once('\n').unwrap().1.to_owned()
}

/// All that a page has the reader type.
pub fn commands_of(page: &str) -> String {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(page);
    let page = std::fs::read_to_string(path).unwrap();
    let mut script = String::new();
    for (language, text) in
        page.split("```").skip(1).step_by(2).filter_map(|it| it.split_once('\n'))
    {
        let typed = text
            .lines()
            .filter_map(|line| if language == "sh" { Some(line) } else { line.strip_prefix("$ ") });
        script.extend(typed.map(|line| format!("{line}\n")));
    }
    script
}

/// Runs a script that must not fail, with both programs installed.
#[track_caller]
pub fn follow(repo: &TestRepo, script: &str) -> crate::support::Run {
    let programs = std::path::Path::new(env!("CARGO_BIN_EXE_onebit-pins")).parent().unwrap();
    repo.shell(&format!("set -e; PATH='{}':$PATH\n{script}", programs.display())).exits(0)
}

#[test]
fn a_first_bump() {
    let Single { app, lib, sandbox } = Single::new();
    app.add_submodule("third_party/zlib", &lib);
    app.commit("Add zlib");
    let tip = lib.change("second");
    follow(&app, &block("docs/guides/start.md", "git switch")).says("## READY");
    assert_eq!(app.pin("third_party/zlib"), tip);

    follow(&app, &block("docs/guides/install.md", "completions"));
    assert!(sandbox.path(".local/share/man/man1/onebit-pins-bump.1").exists());
}

#[test]
fn a_bump_and_a_rollback_print_what_the_manual_shows() {
    let world = World::new();
    world.move_upstream();
    let shown = block("docs/guides/bump.md", "$ onebit-pins bump hrx");
    let (command, output) = shown.trim_start_matches("$ ").split_once('\n').unwrap();
    assert_eq!(without_ids(follow(&world.engine, command).stdout), without_ids(output));
    follow(&world.engine, &block("docs/reference/check.md", "onebit-pins unhold")).says("held at");

    let solo = crate::support::Solo::new();
    let printed = without_ids(solo.check_at(&solo.abc[0], "").exits(1).stdout);
    let shown = without_ids(block("docs/reference/check.md", "$ onebit-pins check"));
    let output = shown.split_once('\n').unwrap().1.trim_end_matches(['…', '\n']);
    assert!(printed.starts_with(output), "{printed}");
}

#[test]
fn the_gate_from_plan_to_page() {
    let World { sandbox, engine, .. } = World::new();
    sandbox.repo("models").lay("models");
    let private = sandbox.repo("gpu-kernels");
    private.lay("gpu-kernels");
    private.commit("Start");
    engine.git("update-ref refs/remotes/origin/main HEAD");
    follow(&engine, &block("docs/guides/gate.md", "gate plan --base")).says("covered:");
    assert!(engine.read("gate.html").contains("<title>Hardware gate: pass"));
}

#[test]
fn the_tutorial_sets_up_a_pair_a_fork_and_a_gate() {
    let script = commands_of("docs/guides/tutorial.md");
    let sandbox = crate::support::Sandbox::new();
    let app = sandbox.repo("home");
    follow(&app, &script).says("sdk: committed").says("the fork of codec merges");
    app.beside("home/practice/app").run("check --require-gate").exits(0).rule("gate", "pass");
}
