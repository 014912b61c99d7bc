//! Moving a checkout destroys no file, and one that can't move holds nothing else up.

use crate::support::{Run, Single, TestRepo, fault_points};

/// Runs `bump lib`, or pins upstream's tip and runs `checkout`. Either must leave the checkout
/// where it is, and say so.
#[track_caller]
fn assert_stays(single: &Single, command: &str) -> Run {
    let Single { app, lib, .. } = single;
    let old = app.git("-C lib rev-parse HEAD");
    let run = if command == "checkout" {
        app.link("lib", &lib.head());
        app.run(command).exits(1)
    } else {
        let pinned = app.pin("lib");
        let run = app.run(command);
        assert!(run.code != Some(0) && app.pin("lib") == pinned, "{run}");
        run
    };
    assert_eq!(app.git("-C lib rev-parse HEAD"), old, "{run}");
    run.says("lib")
}

/// `upstream` and `work` are shell lines, after which `kept` has the user's text.
fn assert_kept(upstream: &str, work: &str, kept: &str) {
    for command in ["bump lib", "checkout"] {
        let single = Single::new();
        let checkout = single.app.check_out("lib");
        checkout.shell(work).exits(0);
        single.lib.shell(upstream).exits(0);
        single.lib.commit("Get in the way");
        assert_stays(&single, command);
        assert_eq!(checkout.read(kept), "mine\n", "after {command}");
    }
}

const IGNORE_ALL: &str = "git config core.excludesFile ~/ignore; echo '*' >~/ignore";

#[test]
fn an_untracked_folder_is_kept_when_upstream_adds_a_file_of_its_name() {
    assert_kept("echo theirs >bench", "mkdir bench; echo mine >bench/results", "bench/results");
}

#[test]
fn an_untracked_file_is_kept_when_upstream_adds_a_folder_of_its_name() {
    assert_kept("mkdir bench; echo theirs >bench/run", "echo mine >bench", "bench");
}

#[test]
fn an_untracked_symlink_is_kept_and_nothing_is_written_through_it() {
    let work = "mkdir ~/data; echo mine >~/data/run; ln -s ~/data bench";
    assert_kept("mkdir bench; echo theirs >bench/run", work, "bench/run");
}

#[test]
fn an_ignored_file_is_kept_when_upstream_starts_to_track_it() {
    assert_kept("echo theirs >config.h", &format!("{IGNORE_ALL}; echo mine >config.h"), "config.h");
}

#[test]
fn an_ignored_folder_is_kept_when_upstream_adds_a_symlink_of_its_name() {
    let work = format!("{IGNORE_ALL}; mkdir build; echo mine >build/log");
    assert_kept("ln -s out build", &work, "build/log");
}

#[test]
fn an_edit_hidden_by_skip_worktree_is_kept() {
    let work = "git update-index --skip-worktree first.txt; echo mine >first.txt";
    assert_kept("echo theirs >first.txt", work, "first.txt");
    assert_kept("rm first.txt", work, "first.txt");
}

#[test]
fn an_edit_hidden_by_assume_unchanged_is_kept() {
    let work = "git update-index --assume-unchanged first.txt; echo mine >first.txt";
    assert_kept("echo theirs >first.txt", work, "first.txt");
    assert_kept("rm first.txt", work, "first.txt");
}

#[test]
fn an_untracked_repository_is_kept_when_upstream_adds_a_file_of_its_name() {
    let work = "git init -q tool; cd tool; echo mine >x; git add x; git commit -qm Mine";
    assert_kept("echo theirs >tool", work, "tool/x");
}

#[test]
fn ignored_files_and_a_stash_that_are_not_in_the_way_stop_nothing() {
    let Single { app, lib, .. } = Single::new();
    let checkout = app.check_out("lib");
    checkout
        .shell(&format!("echo mine >first.txt; git stash -q; {IGNORE_ALL}; echo mine >a.o"))
        .exits(0);
    let tip = lib.change("second");
    app.run("bump lib").exits(0).never_says("warning");
    assert_eq!((checkout.head(), checkout.read("a.o")), (tip, "mine\n".into()));
    assert_eq!(checkout.git("show stash:first.txt"), "mine");
}

/// Adds the submodule `other`, which is one commit behind.
fn add_other(single: &Single) -> TestRepo {
    let other = single.sandbox.remote("org/other");
    other.change("first");
    single.app.add_submodule("other", &other);
    single.app.commit("Add another");
    other.change("second");
    other
}

#[test]
fn a_hidden_edit_in_one_checkout_blocks_no_other_bump() {
    let single = Single::new();
    let (other, checkout) = (add_other(&single), single.app.check_out("lib"));
    checkout.git("update-index --skip-worktree first.txt");
    checkout.write("first.txt", "mine");
    single.lib.change("first");
    assert_stays(&single, "bump lib");
    single.app.run("status").exits(0).never_says("unfinished");
    single.app.run("bump other").exits(0);
    assert_eq!(
        (single.app.pin("other"), checkout.read("first.txt")),
        (other.head(), "mine".into())
    );
}

#[test]
fn a_smudge_filter_that_always_fails_blocks_only_its_own_bump() {
    let single = Single::new();
    let (other, Single { sandbox, app, lib }) = (add_other(&single), &single);
    app.check_out("lib");
    for (key, value) in [("clean", "cat"), ("smudge", "false"), ("required", "true")] {
        sandbox.configure_git(&format!("filter.big.{key}"), value);
    }
    lib.write(".gitattributes", "*.bin filter=big\n");
    lib.write("weights.bin", "big");
    let old = lib.head();
    lib.commit("Add the weights");
    app.run("bump --all").exits(2).says("a filter fails");
    assert_eq!([app.pin("lib"), app.pin("other")], [old, other.head()]);
    let next = other.change("third");
    app.run("bump other").exits(0);
    assert_eq!(app.pin("other"), next);
}

#[test]
fn a_locked_index_in_a_checkout_stops_the_bump_and_is_left_alone() {
    let single = Single::new();
    single.app.check_out("lib");
    let lock = ".git/modules/lib/index.lock";
    single.app.write(lock, "another git's");
    single.lib.change("second");
    assert_stays(&single, "bump lib");
    assert_eq!(single.app.read(lock), "another git's");
}

/// Kills a bump at each git call after its commit. Then the shell line `work` writes `kept`.
fn assert_kept_after_a_kill(work: &str, kept: &str) {
    for due in fault_points() {
        let Single { sandbox, app, lib } = Single::new();
        let (checkout, old) = (app.check_out("lib"), app.head());
        lib.append("first.txt", " and theirs");
        let tip = lib.change("second");
        // Counts the git calls that end after the commit has landed.
        let path = sandbox.path_with_git(&format!(
            "git \"$@\"; code=$?\n\
             grep -q {old} \"$ROOT/app/.git/refs/heads/main\" && exit $code\n\
             echo >>\"$ROOT/calls\"\n\
             [ $(wc -l <\"$ROOT/calls\") -lt {due} ] || kill -KILL $PPID; exit $code"
        ));
        let killed = sandbox.tool(&app.folder, "bump lib").env("PATH", path).output().unwrap();
        if killed.status.success() {
            return assert!(due > 2 && checkout.head() == tip);
        }
        checkout.shell(work).exits(0);
        let before = checkout.read(kept);
        let run = app.run("bump lib");
        assert_eq!(run.code, Some(if checkout.head() == tip { 0 } else { 2 }), "{run}");
        assert_eq!(checkout.read(kept), before, "call {due}: {run}");
        assert_eq!(app.git("rev-parse :lib"), tip);
    }
}

#[test]
fn finishing_a_killed_bump_spares_an_edit_made_since() {
    assert_kept_after_a_kill("echo mine >first.txt", "first.txt");
}

#[test]
fn finishing_a_killed_bump_spares_a_folder_made_since() {
    let work = "rm -f second.txt; mkdir second.txt; echo mine >second.txt/results";
    assert_kept_after_a_kill(work, "second.txt/results");
}
