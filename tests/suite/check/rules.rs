//! `check`: the pair, symbols, registry and companions rules.

use crate::support::{Solo, World, without_ids};

const SIGNIFICANT: &str = "registry/significant.json";
const USER: &str = "ggml/src/ggml-hrx/loom-jit.c";
const HEADER: &str = "include/loomc/link_index.h";

/// Stages llama.cpp's HEAD, with the registry that it gives.
fn stage_llama(world: &World) {
    world.engine.link(World::LLAMA, &world.llama.head());
    world.engine.run("registry build");
    world.engine.git("add --all");
}

fn add_llama_keys(world: &World, keys: &str) {
    world.engine.replace("pins.toml", "[pins.llama]\n", &format!("[pins.llama]\n{keys}\n"));
    world.engine.commit("Set the policy");
}

#[test]
fn moving_one_member_of_a_pair_fails_and_names_the_undeclared_symbol() {
    let world = World::new();
    world.move_upstream();
    stage_llama(&world);
    insta::assert_snapshot!(without_ids(world.engine.run("check")));
    world.engine.run("check --allow-rollback").exits(1);
    world.engine.git("reset --quiet --hard");
    world.engine.run_in_vain("bump llama", 1).says("loomc_link_index_builder_release");
}

#[test]
fn a_pair_bump_changes_nothing_when_one_member_cannot_be_fetched() {
    let world = World::new();
    world.move_upstream();
    std::fs::remove_dir_all(&world.hrx_system.folder).unwrap();
    world.engine.run_in_vain("bump hrx", 2).says("cannot fetch");
}

#[test]
fn an_older_pair_counts_but_one_tried_on_a_topic_branch_does_not() {
    let world = World::new();
    world.llama.change("named");
    world.name_pair();
    stage_llama(&world);
    world.pair.git("switch --quiet --create trial");
    let tried = world.llama.change("tried");
    world.name_pair();
    world.pair.git("switch --quiet main");
    world.llama.change("newest");
    world.name_pair();
    world.engine.run("check --no-require-gate").exits(0).rule("pair", "pass");
    world.engine.link(World::LLAMA, &tried);
    world.engine.run("check").exits(1).rule("pair", "fail");
    std::fs::remove_dir_all(&world.pair.folder).unwrap();
    world.engine.run("check").rule("pair", "cannot-tell");
}

#[test]
fn a_fork_that_contains_the_pairs_commit_counts_and_a_newer_pair_is_pointed_out() {
    let world = World::new();
    world.llama.change("our patch");
    stage_llama(&world);
    world.engine.run("check").exits(1).rule("pair", "fail");
    world.engine.git("reset --quiet --hard");
    add_llama_keys(&world, "fork = { upstream = \"https://example.test/upstream.git\" }");
    stage_llama(&world);
    world
        .engine
        .run("check --no-require-gate")
        .exits(0)
        .says("a fork that contains the pair's commit")
        .never_says("newer pair");
    world.hrx_system.change("newer");
    world.name_pair();
    world.engine.run("check --no-require-gate").exits(0).says("from a newer pair");
}

#[test]
fn a_held_member_of_a_pair_and_a_recorded_exception_are_reported() {
    let world = World::new();
    world.engine.run("hold hrx-system --why miscompiles").exits(0);
    world.engine.commit("Hold hrx-system");
    world.llama.change("named");
    world.name_pair();
    stage_llama(&world);
    world
        .engine
        .run("check --no-require-gate")
        .exits(0)
        .says("hrx-system is held, so the pair is untested");

    world.engine.git("reset --quiet --hard HEAD~1");
    let fix = world.llama.change("fix");
    add_llama_keys(&world, &format!("off_pair = [{{ commit = \"{fix}\", why = \"urgent\" }}]"));
    stage_llama(&world);
    world.engine.run("check --no-require-gate").exits(0).says("by a recorded exception: urgent");
}

#[test]
fn the_other_member_of_a_pair_is_where_the_base_has_put_it_since() {
    let world = World::new();
    world.engine.git("branch topic");
    let first = world.llama.head();
    world.llama.change("named with the old hrx-system");
    world.name_pair();
    world.engine.run("bump hrx").exits(0);
    world.engine.git("switch --quiet topic");
    world.pair.link("llama.cpp", &first);
    world.pair.link("hrx-system", &world.hrx_system.change("named with the old llama"));
    world.pair.commit("Step aside");
    world.engine.link(World::HRX_SYSTEM, &world.hrx_system.head());
    world.engine.run("check --base HEAD --no-require-gate").exits(0);
    world.engine.run("check").exits(1).rule("pair", "fail");
}

#[test]
fn comments_strings_and_dead_code_neither_use_nor_declare_a_name() {
    let world = World::new();
    let inert =
        "// loomc_a\nchar *s = \"loomc_a\";\n#if 0\nint loomc_a();\n#define loomc_a 1\n#endif\n";
    let judge = || {
        world.llama.commit("Edit");
        world.engine.link(World::HRX_SYSTEM, &world.hrx_system.commit("Edit"));
        world.engine.link(World::LLAMA, &world.llama.head());
        world.engine.run("check")
    };
    world.llama.append(USER, inert);
    world.llama.append(USER, "#ifdef LOOMC_EXTRA\nint x = loomc_extra();\n#endif\n");
    world.hrx_system.append(HEADER, inert);
    judge().rule("symbols", "pass").says("1 undeclared name behind a macro");
    world.llama.append(USER, "#define CALL() loomc_a()\n");
    judge().rule("symbols", "fail").says("uses loomc_a (");
    world.hrx_system.append(HEADER, "int loomc_a(void);\n");
    judge().rule("symbols", "pass").says("3 names compared");
    world.llama.git("mv ggml/src/ggml-hrx ggml/src/elsewhere");
    judge().rule("symbols", "cannot-tell").says("though it did before");
}

#[test]
fn a_registry_with_only_its_pin_line_edited_fails() {
    let world = World::new();
    let old = world.llama.head();
    world.move_upstream();
    world.engine.link(World::LLAMA, &world.llama.head());
    world.engine.link(World::HRX_SYSTEM, &world.hrx_system.head());
    world.engine.replace(World::REGISTRY, &old, &world.llama.head());
    world.engine.git("add --all");
    let run = world.engine.run("check").exits(1).rule("registry", "fail");
    run.says("lacks Zamba2_VLForConditionalGeneration").says("onebit-pins registry build");
    world.engine.run("registry build").exits(0);
    world.engine.run("check").exits(1);
    world.engine.git("add --all");
    world.engine.run("check --no-require-gate").exits(0);
    world.engine.git(&format!("rm --quiet --force {}", World::REGISTRY));
    world.engine.run("check").exits(1).rule("registry", "fail");
}

#[test]
fn a_loss_must_be_announced_and_being_behind_is_no_loss() {
    let world = World::new();
    world.engine.git("branch idle");
    world.move_upstream();
    world.engine.run("bump hrx").exits(0);
    world.engine.replace(
        SIGNIFICANT,
        "\"classes\": {",
        "\"classes\": {\"Heron\": {\"model_type\": \"h\", \"family\": \"h\"},",
    );
    world.engine.commit("Review Heron");
    world.engine.run("check --head idle --no-require-gate").exits(0);

    world.engine.git("switch --quiet --create topic");
    world.engine.git("checkout idle -- .");
    world.engine.commit("Go back");
    let run = world.engine.run("check --allow-rollback").exits(1).rule("registry", "fail");
    run.says("loses the row Zamba2_VLForConditionalGeneration")
        .says("loses the reviewed class Heron");
    world.engine.commit(
        "Say so\n\nRegistry-Removes: Zamba2_VLForConditionalGeneration\nRegistry-Removes: Heron",
    );
    world.engine.run("check --allow-rollback --no-require-gate").exits(0);
}

#[test]
fn a_reviewed_class_with_a_row_is_a_gap() {
    let world = World::new();
    world.engine.replace(
        SIGNIFICANT,
        "\"classes\": {",
        "\"classes\": {\"LlamaForCausalLM\": {\"model_type\": \"l\", \"family\": \"l\"},",
    );
    world.engine.git("add --all");
    world.engine.run("check").exits(1).rule("registry", "fail").says("LlamaForCausalLM");
}

#[test]
fn bump_rewrites_its_own_companions_and_check_wants_the_others_too() {
    let solo = Solo::new();
    let (old, new) = (&solo.abc[2], solo.lib.change("D"));
    solo.app.write("ours.config", format!("# was {old}\r\nsha={old} # note\r\n"));
    solo.app.write("validated.config", format!("# {new} is next\n{old}\n"));
    solo.configure(
        "[[companions]]\npath = \"ours.config\"\npin = \"lib\"\nkey = \"sha\"\nwritten_by = \"bump\"\n\
         [[companions]]\npath = \"validated.config\"\npin = \"lib\"",
    );
    solo.app.run("bump lib --no-commit").exits(0).says("validated.config doesn't name");
    assert_eq!(solo.app.read("ours.config"), format!("# was {old}\r\nsha={new} # note\r\n"));
    for (text, code) in [(old, 1), (&String::new(), 1), (&new.to_uppercase(), 1), (&new, 0)] {
        solo.app.write("validated.config", text);
        solo.app.git("add --all");
        solo.app.run("check").exits(code).rule("companions", ["pass", "fail"][code as usize]);
    }
}

#[test]
fn a_new_hold_is_stale_once_the_base_has_moved_its_pin() {
    let crate::support::Single { app, lib, .. } = crate::support::Single::new();
    app.write("pins.toml", "[pins.lib]\n");
    app.commit("Add a policy");
    app.git("switch --quiet --create hold");
    app.run("hold lib --why testing").exits(0);
    app.commit("Hold lib");
    let check = "check --base main --head hold";
    app.run(check).exits(0);

    app.git("switch --quiet main");
    lib.change("second");
    app.run("bump lib").exits(0);
    app.run(check).exits(1).says("the hold is stale");
}
