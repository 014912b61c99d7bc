//! A registry claims no more than the pins give, with or without a policy.

use crate::support::World;

#[test]
fn a_row_that_the_converter_can_no_longer_reach_is_a_loss_to_announce() {
    let world = World::new();
    let engine = &world.engine;
    world.llama.shell("sed -i /Mistral/d conversion/__init__.py").exits(0);
    world.llama.commit("Drop Mistral from the map");
    world.name_pair();
    let words = "the row MistralForCausalLM, which the converter can no longer reach";
    engine.run_in_vain("bump hrx", 1).says(words);
    engine.run("bump hrx --to main").exits(0).says(words);
    engine.run("check --base HEAD~").exits(1).rule("registry", "fail").says(words);
    engine.git("commit --quiet --amend --no-edit --trailer 'Registry-Removes: MistralForCausalLM'");
    engine.run("check --base HEAD~ --no-require-gate").exits(0);

    world.llama.change("More");
    world.name_pair();
    engine.run("bump hrx").exits(0);
    engine.run("check --base HEAD~ --no-require-gate").exits(0);
}

fn without_policy() -> World {
    let world = World::new();
    world.engine.git("rm --quiet pins.toml");
    world.engine.run("registry build").exits(0);
    world.engine.commit("Drop the policy");
    world.move_upstream();
    world
}

#[test]
fn without_a_policy_a_bump_rebuilds_the_registry_and_check_fails_a_stale_one() {
    let world = without_policy();
    let engine = &world.engine;
    engine.link(World::LLAMA, &world.llama.head());
    engine.run("check").exits(1).rule("registry", "fail");
    engine.git("reset --quiet");
    engine.run("bump third_party/llama.cpp").exits(0).never_says("warning");
    engine.run("registry build --check").exits(0);
    engine.run("check --base HEAD~ --no-require-gate").exits(0).rule("registry", "pass");
}

#[test]
fn another_generators_registry_is_neither_overwritten_nor_left_stale() {
    let world = without_policy();
    let engine = &world.engine;
    engine.replace(World::REGISTRY, "llama.cpp (hrx)", "llama.cpp (ours)");
    engine.commit("Use our own generator");
    engine.run("bump third_party/hrx-system").exits(0);
    engine.run_in_vain("bump third_party/llama.cpp", 1).says("records the old commit");
    engine.link(World::LLAMA, &world.llama.head());
    engine.run("check").exits(1).rule("registry", "fail");
}
