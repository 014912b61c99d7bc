//! Repositories as people really have them.

use crate::support::{Single, World};

#[test]
fn a_relative_url_is_resolved_against_the_remote() {
    let Single { sandbox, app, lib } = Single::new();
    let remotes = sandbox.path("remotes/");
    sandbox.configure_git(
        &format!("url.{}.insteadOf", remotes.join("org/").display()),
        "ssh://git@example.test/org/",
    );
    app.git("remote add origin nowhere");
    for (origin, relative, resolved) in [
        ("https://example.test/org/app.git", "../lib.git", "https://example.test/org/lib.git"),
        ("ssh://git@example.test/org/app", "../lib.git", "ssh://git@example.test/org/lib.git"),
        ("git@github.com:me/app.git", "./../../org/lib.git", "git@github.com:org/lib.git"),
    ] {
        app.git(&format!("remote set-url origin {origin}"));
        app.git(&format!("config -f .gitmodules submodule.lib.url {relative}"));
        app.commit("Move");
        let tip = lib.change(origin);
        assert_eq!(app.run("status --json").exits(0).json()["pins"][0]["url"], resolved);
        app.run("bump lib").exits(0);
        assert_eq!(app.pin("lib"), tip);
    }
}

#[test]
fn the_repositorys_own_url_rule_applies() {
    let Single { app, lib, .. } = Single::new();
    app.replace(".gitmodules", &lib.url, "git@example.test:elsewhere/lib.git");
    app.commit("Use ssh");
    app.git(&format!(
        "config url.{}.insteadOf git@example.test:elsewhere/lib.git",
        lib.folder.display()
    ));
    let tip = lib.change("second");
    app.run("bump lib").exits(0);
    assert_eq!(app.pin("lib"), tip);
}

#[test]
fn gitmodules_is_read_as_git_reads_it() {
    let Single { app, lib, .. } = Single::new();
    let text = format!(
        "\u{feff}# ours\r\n[submodule   \"the.lib.v2\"]\r\n  PATH=lib ; here\r\n\turl   =  \"{}\" # there\r\nbranch = next",
        lib.url
    );
    app.write(".gitmodules", &text);
    app.commit("Edit on Windows");
    lib.git("switch --quiet --create next");
    let tip = lib.change("second");
    lib.git("switch --quiet main");
    app.run("bump lib").exits(0);
    assert_eq!((app.pin("lib"), app.read(".gitmodules")), (tip, text));
}

#[test]
fn a_dot_branch_is_the_default_branch_on_a_topic_that_the_submodule_lacks() {
    let Single { app, lib, .. } = Single::new();
    app.replace(".gitmodules", "branch = main", "branch = .");
    app.commit("Follow our own branch");
    app.git("switch --quiet --create topic");
    let tip = lib.change("second");
    app.run("bump lib").exits(0);
    assert_eq!(app.pin("lib"), tip);
}

#[test]
fn with_no_branch_the_remotes_head_is_followed() {
    let Single { app, lib, .. } = Single::new();
    app.replace(".gitmodules", "\tbranch = main\n", "");
    app.commit("Declare no branch");
    lib.git("switch --quiet --create dev");
    let tip = lib.change("second");
    app.run("bump lib").exits(0);
    assert_eq!(app.pin("lib"), tip);
}

#[test]
fn a_partly_declared_submodule_is_named_and_the_others_go_on() {
    let Single { app, lib, .. } = Single::new();
    app.append(".gitmodules", "[submodule \"ghost\"]\npath = ghost\nurl = ../ghost\n");
    app.link("stray", &lib.head());
    app.commit("Leave things behind");
    let tip = lib.change("second");
    for command in ["status", "bump --all"] {
        let run = app.run(command).exits(0);
        run.says("lists ghost, but no gitlink").says("stray is a gitlink that .gitmodules");
    }
    assert_eq!(app.pin("lib"), tip);
    app.run_in_vain("bump ghost", 2).says("lists ghost, but no gitlink");
}

#[test]
fn a_staged_gitlink_is_the_pin() {
    let world = World::new();
    world.move_upstream();
    let (engine, tip) = (&world.engine, world.llama.head());
    engine.link(World::LLAMA, &tip);
    assert_eq!(engine.run("status --json").exits(0).json()["pins"][0]["commit"], tip);
    engine.run("registry check-pins").exits(1).says(&tip);
    engine.run("registry build").exits(0);
    assert!(engine.read(World::REGISTRY).contains(&tip));
}

#[test]
fn a_gitlink_in_conflict_has_no_value() {
    let World { sandbox, engine, llama, .. } = World::new();
    for (switch, message) in [("--create theirs", "one"), ("main", "other")] {
        engine.git(&format!("switch --quiet {switch}"));
        engine.link(World::LLAMA, &llama.change(message));
        engine.commit(message);
    }
    let merge = sandbox.command("git", &engine.folder).args(["merge", "theirs"]).output();
    sandbox.finished(merge.unwrap()).exits(1);
    for command in
        ["status", "bump llama", "bump hrx --dry-run", "registry build", "registry check-pins"]
    {
        engine.run_in_vain(command, 2).says("third_party/llama.cpp is in a merge conflict");
    }
}

#[test]
fn every_kind_of_work_tree_can_be_bumped() {
    let world = World::new();
    world.move_upstream();
    let (engine, url) = (&world.engine, format!("file://{}", world.engine.folder.display()));
    for (name, make, adjust) in [
        ("linked", "worktree add --quiet -b linked ../linked".to_owned(), "status"),
        ("shallow", format!("clone --quiet --depth 1 {url} ../shallow"), "status"),
        ("sparse", format!("clone --quiet --sparse --filter=blob:none {url} ../sparse"), "status"),
        (
            "folded",
            format!("clone --quiet {url} ../folded"),
            "sparse-checkout set --sparse-index docs",
        ),
        ("split", format!("clone --quiet {url} ../split"), "update-index --split-index"),
        ("detached", format!("clone --quiet {url} ../detached"), "switch --quiet --detach"),
        ("crlf", format!("clone --quiet -c core.autocrlf=true {url} ../crlf"), "status"),
    ] {
        engine.git(&make);
        let clone = engine.beside(name);
        clone.git(adjust);
        let subfolder = clone.folder.join("docs");
        std::fs::create_dir(&subfolder).unwrap();
        for command in ["status", "bump hrx", "registry check-pins", "registry --check"] {
            world.sandbox.run(&subfolder, command).exits(0);
        }
        assert_eq!(clone.pin(World::LLAMA), world.llama.head(), "{name}");
        assert_eq!(clone.git("rev-parse HEAD~"), engine.head(), "{name}");
        assert_eq!(clone.git("status --porcelain"), "", "{name}");
    }
    assert!(!engine.beside("sparse").folder.join(World::REGISTRY).exists());
    assert!(engine.beside("crlf").read(World::REGISTRY).ends_with("}\r\n"));
}

#[test]
fn with_no_identity_a_bot_commits() {
    let Single { app, lib, .. } = Single::new();
    lib.change("second");
    app.git("config --global --remove-section user");
    app.run("bump lib").exits(0);
    assert_eq!(app.git("log -1 '--format=%an %ce'"), "onebit-pins onebit-pins@noreply.invalid");
}

#[test]
fn values_that_git_would_take_for_commands_are_refused() {
    let Single { app, .. } = Single::new();
    let good = app.read(".gitmodules");
    for (key, value, fault) in [
        ("url", "--upload-pack=false", "starts with `-`"),
        ("url", "ext::false", "transport helper"),
        ("branch", "--force", "starts with `-`"),
        ("path", "../outside", "leaves the repository"),
        ("path", "-lib", "starts with `-`"),
    ] {
        app.write(".gitmodules", format!("{good}\t{key} = {value}\n"));
        app.commit("Mistype");
        app.run_in_vain("bump --all", 1).says(fault);
        app.run("status").exits(1).says(fault);
    }
    app.run_in_vain("bump lib --to=--force", 2).says("starts with `-`");
}

#[test]
fn a_registry_is_not_written_through_a_link_out_of_the_repository() {
    let World { sandbox, engine, .. } = World::new();
    std::fs::rename(engine.folder.join("registry"), sandbox.path("outside")).unwrap();
    std::os::unix::fs::symlink("../outside", engine.folder.join("registry")).unwrap();
    engine.run_in_vain("registry build", 1).says("leaves the repository");
}
