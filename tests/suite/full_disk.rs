//! Writes that fail for want of space. A limit on file size stands in for the disk, since any user
//! may set one.

use crate::support::{Single, TestRepo, World};

#[test]
fn whichever_write_runs_out_of_space_the_bump_is_whole_or_absent() {
    let world = World::new();
    world.move_upstream();
    let (engine, before) = (&world.engine, world.engine.state());
    let mut failures = 0;
    for blocks in 0.. {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" bump hrx");
        let mut shell = world.sandbox.command("sh", &engine.folder);
        let run = world.sandbox.finished(
            shell.args(["-c", &script, env!("CARGO_BIN_EXE_onebit-pins")]).output().unwrap(),
        );
        if run.code == Some(0) {
            break;
        }
        run.exits(2).says("error:");
        assert_eq!(engine.state(), before, "with files of at most {blocks} blocks");
        failures += 1;
        assert!(failures < 100);
    }
    assert!(failures > 2);
    assert_eq!(engine.pin(World::LLAMA), world.llama.head());
    assert_eq!(engine.git("status --porcelain"), "");
    engine.run("registry build --check").exits(0);
}

/// `lib` is checked out, and its next commit changes one file and adds another, both large.
fn with_large_files() -> (Single, TestRepo) {
    let single = Single::new();
    let checkout = single.app.check_out("lib");
    single.lib.write("first.txt", "changed\n".repeat(10_000));
    single.lib.write("added.txt", "added\n".repeat(10_000));
    single.lib.commit("Grow");
    (single, checkout)
}

/// Bumps with a git that runs out of space where `script` says.
#[track_caller]
fn bump_with_git(single: &Single, script: &str) -> crate::support::Run {
    let path = single.sandbox.path_with_git(&format!("trap '' XFSZ; {script}; exec git \"$@\""));
    let bump = single.sandbox.tool(&single.app.folder, "bump lib").env("PATH", path).output();
    single.sandbox.finished(bump.unwrap())
}

#[test]
fn a_checkout_that_cannot_be_written_is_put_back_and_moved_by_the_next_run() {
    let without_index = "git \"$@\"; git reset -q HEAD@{1}; exit 1";
    for failure in ["ulimit -f 8", &format!("{{ ulimit -f 8; {without_index}; }}")] {
        let (single, checkout) = with_large_files();
        bump_with_git(&single, &format!("case $1 in checkout*) {failure}; esac"))
            .exits(2)
            .says("cannot move the checkout in lib")
            .says("would undo the bump");
        single.app.run("bump lib").exits(0).never_says("warning");
        assert_eq!(single.app.git("status --porcelain"), "");
        assert_eq!(checkout.read("added.txt").len(), 60_000);
    }
}

#[test]
fn an_edit_to_a_half_written_checkout_is_kept() {
    let (single, checkout) = with_large_files();
    bump_with_git(&single, "case $1 in checkout*) ulimit -f 8; esac").exits(2).says("committed");
    checkout.write("first.txt", "mine");
    single.app.run("bump lib").exits(0);
    assert_eq!((checkout.head(), checkout.read("first.txt")), (single.lib.head(), "mine".into()));
}

#[test]
fn every_bump_exits_2_while_a_checkout_is_left_behind() {
    let (single, checkout) = with_large_files();
    bump_with_git(&single, "case $1 in checkout*) exit 1; esac").exits(2).says("committed");
    checkout.write("first.txt", "mine");
    for _ in 0..2 {
        let run = single.app.run("bump lib --json").exits(2);
        assert_eq!(run.json()["left_behind"].as_array().unwrap().len(), 1, "{run}");
    }
    checkout.git("stash --quiet");
    single.app.run("bump lib").exits(0);
    assert_eq!(single.app.git("status --porcelain"), "");
}

#[test]
fn a_checkouts_fetch_that_breaks_off_leaves_nothing_to_mislead_the_next() {
    let (single, _) = with_large_files();
    let noise: Vec<u8> = (0..40_000_u32)
        .map(|at| (at.wrapping_mul(at).wrapping_mul(2_654_435_761) >> 24) as u8)
        .collect();
    single.lib.write("noise", noise);
    single.lib.commit("Add noise");
    bump_with_git(&single, "case $1$GIT_DIR in fetch*/lib/.git) ulimit -f 8; esac")
        .exits(2)
        .says("cannot fetch");
    single.app.run("bump lib").exits(0).never_says("warning");
    assert_eq!(single.app.git("status --porcelain"), "");
}

#[test]
fn a_full_disk_is_not_taken_for_a_damaged_cache() {
    let single = Single::new();
    let full = "echo \"fatal: sha1 file '$GIT_DIR/x' write error. Out of diskspace\" >&2; exit 128";
    let run = bump_with_git(&single, &format!("[ $1 != fetch ] || {{ {full}; }}"));
    run.exits(2).says("the disk is full").never_says("damaged");
}
