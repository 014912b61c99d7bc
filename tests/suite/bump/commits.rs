//! What a bump's commit says, and the commits that it won't make.

use crate::support::{Forked, Single, World};

const HABITS: &str = "\n[commit]\nprefix = 'chore(deps): '\nsign_off = true\n";
const SIGNED: &str = "Signed-off-by: Tester <tester@example.test>";

#[test]
fn a_commit_has_the_prefix_and_one_paragraph_of_trailers() {
    let world = World::new();
    let engine = &world.engine;
    engine.append("pins.toml", HABITS);
    engine.commit("Set the habits");
    world.llama.replace("conversion/llama.py", ", \"MistralForCausalLM\"", "");
    world.llama.commit("Drop Mistral");
    world.name_pair();
    engine.run("bump hrx").exits(0);
    assert!(engine.git("log -1 --format=%s").starts_with("chore(deps): Bump hrx"));
    assert_eq!(
        engine.git("log -1 --format=%(trailers)"),
        format!("Registry-Removes: MistralForCausalLM\n{SIGNED}")
    );
}

#[test]
fn a_forks_merge_is_signed_off_and_keeps_its_subject() {
    let forked = Forked::new(HABITS);
    forked.fork.change("patch");
    forked.upstream.change("More");
    forked.sync().exits(0);
    assert!(forked.fork.git("log -1 --format=%s").starts_with("Merge upstream"));
    assert_eq!(forked.fork.git("log -1 --format=%(trailers)"), SIGNED);
}

#[test]
fn a_nested_commit_that_is_gone_refuses_even_a_named_target() {
    let Single { sandbox, app, lib } = Single::new();
    let inner = sandbox.remote("org/inner");
    inner.change("first");
    lib.add_submodule("inner", &inner);
    lib.link("inner", &"1".repeat(40));
    lib.commit("Pin what was never pushed");
    for command in ["bump lib", "bump lib --to main"] {
        app.run_in_vain(command, 1).says("its submodule inner: commit 111111111111 is gone");
    }
    lib.link("inner", &inner.head());
    lib.commit("Pin what is there");
    std::fs::rename(&inner.folder, sandbox.path("down")).unwrap();
    app.run_in_vain("bump lib", 2).says("its submodule inner: cannot fetch");
}

#[test]
fn a_fork_is_not_synced_to_a_nested_commit_that_is_gone() {
    let forked = Forked::new("");
    let inner = forked.sandbox.remote("org/inner");
    inner.change("first");
    forked.upstream.add_submodule("inner", &inner);
    forked.upstream.link("inner", &"1".repeat(40));
    forked.upstream.commit("Pin what was never pushed");
    let before = forked.fork.refs();
    forked.sync().exits(1).says("is gone");
    forked.app.run_in_vain("bump lib", 1).says("is gone");
    assert_eq!(forked.fork.refs(), before);
}

#[test]
fn a_pair_that_names_a_commit_off_its_branch_waits_for_an_exception() {
    let world = World::new();
    world.hrx_system.git("switch --quiet --create side");
    let side = world.hrx_system.change("aside");
    world.name_pair();
    let engine = &world.engine;
    engine.run_in_vain("bump hrx", 1).says("`off_branch`").never_says("onebit-pins bump hrx,");
    let exception =
        format!("[pins.hrx-system]\noff_branch = [{{ commit = '{side}', why = 'ok' }}]");
    engine.replace("pins.toml", "[pins.hrx-system]", &exception);
    engine.commit("Allow it");
    engine.run("bump hrx").exits(0);
    engine.run("check --base HEAD~ --no-require-gate").exits(0);
}

#[test]
fn a_pair_that_would_not_compile_is_not_told_to_bump_the_pair() {
    let world = World::new();
    world.hrx_system.lay("updates/hrx-system-1");
    world.hrx_system.commit("Rename the builder's free");
    world.name_pair();
    world.engine.run_in_vain("bump hrx", 1).says("hint: hold hrx-system").never_says("bump hrx");
}
