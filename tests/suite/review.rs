//! `review`, on replays of the engine's own bumps.

use crate::support::{Solo, World, without_ids};

/// The engine pins its own fork of llama.cpp, and the change is on a branch.
fn forked_world() -> World {
    let world = World::new();
    let fork = "[pins.llama]\nfork = { upstream = \"https://example.test/upstream.git\" }\n";
    world.engine.replace("pins.toml", "[pins.llama]\n", fork);
    world.engine.commit("Pin our fork");
    world.engine.git("switch --quiet --create bump");
    world
}

#[test]
fn catching_up_lists_the_commits_and_links_none_of_their_numbers() {
    let world = forked_world();
    for subject in ["hrx: fuse the norm (#7)", "hrx: tidy", "vulkan: fix the split (#12)", "docs"] {
        world.llama.change(subject);
    }
    world.engine.run("bump llama").exits(0);
    insta::assert_snapshot!(without_ids(
        world.engine.run("review").never_says("#7").never_says("#12")
    ));
}

#[test]
fn a_new_converter_class_is_more_than_a_pin_line() {
    let world = World::new();
    world.move_upstream();
    world.engine.run("bump hrx").exits(0);
    insta::assert_snapshot!(without_ids(world.engine.run("review --base HEAD~1")));
    let review = world.engine.run("review --base HEAD~1 --json --no-require-gate").exits(0).json();
    assert_eq!(review["verdict"], "ready");
    assert_eq!(review["registry"]["pin_line_only"], false);
    assert_eq!(review["moves"][0]["gained"].as_array().unwrap().len(), 3);
    assert!(review["not_verified"][0].as_str().unwrap().contains("hardware"));
}

#[test]
fn a_forgotten_registry_is_not_ready() {
    let world = World::new();
    world.move_upstream();
    world.engine.link(World::LLAMA, &world.llama.head());
    world.engine.link(World::HRX_SYSTEM, &world.hrx_system.head());
    insta::assert_snapshot!(without_ids(world.engine.run("review")));
}

#[test]
fn a_tested_head_gives_way_to_its_merge_with_the_same_tree() {
    let world = forked_world();
    world.llama.git("switch --quiet --create faster");
    world.llama.change("hrx: tile the matmul");
    let tested = world.llama.change("hrx: fix the tail");
    world.llama.git("switch --quiet main");
    world.llama.git("merge --quiet --squash faster");
    let merged = world.llama.commit("hrx: faster prefill (#21)");
    world.engine.run(&format!("bump llama --to {tested}")).exits(0);
    world.engine.run("review").exits(1).says("NOT READY").says(&format!("--to {merged}"));
    world.engine.run("bump llama").exits(0);
    insta::assert_snapshot!(without_ids(world.engine.run("review --base HEAD~1")));
}

#[test]
fn a_remote_that_is_down_is_cannot_tell() {
    let solo = Solo::new();
    solo.app.link("lib", &solo.lib.change("D"));
    solo.app.run("review").exits(0);
    std::fs::remove_dir_all(&solo.lib.folder).unwrap();
    solo.app.run("review").exits(2).says("## CANNOT TELL").says("### Not verified");
    solo.app.run("review --offline").exits(0).says("This run was offline");
}

#[test]
fn one_long_list_among_many_short_ones_is_whole_if_it_fits() {
    let solo = Solo::new();
    let others: Vec<String> = (0..11).map(|number| format!("other{number}")).collect();
    others.iter().for_each(|path| solo.app.add_submodule(path, &solo.lib));
    solo.app.commit("Add more");
    let commits = solo.lib.grow(300, &[]);
    others.iter().for_each(|path| solo.app.link(path, &commits[1]));
    solo.app.link("lib", &commits[300]);
    solo.app.run("review").exits(0).says("step 2\n").never_says("cut to fit");
}

#[test]
fn commits_are_folded_by_the_folder_that_they_change_with_watched_ones_first() {
    let crate::support::Single { app, lib, .. } = crate::support::Single::new();
    app.replace(".gitmodules", "example.test", "github.com");
    app.write("pins.toml", "[pins.lib]\nwatch = ['include/*']\n");
    app.commit("Watch the headers");
    let old = lib.head();
    let paths = (0..26).map(|it| format!("src/{}/{it}.c", if it < 20 { "cuda" } else { "cpu" }));
    for path in paths.chain(["include/lib.h".into(), "README".into()]) {
        lib.write(&path, "text");
        lib.commit("Change <b>it</b>");
    }
    app.git("switch --quiet --create topic");
    app.run("bump lib").exits(0);
    let review = app.run("review").exits(0).stdout;
    let (first_screen, folded) = review.split_once("<details><summary>lib: 28 commits").unwrap();
    let compare = format!("[compare](https://github.com/org/lib/compare/{old}...{})", lib.head());
    assert!(first_screen.contains(&compare) && first_screen.contains("Not verified"), "{review}");
    assert!(!first_screen.contains("Change") && !folded.contains("<b>"));
    let areas: Vec<&str> = folded.lines().filter(|line| line.starts_with("**")).collect();
    let expected = [
        "**include/** (1, watched)",
        "**src/cuda/** (20)",
        "**src/cpu/** (6)",
        "**the top folder** (1)",
    ];
    assert_eq!(areas, expected);
}
