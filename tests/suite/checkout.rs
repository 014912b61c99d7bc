//! `checkout`.

mod nested;
mod random_work;
mod safety;

use crate::support::{Solo, World};

#[test]
fn every_submodule_gets_its_pin_and_no_history() {
    let world = World::new();
    world.move_upstream();
    world.engine.run("checkout llama").exits(0).never_says("hrx-system");
    world.engine.run("bump hrx").exits(0);
    world.engine.run("checkout").exits(0).says("hrx-system: now at");
    for path in [World::LLAMA, World::HRX_SYSTEM] {
        assert_eq!(world.engine.git(&format!("-C {path} rev-list HEAD")), world.engine.pin(path));
    }
    assert_eq!(world.engine.git("status --porcelain"), "");
    assert!(world.engine.git("submodule status").lines().all(|line| line.starts_with(' ')));
    world.engine.run("checkout hrx --offline").exits(0).says("llama: already at");
}

#[test]
fn no_edit_commit_or_untracked_file_is_discarded() {
    let solo = Solo::new();
    solo.app.write("lib/stray", "mine");
    solo.app.run("checkout").exits(1).says("has files but no checkout");
    std::fs::remove_file(solo.app.folder.join("lib/stray")).unwrap();
    solo.app.run("checkout").exits(0);
    solo.commit_pin(&solo.lib.change("D"));

    solo.app.write("lib/A.txt", "mine");
    solo.app.run("checkout").exits(0);
    assert_eq!([solo.app.read("lib/A.txt"), solo.app.read("lib/D.txt")], ["mine", "D"]);
    solo.commit_pin(&solo.lib.change("A"));
    solo.app.run("checkout").exits(1).says("has edits");
    assert_eq!(solo.app.read("lib/A.txt"), "mine");
    solo.commit_pin(&solo.lib.change("E"));
    solo.app.git("-C lib commit --quiet --all --message mine");
    solo.app.run("checkout").exits(1).says("no branch or tag keeps");
    solo.app.git("-C lib branch kept");

    solo.app.write("lib/E.txt", "mine");
    solo.app.run("checkout").exits(1).says("E.txt");
    assert_eq!(solo.app.read("lib/E.txt"), "mine");
    std::fs::remove_file(solo.app.folder.join("lib/E.txt")).unwrap();
    solo.app.run("checkout").exits(0);
    assert_eq!(solo.app.read("lib/E.txt"), "E");
}

#[test]
fn a_checkout_that_git_made_is_moved_too() {
    let solo = Solo::new();
    solo.app.git("submodule --quiet update --init");
    solo.app.link("lib", &solo.lib.change("D"));
    solo.app.run("checkout").exits(0);
    assert_eq!(solo.app.git("-C lib rev-list --count HEAD"), "5");
}

#[test]
fn nested_submodules_come_only_when_asked_for() {
    let solo = Solo::new();
    let inner = solo.sandbox.remote("org/inner");
    inner.change("deep");
    solo.lib.add_submodule("inner", &inner);
    solo.lib.replace(".gitmodules", &inner.url, "../inner.git");
    solo.commit_pin(&solo.lib.commit("Add inner"));
    solo.app.run("checkout").exits(0);
    assert!(!solo.app.folder.join("lib/inner/deep.txt").exists());
    solo.app.run("checkout --recursive").exits(0).says("lib/inner: now at");
    assert_eq!(solo.app.read("lib/inner/deep.txt"), "deep");

    solo.lib.replace(".gitmodules", "../inner.git", inner.folder.to_str().unwrap());
    solo.commit_pin(&solo.lib.commit("Name a local path"));
    solo.app.run("checkout --recursive").exits(1).says("names a local path");
}

#[test]
fn one_remote_that_is_down_stops_no_other_and_the_next_run_works() {
    let world = World::new();
    let away = world.sandbox.path("away");
    std::fs::rename(&world.llama.folder, &away).unwrap();
    world.engine.run("checkout").exits(2).says("llama: cannot fetch").says("hrx-system: now at");
    world.engine.git("add --all");
    std::fs::rename(&away, &world.llama.folder).unwrap();
    world.engine.run("checkout").exits(0).says("llama: now at");
}

#[test]
fn the_guard_gives_no_pass_to_nothing_or_to_a_conflict() {
    let solo = Solo::new();
    solo.app.run("checkout --check").exits(2).says("nothing was compared");
    solo.app.run("checkout --check lib").exits(1).says("not checked out");
    assert!(!solo.app.folder.join("lib/.git").exists());

    solo.app.git("switch --quiet --create other");
    solo.commit_pin(&solo.abc[0]);
    solo.app.git("switch --quiet main");
    solo.commit_pin(&solo.abc[1]);
    solo.app.shell("git merge other").exits(1);
    solo.app.run("checkout --check").exits(1).says("merge conflict");
    solo.app.run("checkout --check lib").exits(1).says("merge conflict");
}
