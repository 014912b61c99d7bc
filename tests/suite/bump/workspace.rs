//! `bump` among the user's own work, settings and checkouts.

use crate::support::{Single, World};

#[test]
fn other_work_is_untouched_and_stays_out_of_the_commit() {
    let world = World::new();
    world.move_upstream();
    let engine = &world.engine;
    engine.write("staged.txt", "staged");
    engine.write("intended.txt", "later");
    engine.git("add staged.txt");
    engine.git("add --intent-to-add intended.txt");
    engine.append("staged.txt", " and more");
    engine.append("pins.toml", "# unstaged\n");
    engine.write("untracked.txt", "mine");
    let work = || ["status --porcelain", "diff", "diff --cached"].map(|it| engine.git(it));
    let before = work();
    engine.run("bump hrx").exits(0);
    assert_eq!(work(), before);
    assert_eq!(engine.git("diff --name-only HEAD~ HEAD").lines().count(), 3);
}

#[test]
fn an_edit_to_what_the_bump_writes_is_a_refusal() {
    let world = World::new();
    world.move_upstream();
    let engine = &world.engine;
    engine.replace(World::REGISTRY, "do not edit", "mine");
    engine.run_in_vain("bump hrx", 1).says("registry/architectures.json has been edited");
    engine.git("add --all");
    engine.run_in_vain("bump hrx --no-commit", 1).says("has a staged change");
    engine.git("reset --quiet --hard");
    engine.link(World::LLAMA, &world.llama.git("rev-parse HEAD~"));
    engine.run_in_vain("bump hrx", 1).says("third_party/llama.cpp has a staged change");
    engine.git("reset --quiet --hard");
    engine.git(&format!("rm --quiet --cached {}", World::REGISTRY));
    engine.git("commit --quiet -m Untrack");
    engine.run_in_vain("bump hrx", 1).says("is not committed").says("commit it or delete it");
}

#[test]
fn commits_are_signed_when_the_user_signs() {
    let Single { sandbox, app, lib } = Single::new();
    lib.change("second");
    app.git("config commit.gpgSign yes");
    app.git(&format!("config gpg.program {}", sandbox.shell_script("gpg", "exit 1")));
    app.run_in_vain("bump lib", 2).says("commit.gpgSign is on");
    sandbox.shell_script(
        "gpg",
        "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED D\\n' >&2\n\
         printf '%s\\n' '-----BEGIN PGP SIGNATURE-----' \"by $3\" '-----END PGP SIGNATURE-----'",
    );
    app.git("config user.signingKey my-key");
    app.run("bump lib").exits(0);
    assert!(
        app.git("cat-file commit HEAD")
            .contains("gpgsig -----BEGIN PGP SIGNATURE-----\n by my-key")
    );
}

#[test]
fn a_clean_checkout_follows_its_pin() {
    let Single { app, lib, .. } = Single::new();
    let checkout = app.check_out("lib");
    checkout.write("build.log", "untracked");
    for flags in ["", "--no-commit"] {
        let tip = lib.change("more");
        app.run(&format!("bump lib {flags}")).exits(0);
        app.git("add --all");
        assert_eq!((checkout.head(), app.git("rev-parse :lib")), (tip.clone(), tip));
    }
    assert_eq!(checkout.read("build.log"), "untracked");
}

#[test]
fn a_shallow_checkout_follows_and_stays_shallow() {
    let Single { app, lib, .. } = Single::new();
    lib.change("second");
    app.run("bump lib").exits(0);
    app.git(&format!("clone --quiet --depth 1 file://{} lib", lib.folder.display()));
    let [_, tip] = ["third", "fourth"].map(|message| lib.change(message));
    app.run("bump lib").exits(0);
    assert_eq!(app.git("-C lib rev-list HEAD"), tip);
}

#[test]
fn a_checkout_follows_with_its_edits_so_that_the_next_commit_keeps_the_bump() {
    let Single { app, lib, .. } = Single::new();
    let checkout = app.check_out("lib");
    checkout.write("first.txt", "mine");
    checkout.write("staged.txt", "mine too");
    checkout.git("add staged.txt");
    let tip = lib.change("second");
    app.run("bump lib").exits(0).never_says("warning");
    app.append("start.txt", "more");
    app.git("commit --quiet --all --message Work");
    assert_eq!(app.pin("lib"), tip);
    assert_eq!(checkout.git("status --porcelain"), " M first.txt\nA  staged.txt");
}

#[test]
fn a_checkout_that_cannot_follow_refuses_the_bump() {
    let Single { app, lib, .. } = Single::new();
    let checkout = app.check_out("lib");
    checkout.write("first.txt", "mine");
    lib.change("first");
    for command in ["bump lib", "bump lib --no-commit"] {
        app.run_in_vain(command, 1).says("has edits that the move conflicts with: first.txt");
    }
    let own = checkout.commit("Mine");
    app.run_in_vain("bump lib", 1).says("has commits of its own");
    assert_eq!(checkout.head(), own);
}

#[test]
fn a_checkout_that_gits_settings_leave_alone_must_be_moved_first() {
    let Single { app, lib, .. } = Single::new();
    let checkout = app.check_out("lib");
    app.git("config submodule.lib.update none");
    let tip = lib.change("second");
    app.run_in_vain("bump lib", 1).says("update = none").says(&tip);
    checkout.git("pull --quiet --ff-only origin main");
    app.run("bump lib").exits(0);
    assert_eq!(app.pin("lib"), tip);
}

#[test]
fn an_untracked_file_in_the_checkouts_way_is_kept() {
    let Single { app, lib, .. } = Single::new();
    let checkout = app.check_out("lib");
    checkout.write("second.txt", "mine");
    lib.change("second");
    app.run("bump lib").exits(1).says("an untracked file in the way");
    assert_eq!(checkout.read("second.txt"), "mine");
}

#[test]
fn a_hooks_environment_reaches_neither_the_cache_nor_the_checkout() {
    let Single { sandbox, app, lib } = Single::new();
    let (checkout, tip) = (app.check_out("lib"), lib.change("second"));
    let mut bump = sandbox.tool(&app.folder, "bump lib");
    bump.env("GIT_DIR", app.folder.join(".git"))
        .env("GIT_INDEX_FILE", app.folder.join(".git/index"));
    sandbox.finished(bump.output().unwrap()).exits(0);
    assert_eq!((app.pin("lib"), checkout.head()), (tip.clone(), tip));
    assert_eq!(app.git("status --porcelain"), "");
}
