//! `bump`: where pins go, and its flags.

mod commits;
mod faults;
mod large_files;
mod policy;
mod workspace;

use insta::assert_snapshot;

use crate::support::{Single, World, without_ids};

#[test]
fn a_pair_and_its_registry_move_in_one_commit() {
    let world = World::new();
    world.move_upstream();
    let (engine, before) = (&world.engine, world.engine.head());
    assert_snapshot!("pair", without_ids(engine.run("bump hrx")));
    assert_snapshot!("pair_commit", without_ids(engine.git("show --name-status --format=%B")));
    assert_eq!(engine.git("rev-parse HEAD~"), before);
    assert_eq!(engine.pin(World::LLAMA), world.llama.head());
    assert_eq!(engine.pin(World::HRX_SYSTEM), world.hrx_system.head());
    // Unlike `git status`, this doesn't refresh the index first.
    assert_eq!(engine.git("diff-index HEAD"), "");
    engine.run("registry build --check").exits(0);
    engine.run_in_vain("bump hrx", 0).says("hrx: up to date");
}

#[test]
fn a_pair_goes_to_the_tested_commits_and_a_member_to_its_own_branch() {
    let world = World::new();
    world.move_upstream();
    let (engine, tested) = (&world.engine, world.llama.head());
    let untested = world.llama.change("untested");
    engine.run("bump hrx").exits(0);
    assert_eq!(engine.pin(World::LLAMA), tested);
    world.hrx_system.change("untested");
    engine.run("bump llama").exits(0).says("pin line only").says("`check` won't pass this yet");
    assert_eq!(engine.pin(World::LLAMA), untested);
    assert_eq!(engine.git("diff --name-only HEAD~"), [World::REGISTRY, World::LLAMA].join("\n"));
    engine.run_in_vain("bump hrx", 1).says("behind by 1 commit");
}

#[test]
fn a_dry_run_prints_the_plan_that_a_bump_carries_out() {
    let world = World::new();
    world.move_upstream();
    let mut planned = world.engine.run_in_vain("bump hrx --dry-run --json", 0).json();
    let done = world.engine.run("bump hrx --json").exits(0).json();
    assert_eq!((&done["version"], &planned["bumps"][0]["outcome"]), (&1.into(), &"planned".into()));
    assert_eq!(done["bumps"][0]["moves"][0]["gained"].as_array().unwrap().len(), 3);
    planned["bumps"][0]["outcome"] = "committed".into();
    planned["bumps"][0]["commit"] = world.engine.head().into();
    assert_eq!(planned, done);
}

#[test]
fn no_commit_stages_and_a_later_bump_commits() {
    let world = World::new();
    world.move_upstream();
    let (engine, before) = (&world.engine, world.engine.head());
    engine.run("bump hrx --no-commit").exits(0).says("hrx: staged");
    assert_eq!(engine.head(), before);
    assert_eq!(
        engine.git("status --porcelain"),
        "M  registry/architectures.json\nM  third_party/hrx-system\nM  third_party/llama.cpp"
    );
    engine.run_in_vain("bump hrx --no-commit", 0);
    engine.run("bump hrx").exits(0).says("committed");
    assert_eq!(engine.git("status --porcelain"), "");
}

#[test]
fn all_makes_a_commit_for_each_and_goes_on_past_a_failure() {
    let world = World::new();
    let engine = &world.engine;
    let [down, other] = ["down", "other"].map(|name| {
        let remote = world.sandbox.remote(name);
        remote.change("first");
        engine.add_submodule(name, &remote);
        remote.change("second");
        remote
    });
    let before = engine.commit("Add two more");
    world.move_upstream();
    std::fs::remove_dir_all(&down.folder).unwrap();
    engine.run("bump --all").exits(2).says("down: failed");
    let subjects = engine.git(&format!("log --reverse --format=%<(10,trunc)%s {before}.."));
    assert_eq!(subjects, "Bump hrx..\nBump oth..");
    assert_eq!(engine.pin("other"), other.head());
}

#[test]
fn to_takes_a_commit_a_short_id_a_tag_or_a_branch() {
    let Single { app, lib, .. } = Single::new();
    let commits = ["a", "b", "c", "d", "e"].map(|message| lib.change(message));
    lib.git(&format!("tag --annotate -m tag v1 {}", commits[2]));
    lib.git(&format!("branch stable {}", commits[3]));
    for (rev, commit) in [&commits[0], &commits[1][..9], "v1", "lib=stable"].iter().zip(&commits) {
        app.run(&format!("bump lib --to {rev}")).exits(0);
        assert_eq!(&app.pin("lib"), commit);
    }
    app.run_in_vain("bump lib --to nowhere", 2).says("no branch, tag or commit `nowhere`");
    app.run_in_vain(&format!("bump lib --to {}", "1".repeat(40)), 1).says("111111111111");
}

#[test]
fn to_on_a_pair_names_a_commit_of_the_pair_repository_or_of_a_member() {
    let world = World::new();
    world.move_upstream();
    let (engine, named, llama) = (&world.engine, world.pair.head(), world.llama.head());
    let [between, _] = ["between", "newest"].map(|message| world.llama.change(message));
    world.name_pair();
    engine.run(&format!("bump hrx --to {named}")).exits(0);
    assert_eq!(engine.pin(World::LLAMA), llama);
    engine.run(&format!("bump hrx --to llama={between}")).exits(0);
    assert_eq!(engine.pin(World::LLAMA), between);
    engine.run_in_vain("bump llama hrx-system --to main", 2).says("--to PIN=REV");
    engine.run_in_vain("bump llama --to hrx-system=main", 2).says("doesn't move");
}

#[test]
fn backwards_and_sideways_are_refused_with_the_lost_commits() {
    let Single { app, lib, .. } = Single::new();
    let first = lib.head();
    lib.change("keep me");
    app.run("bump lib").exits(0);
    assert_snapshot!("backwards", app.run_in_vain(&format!("bump lib --to {first}"), 1));
    lib.git("reset --quiet --hard HEAD~");
    let sibling = lib.change("sibling");
    app.run_in_vain("bump lib", 1).says("diverged").says("keep me");
    app.run("bump lib --allow-rollback").exits(0);
    assert_eq!(app.pin("lib"), sibling);
    assert_snapshot!("rollback_commit", app.git("log -1 --format=%B"));
}

#[test]
fn a_pin_ahead_of_its_branch_stays() {
    let Single { app, lib, .. } = Single::new();
    lib.git("switch --quiet --create topic");
    lib.change("ahead");
    app.run("bump lib --to topic").exits(0).says("is not on branch main");
    app.run_in_vain("bump lib", 0).says("is ahead of branch main");
    app.run("status").exits(0).says("1 commit ahead");
}

#[test]
fn tags_are_peeled_and_ordered_as_versions() {
    let Single { app, lib, .. } = Single::new();
    app.write("pins.toml", "[pins.lib]\nfollow = { tag = \"v*\" }\n");
    app.commit("Follow tags");
    app.run_in_vain("bump lib", 2).says("has no tags v*");
    for (tags, subject) in [
        (&["v1.9", "v1.10"][..], "Bump lib to v1.10"),
        (&["v2.0-rc2", "v2.0"], "Bump lib v1.10 → v2.0"),
    ] {
        for tag in tags {
            lib.change(tag);
            lib.git(&format!("tag --annotate -m release {tag}"));
        }
        let tagged = lib.head();
        lib.change("unreleased");
        lib.git("tag --force nightly-99");
        app.run("bump lib").exits(0);
        assert_eq!(app.pin("lib"), tagged);
        assert_eq!(app.git("log -1 --format=%s"), subject);
    }
    lib.git("tag --delete v2.0");
    app.run_in_vain("bump lib", 0).says("is ahead of tags v*");
}

/// The pin `kernels`, kept in `kernels.config` and read from `lib`.
fn with_file_pin(value: impl Fn(String) -> String, more: &str) -> Single {
    let single = Single::new();
    let (id, url) = (single.lib.head(), &single.lib.url);
    single
        .app
        .write("kernels.config", format!("# was {id}\r\nsha={}\r\npath=x", value(id.clone())));
    single.app.write(
        "pins.toml",
        format!("[pins.kernels]\nurl = \"{url}\"\nfile = {{ path = \"kernels.config\", key = \"sha\" }}\n{more}"),
    );
    single.app.commit("Pin the kernels");
    single
}

#[test]
fn a_file_pin_changes_its_value_and_no_other_byte() {
    let Single { app, lib, .. } = with_file_pin(|id| id, "");
    let (old, new) = (lib.head(), lib.change("second"));
    app.run("bump kernels").exits(0);
    assert_eq!(app.read("kernels.config"), format!("# was {old}\r\nsha={new}\r\npath=x"));
    assert_eq!(app.git("status --porcelain"), "");
}

#[test]
fn a_short_or_capital_file_pin_is_a_finding_offline() {
    for (single, fault) in [
        (with_file_pin(|id| id[..12].to_owned(), ""), "is shortened"),
        (with_file_pin(|id| id.to_uppercase(), ""), "is in capitals"),
    ] {
        for command in ["status --offline", "bump kernels --offline"] {
            single.app.run_in_vain(command, 1).says("kernels.config:2").says(fault);
        }
    }
}

#[test]
fn a_private_pin_shows_ids_and_counts_only() {
    let Single { app, lib, .. } =
        with_file_pin(|id| id, "private = true\nfollow = { tag = \"v*\" }\n");
    let (old, new) = (lib.head(), lib.change("secret kernel"));
    lib.git("tag v1-secret");
    let back = format!("bump kernels --to {old}");
    for command in [
        "status -v",
        "status --json",
        "bump kernels --dry-run --json",
        "bump kernels -v",
        &back,
        &format!("{back} --allow-rollback"),
    ] {
        app.run(command).says(&new[..12]).never_says("secret");
    }
    let history = app.git("log --format=%B") + &app.git("reflog");
    assert!(history.contains("ahead by 1 commit") && !history.contains("secret"), "{history}");
}

#[test]
fn an_unknown_name_lists_the_known_ones() {
    World::new().engine.run_in_vain("bump lama", 2).says("known names: hrx, llama, hrx-system");
}
