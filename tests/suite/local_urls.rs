//! `submodule.NAME.url` in a clone's own settings, and the repositories that git keeps for submodules.

use crate::support::{Single, Solo};

#[test]
fn a_url_that_the_change_declares_must_work_whatever_the_clone_says() {
    let Single { app, lib, .. } = Single::new();
    app.add_submodule("new", &lib);
    app.git("config --file .gitmodules submodule.new.url https://example.test/typo.git");
    app.git("add .gitmodules");
    app.git(&format!("config submodule.new.url {}", lib.url));
    app.run("check").exits(2).says("typo.git");
}

#[test]
fn a_local_url_that_a_pulled_repoint_left_behind_is_ignored() {
    let Single { app, lib, .. } = Single::new();
    let (checkout, new) = (app.check_out("lib"), lib.forked_as("new/lib"));
    app.replace(".gitmodules", &lib.url, &new.url);
    app.git("add .gitmodules");
    app.link("lib", &new.change("moved"));
    app.git("commit --quiet -m Repoint");
    app.run("status").exits(0).says("up to date");
    app.run("checkout").exits(0);
    assert_eq!(checkout.head(), new.head());
}

#[test]
fn a_bump_from_a_local_url_takes_only_what_the_declared_one_has() {
    let Single { app, lib, .. } = Single::new();
    let public = lib.change("second");
    let fork = lib.forked_as("me/lib");
    app.git(&format!("config submodule.lib.url {}", fork.url));
    app.run("bump lib").exits(0).never_says("warning");
    assert_eq!(app.pin("lib"), public);
    fork.change("mine");
    for command in ["bump lib", "bump lib --to main"] {
        app.run_in_vain(command, 1).says("lib was fetched from https://example.test/me/lib.git");
    }
}

#[test]
fn a_local_url_never_stands_in_for_a_declared_one_that_is_down() {
    let Single { sandbox, app, lib } = Single::new();
    let fork = lib.forked_as("me/lib");
    let own = fork.change("mine");
    app.git(&format!("config submodule.lib.url {}", fork.url));
    std::fs::rename(&lib.folder, sandbox.path("down")).unwrap();
    app.run_in_vain("bump lib", 2).says("cannot fetch https://example.test/org/lib.git");
    app.link("lib", &own);
    app.run("review").exits(2).says("CANNOT TELL");
}

#[test]
fn a_new_checkout_keeps_its_repository_where_git_does_and_finds_it_there_again() {
    let Solo { app, .. } = Solo::new();
    app.run("checkout").exits(0);
    assert_eq!(app.read("lib/.git"), "gitdir: ../.git/modules/lib\n");
    app.git("-C lib branch mine");
    app.git("submodule --quiet deinit lib");
    app.run("checkout").exits(0);
    assert_eq!(
        (app.git("-C lib rev-parse mine"), app.read("lib/C.txt")),
        (app.pin("lib"), "C".into())
    );
    assert_eq!(app.git("status --porcelain"), "");
}

#[test]
fn staged_work_in_a_repository_whose_folder_was_moved_away_is_kept() {
    let Solo { sandbox, app, .. } = Solo::new();
    let checkout = app.check_out("lib");
    checkout.write("staged.txt", "mine");
    checkout.git("add staged.txt");
    std::fs::rename(&checkout.folder, sandbox.path("app/aside")).unwrap();
    app.run("checkout").exits(1).says("staged changes");
    assert_eq!(app.git("--git-dir .git/modules/lib --work-tree aside show :staged.txt"), "mine");
}

#[test]
fn with_update_merge_a_new_checkout_has_the_history_to_fast_forward_its_branch() {
    let Solo { app, lib, .. } = Solo::new();
    app.append(".gitmodules", "\tupdate = merge\n");
    app.commit("Merge on update");
    app.run("checkout").exits(0);
    app.git("-C lib switch --quiet --create work");
    let tip = lib.change("D");
    app.run("bump lib").exits(0).never_says("warning");
    assert_eq!(app.git("-C lib rev-parse work HEAD"), format!("{tip}\n{tip}"));
}

#[test]
fn checkout_moves_the_nested_checkouts_that_exist() {
    let solo = Solo::new();
    let inner = solo.sandbox.remote("org/inner");
    inner.change("first");
    solo.lib.add_submodule("inner", &inner);
    solo.commit_pin(&solo.lib.commit("Add inner"));
    solo.app.run("checkout --recursive").exits(0);
    solo.lib.link("inner", &inner.change("second"));
    solo.commit_pin(&solo.lib.commit("Move inner"));
    solo.app.run("checkout").exits(0);
    assert_eq!(solo.app.git("-C lib/inner rev-parse HEAD"), inner.head());
}
