//! `status`.

use insta::assert_snapshot;

use crate::support::{Sandbox, Single, World, without_ids};

#[test]
fn one_table_shows_every_pin() {
    let world = World::new();
    let tools = world.sandbox.remote("tools");
    tools.change("first");
    tools.git("tag v1.0");
    world.engine.add_submodule("tools", &tools);
    world.engine.append("pins.toml", "[pins.tools]\nfollow = { tag = \"v*\" }\n");
    world.engine.check_out(World::LLAMA);
    world.move_upstream();
    assert_snapshot!("table", without_ids(world.engine.run_in_vain("status", 0)));
}

#[test]
fn checkouts_are_told_apart_and_change_no_answer() {
    let Single { app, lib, .. } = Single::new();
    lib.change("second");
    let read = |state: &str| {
        let mut row = app.run("status --json").exits(0).json()["pins"][0].take();
        assert_eq!(row["checkout"].take()["state"], state);
        row
    };
    let row = read("absent");
    assert_eq!(row["behind"], 1);
    let checkout = app.check_out("lib");
    assert_eq!(read("at-pin"), row);
    checkout.git("switch --quiet --detach origin/main");
    assert_eq!(read("elsewhere"), row);
    checkout.write("first.txt", "mine");
    assert_eq!(read("edited"), row);
}

#[test]
fn offline_it_lists_every_pin_from_an_empty_cache() {
    let world = World::new();
    std::fs::remove_dir_all(world.sandbox.path("cache")).unwrap();
    let pins = world.engine.run("status --offline --json").exits(2).json()["pins"].take();
    assert_eq!(pins[0]["commit"], world.llama.head());
    assert_eq!(pins[1]["commit"], world.hrx_system.head());
    assert_snapshot!("offline", without_ids(world.engine.run("status --offline")));
}

#[test]
fn a_pin_that_the_remote_lost_is_gone_and_not_unreachable() {
    let Single { app, .. } = Single::new();
    app.link("lib", &"1".repeat(40));
    app.run("status").exits(1).says("is gone from").never_says("cannot fetch");
}

#[test]
fn status_says_when_there_is_no_repository_or_no_pin() {
    let sandbox = Sandbox::new();
    sandbox.run(&sandbox.path(""), "status").exits(2).says("not in a git work tree");
    sandbox.repo("empty");
    sandbox.run(&sandbox.path(""), "-C empty status").exits(0).says("has no pins");
}

#[test]
fn names_choose_pins_pairs_and_groups() {
    let world = World::new();
    let tools = world.sandbox.remote("tools");
    tools.change("first");
    for path in ["a", "b", "c"] {
        world.engine.add_submodule(path, &tools);
    }
    world.engine.append("pins.toml", "[pins.a]\n[pins.b]\n[groups.both]\npins = ['a', 'b']\n");
    // A fault of a pin that isn't named changes nothing.
    world.engine.link("c", &"1".repeat(40));
    for (names, expected) in
        [("hrx", "llama hrx-system"), ("both a", "a b"), ("b llama", "llama b")]
    {
        let status = world.engine.run(&format!("status {names} --json")).exits(0).json();
        let rows = status["pins"].as_array().unwrap().iter();
        let shown: Vec<&str> = rows.map(|row| row["name"].as_str().unwrap()).collect();
        assert_eq!(shown.join(" "), expected);
    }
    world.engine.run("status c").exits(1).says("is gone from");
    world.engine.run("status lama").exits(2).says("llama");
}
