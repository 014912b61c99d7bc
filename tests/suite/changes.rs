//! `changes`: release notes between two revisions.

mod notes;

use crate::support::{Single, World};

#[test]
fn the_notes_have_each_move_with_its_commits_tags_and_architectures() {
    let world = World::new();
    world.move_upstream();
    world.llama.git("tag b2");
    world.engine.run("bump hrx").exits(0);
    let notes = world.engine.run("changes HEAD~").exits(0);
    notes.says("ahead by 3 commits").says("Tags: b2.").says("Architectures gained").says("Zamba2");

    let back = world.engine.run("changes HEAD HEAD~ --json").exits(0).json();
    assert_eq!((&back["pins"][0]["lost"], &back["pins"][0]["gained"]), (&3.into(), &0.into()));
    assert_eq!(back["architectures"]["lost"].as_array().unwrap().len(), 1);
    world.engine.run("changes HEAD").exits(0).says("No pin changed");
    world.engine.run("changes nope").exits(2).says("nope");
}

#[test]
fn a_public_pin_gets_a_compare_link_and_a_private_one_only_counts() {
    let Single { app, lib, .. } = Single::new();
    app.replace(".gitmodules", "example.test/org", "github.com/acme");
    let hosted = lib.forked_as("acme/lib");
    let (old, start) = (hosted.head(), app.commit("Move to GitHub"));
    let new = hosted.change("A secret subject");
    hosted.git("tag secret-tag");
    app.run("bump lib").exits(0);
    let link = format!("https://github.com/acme/lib/compare/{old}...{new}");
    app.run(&format!("changes {start}")).exits(0).says(&link);

    app.write("pins.toml", "[pins.lib]\nprivate = true\n");
    app.commit("Make it private");
    for form in ["", "--json"] {
        let notes = app.run(&format!("changes {start} {form}")).exits(0).says("ahead by 1 commit");
        notes.never_says("secret").never_says("acme").never_says(&new[..7]);
    }
}
