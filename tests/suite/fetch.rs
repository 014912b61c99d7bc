//! The cache, and remotes that are old, slow or broken.

use std::net::TcpListener;
use std::path::PathBuf;

use crate::support::{Sandbox, Single, TestRepo, World};

/// Upstream has moved, and the cache is empty.
fn cold() -> World {
    let world = World::new();
    world.llama.write("weights.bin", "not needed");
    world.move_upstream();
    std::fs::remove_dir_all(world.sandbox.path("cache")).unwrap();
    world
}

fn clone_of(sandbox: &Sandbox, name: &str) -> PathBuf {
    let clones = sandbox.path("cache/git").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let is_it = |path: &PathBuf| {
        path.is_dir() && path.file_name().unwrap().to_str().unwrap().starts_with(name)
    };
    clones.into_iter().find(is_it).unwrap()
}

#[track_caller]
fn assert_bumps(world: &World) {
    world.engine.run("bump hrx").exits(0).says("+ Zamba2_VLForConditionalGeneration");
    assert_eq!(world.engine.pin(World::LLAMA), world.llama.head());
}

#[test]
fn a_registry_takes_three_requests_and_no_other_blob() {
    let world = cold();
    let run = world.engine.run("registry build --check -v").exits(0);
    assert_eq!(run.stderr.matches("+ fetching").count(), 3, "{run}");
    assert_bumps(&world);
    let clone = clone_of(&world.sandbox, "llamacpp");
    let objects = world
        .engine
        .git(&format!("-C {} cat-file --batch-all-objects --batch-check", clone.display()));
    assert!(objects.contains(&world.llama.pin("conversion/zamba.py")));
    assert!(!objects.contains(&world.llama.pin("weights.bin")));
    world.engine.run("registry build --check -v").exits(0).never_says("fetching");
}

#[test]
fn a_server_may_ignore_filters() {
    let world = cold();
    world.sandbox.configure_git("uploadpack.allowFilter", "false");
    assert_bumps(&world);
}

#[test]
fn a_server_may_refuse_some_filters_or_all() {
    for key in ["uploadpackfilter.tree.allow", "uploadpackfilter.allow"] {
        let world = cold();
        world.sandbox.configure_git(key, "false");
        assert_bumps(&world);
    }
}

#[test]
fn a_server_may_refuse_unadvertised_ids() {
    for filters in ["true", "false"] {
        let world = cold();
        world.sandbox.configure_git("protocol.version", "0");
        world.sandbox.configure_git("uploadpack.allowAnySHA1InWant", "false");
        world.sandbox.configure_git("uploadpack.allowFilter", filters);
        world.engine.run("registry build --check").exits(0);
        assert_bumps(&world);
    }
}

#[test]
fn remotes_are_fetched_side_by_side() {
    for command in ["status", "bump --all"] {
        let Single { sandbox, app, .. } = Single::new();
        let other = sandbox.remote("other");
        other.change("first");
        app.add_submodule("other", &other);
        app.commit("Add another");
        sandbox.serve_packs_with(
            "echo >>\"$ROOT/asked\"\nfor _ in $(seq 600); do\n\
             [ $(wc -l <\"$ROOT/asked\") -ge 2 ] && exec \"$@\"; sleep 0.1\ndone; exit 1",
        );
        app.run(command).exits(0);
    }
}

#[test]
fn a_remote_that_is_down_is_never_skipped_even_with_a_warm_cache() {
    let Single { app, lib, .. } = Single::new();
    let tip = lib.change("second");
    app.run_in_vain("bump lib --offline", 2).says("this run is offline");
    app.run("status").exits(0);
    // Whether the new commit has submodules is not known yet.
    app.run_in_vain("bump lib --offline", 2).says("this run is offline");
    app.run("bump lib --dry-run").exits(0);
    std::fs::remove_dir_all(&lib.folder).unwrap();
    for command in ["status", "bump lib", "bump --all --dry-run"] {
        app.run_in_vain(command, 2).says("cannot fetch https://example.test/org/lib.git");
    }
    app.run("bump lib --offline").exits(0);
    assert_eq!(app.pin("lib"), tip);
}

#[test]
fn a_remote_that_hangs_is_given_up_on() {
    let Single { sandbox, app, lib } = Single::new();
    sandbox.set_env("ONEBIT_PINS_TIMEOUT", "soon");
    app.run("status").exits(2).says("ONEBIT_PINS_TIMEOUT");
    sandbox.set_env("ONEBIT_PINS_TIMEOUT", "1s");
    sandbox.serve_packs_with("exec sleep 600");
    app.run_in_vain("bump lib", 2).says("was silent for 1s");

    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox.set_env("GIT_ALLOW_PROTOCOL", "git");
    app.replace(".gitmodules", &lib.url, &format!("git://{}/lib", mute.local_addr().unwrap()));
    app.commit("Move to a server that never answers");
    app.run_in_vain("bump lib", 2).says("was silent for 1s");
}

#[test]
fn a_connection_that_drops_in_any_request_changes_nothing() {
    let world = cold();
    for request in 1.. {
        let _ = std::fs::remove_dir_all(world.sandbox.path("cache"));
        world.sandbox.serve_packs_with(&format!(
            "echo >>\"$ROOT/asked-{request}\"\n[ $(wc -l <\"$ROOT/asked-{request}\") -lt {request} ] && exec \"$@\"\n\
             \"$@\" | head -c 40; exit 1"
        ));
        let run = world.engine.run("bump hrx --dry-run");
        if run.code == Some(0) {
            assert!(request > 5, "{run}");
            break;
        }
        run.exits(2).says("cannot fetch").never_says("gone");
        world.engine.run_in_vain("bump hrx", 2);
        world.sandbox.serve_packs_with("exec \"$@\"");
        world.engine.run("bump hrx --dry-run").exits(0).says("+ Zamba2_VL");
    }
}

#[test]
fn a_damaged_cache_is_made_anew() {
    let world = World::new();
    for damage in [
        "for f in objects/pack/*.pack; do head -c 60 $f >cut; mv -f cut $f; done",
        "for f in objects/pack/*.pack; do tr a-z b-za <$f >cut; mv -f cut $f; done",
        "for f in objects/pack/*.idx; do rm -f $f; echo junk >$f; done",
        "rm -f objects/pack/*.pack",
        "rm -rf objects",
        "rm -rf ./*",
        "echo '[junk' >config",
        "echo junk >HEAD",
        "echo junk >packed-refs",
        "for f in refs/followed/*; do echo junk >$f; done",
        "for f in refs/followed/*; do touch $f.lock; done",
        "here=$PWD; cd ..; rm -rf \"$here\"; touch \"$here\"",
    ] {
        for command in ["bump llama", "status", "registry build --check"] {
            println!("{command}, after: {damage}");
            world.engine.run("bump llama").exits(0);
            world.llama.change("more");
            let mut shell = world.sandbox.command("sh", &clone_of(&world.sandbox, "llamacpp"));
            world.sandbox.finished(shell.args(["-ec", damage]).output().unwrap()).exits(0);
            world.engine.run(command).exits(0);
        }
    }
}

#[test]
fn a_cache_that_cannot_be_made_names_the_way_out() {
    let Single { sandbox, app, .. } = Single::new();
    std::fs::write(sandbox.path("cache"), "a file").unwrap();
    app.run_in_vain("bump lib", 2).says("[ROOT]/cache").says("ONEBIT_PINS_CACHE");
}

#[test]
fn no_more_ssh_logins_are_under_way_than_sshd_takes() {
    let Single { sandbox, app, lib } = Single::new();
    for number in 0..20 {
        let url = format!("host{number}:{}", lib.folder.display());
        app.add_submodule(&format!("lib{number}"), &TestRepo { url, ..lib.clone() });
    }
    let ssh = "mkdir -p \"$ROOT/open/$$\"; ls \"$ROOT/open\" | wc -l >>\"$ROOT/counts\"; sleep 0.2\n\
        rmdir \"$ROOT/open/$$\"; exec sh -c \"$2\"";
    sandbox.set_env("GIT_SSH", &sandbox.shell_script("login", ssh));
    sandbox.set_env("GIT_SSH_VARIANT", "simple");
    sandbox.set_env("GIT_ALLOW_PROTOCOL", "file:ssh");
    app.run("status").exits(0);
    let counts = app.read("../counts");
    assert!(counts.lines().all(|open| open.trim().parse::<u32>().unwrap() <= 8), "{counts}");
}

#[test]
fn a_cached_commit_that_the_remote_has_since_lost_is_gone() {
    let Single { app, lib, .. } = Single::new();
    let commits = lib.grow(4, &[]);
    app.link("lib", &commits[3]);
    app.commit("Catch up");
    app.run("status").exits(0);
    lib.git(&format!("reset --quiet --hard {}", commits[1]));
    let tip = lib.change("another way");
    lib.forget_the_unreachable();
    app.run("status").exits(1).says("gone");
    app.run("bump lib --allow-rollback").exits(0);
    assert_eq!(app.pin("lib"), tip);
}

#[test]
fn a_missing_remote_is_asked_once_whatever_words_are_in_its_name() {
    for name in ["bloom-filter", "shallow", "corrupt"] {
        let Single { app, .. } = Single::new();
        app.replace(".gitmodules", "org/lib", name);
        app.git("add .gitmodules");
        let run = app.run("status -v").exits(2);
        assert_eq!(run.stderr.matches("+ fetching").count(), 1, "{run}");
    }
}
