//! The `registry` commands read the index that git would, whatever its form.

use crate::support::World;

#[test]
fn a_moved_pin_is_found_in_every_form_of_index() {
    for setup in [
        "update-index --index-version 4",
        "config index.skipHash true",
        "update-index --split-index",
        "sparse-checkout set --sparse-index registry third_party",
        "config core.worktree ..",
        "config include.path elsewhere",
    ] {
        let World { engine, .. } = World::new();
        engine.git(setup);
        engine.run("registry check-pins").exits(0);
        engine.link(World::LLAMA, &"1".repeat(40));
        engine.run("registry check-pins").exits(1).says("but pinned at 1111");
    }
}

#[test]
fn an_index_named_by_the_environment_is_the_one_that_is_read() {
    let World { engine, sandbox, .. } = World::new();
    let copy = sandbox.path("index");
    std::fs::copy(engine.folder.join(".git/index"), &copy).unwrap();
    engine.link(World::LLAMA, &"1".repeat(40));
    sandbox.set_env("GIT_INDEX_FILE", copy.to_str().unwrap());
    engine.run("registry check-pins").exits(0);
}

#[test]
fn a_linked_work_tree_has_its_own_index() {
    let World { engine, sandbox, .. } = World::new();
    engine.git("worktree add --quiet --detach linked");
    engine.link(World::LLAMA, &"1".repeat(40));
    sandbox.run(&engine.folder.join("linked"), "registry check-pins").exits(0);
}

#[test]
fn where_git_sees_no_work_tree_there_is_none() {
    let World { engine, sandbox, .. } = World::new();
    let refuses = |folder: &str| {
        let run = sandbox.run(&engine.folder.join(folder), "registry check-pins");
        run.exits(2).says("is not in a git work tree");
    };
    refuses(".git/refs");
    sandbox.set_env("GIT_CEILING_DIRECTORIES", engine.folder.to_str().unwrap());
    refuses("registry");
    engine.git("config core.bare true");
    refuses(".");
}

#[test]
fn an_unstaged_edit_of_gitmodules_does_not_reach_the_build() {
    let World { engine, .. } = World::new();
    engine.run("registry build --check -v").exits(0).never_says("cat-file");
    engine.write(".gitmodules", "[broken");
    engine.run("registry build --check").exits(0);
}
