//! `check-pins` and `check-gaps` as plain git hooks, where only staged files count.

use crate::support::{Run, World};

const SIGNIFICANT: &str = "registry/significant.json";

fn commit_with_hook(world: &World, check: &str) -> Run {
    let script = format!("exec '{}' {check}", env!("CARGO_BIN_EXE_registry"));
    world.sandbox.shell_script("engine/.git/hooks/pre-commit", &script);
    let mut git = world.sandbox.command("git", &world.engine.folder);
    world.sandbox.finished(git.args(["commit", "--allow-empty", "-m", "Try"]).output().unwrap())
}

#[test]
fn a_rebuilt_registry_that_is_not_staged_warns_by_hand_and_stops_a_commit() {
    let world = World::new();
    let engine = &world.engine;
    world.move_upstream();
    engine.link(World::LLAMA, &world.llama.head());
    commit_with_hook(&world, "check-pins").exits(1).says("run `registry build`");
    engine.run("registry build").exits(0);
    let fix = "git add registry/architectures.json";
    engine.run("registry check-pins").exits(0).says(fix);
    commit_with_hook(&world, "check-pins").exits(1).says(fix);
    engine.git("add registry");
    commit_with_hook(&world, "check-pins").exits(0).never_says("git add");
}

#[test]
fn a_reason_that_is_not_staged_stops_a_commit() {
    let world = World::new();
    let review = |reason| {
        let text = format!(r#"{{"classes": {{"LlamaForCausalLM": {{"mapped_ok": {reason}}}}}}}"#);
        world.engine.write(SIGNIFICANT, text);
    };
    review("null");
    world.engine.git("add registry");
    review("\"it is llama\"");
    world.engine.run("registry check-gaps").exits(0).says("git add registry/significant.json");
    commit_with_hook(&world, "check-gaps").exits(1).says("git add registry/significant.json");
}

#[test]
fn an_unstaged_edit_does_not_stop_a_sound_commit() {
    let world = World::new();
    world.engine.replace(World::REGISTRY, &world.llama.head(), &"1".repeat(40));
    world.engine.run("registry check-pins").exits(1);
    commit_with_hook(&world, "check-pins").exits(0);
}

#[test]
fn a_checkouts_line_ends_are_no_unstaged_edit_of_the_registry() {
    let World { engine, .. } = World::new();
    engine.run("registry check-pins -v").exits(0).never_says("cat-file");
    engine.write(World::REGISTRY, engine.read(World::REGISTRY).replace('\n', "\r\n"));
    engine.run("registry check-pins -v").exits(0).never_says("git add");
}
