//! `cache`, `cache prune`, and the repacking of clones.

mod answers;
mod random_remotes;
mod shallow;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;

use crate::support::{Run, Sandbox, Single, World};

/// `other` was last used 40 days ago, and `lib` 2 days ago.
fn used_at_two_times() -> Single {
    let single = Single::new();
    let Single { sandbox, app, .. } = &single;
    let other = sandbox.remote("org/other");
    other.change("first");
    app.add_submodule("other", &other);
    app.commit("Add another");
    app.run("status").exits(0);
    sandbox.set_env("ONEBIT_PINS_NOW", "2026-02-18T00:00:00Z");
    app.run("bump lib --offline").exits(0);
    sandbox.set_env("ONEBIT_PINS_NOW", "2026-02-20T00:00:00Z");
    single
}

/// Outside any repository.
fn run(sandbox: &Sandbox, line: &str) -> Run {
    sandbox.run(&sandbox.path(""), line)
}

fn files_in(folder: PathBuf, extension: &str) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    files.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

#[test]
fn cache_lists_each_clone_and_prunes_the_idle() {
    let Single { sandbox, app, .. } = used_at_two_times();
    let listed = run(&sandbox, "cache --json").exits(0).json();
    let bytes = |at: usize| listed["remotes"][at]["bytes"].as_u64().unwrap();
    assert!(bytes(0) > 1000 && listed["total_bytes"] == bytes(0) + bytes(1), "{listed}");
    assert_eq!(listed["remotes"][1]["last_used"], "2026-01-11T00:00:00Z");

    let lines = ["cache", "cache prune", "cache prune --older-than 1d", "cache"];
    let printed = lines.map(|line| run(&sandbox, line).exits(0).stdout).concat();
    insta::with_settings!({ filters => vec![(r"\d\.\d\d kB", "#.## kB")] }, {
        insta::assert_snapshot!(printed, @r"
        REMOTE                              SIZE     LAST USED
        https://example.test/org/lib.git    #.## kB  2d ago
        https://example.test/org/other.git  #.## kB  40d ago
        2 clones, #.## kB, in [ROOT]/cache
        removed https://example.test/org/other.git
        freed #.## kB, kept 1 clone
        removed https://example.test/org/lib.git
        freed #.## kB, kept 0 clones
        0 clones, 0 B, in [ROOT]/cache
        ");
    });
    app.run("status").exits(0);
}

#[test]
fn pruning_all_takes_damaged_clones_and_nothing_foreign() {
    let Single { sandbox, .. } = used_at_two_times();
    std::fs::remove_file(files_in(sandbox.path("cache"), "git")[0].join("description")).unwrap();
    std::fs::create_dir(sandbox.path("cache/git/my-work.git")).unwrap();
    run(&sandbox, "cache prune --all").exits(0).says("removed a damaged clone").says("kept 0");
    assert_eq!(files_in(sandbox.path("cache"), "git"), [sandbox.path("cache/git/my-work.git")]);
}

#[test]
fn no_cache_is_fine_and_bad_usage_is_not() {
    let sandbox = Sandbox::new();
    run(&sandbox, "cache").exits(0).says("0 clones");
    run(&sandbox, "cache prune --all").exits(0);
    assert!(!sandbox.path("cache").exists());
    run(&sandbox, "cache prune --older-than soon").exits(2).says("a length of time");
    run(&sandbox, "cache prune --all --older-than 1d").exits(2);
    std::fs::write(sandbox.path("cache"), "a file").unwrap();
    run(&sandbox, "cache").exits(2).says("ONEBIT_PINS_CACHE");
}

#[test]
fn pruning_waits_for_a_fetch() {
    let Single { sandbox, app, .. } = Single::new();
    app.run("status").exits(0);
    let clone = files_in(sandbox.path("cache"), "git").remove(0);
    let lock = File::open(clone.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let mut prune = sandbox.tool(&sandbox.path(""), "cache prune --all");
    let mut prune = prune.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let said = BufReader::new(prune.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(said.starts_with("waiting for another run") && clone.exists(), "{said}");
    lock.unlock().unwrap();
    assert!(prune.wait().unwrap().success() && !clone.exists());
}

#[test]
fn a_clone_with_many_packs_is_repacked_and_loses_nothing() {
    for filters in ["true", "false"] {
        let world = World::new();
        world.sandbox.configure_git("uploadpack.allowFilter", filters);
        std::fs::remove_dir_all(world.sandbox.path("cache")).unwrap();
        world.engine.run("registry build --check").exits(0);
        for _ in 0..33 {
            world.llama.change("more");
            world.engine.run("status").exits(0).never_says("damaged");
        }
        let packs = files_in(world.sandbox.path("cache"), "pack");
        assert!(packs.len() < 12, "{packs:?}");
        world.engine.run("registry build --check --offline").exits(0);
        world.engine.run("bump llama").exits(0).never_says("damaged");
    }
}
