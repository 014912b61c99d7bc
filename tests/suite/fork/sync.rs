//! `fork sync`, and `bump` of a pin that is a fork.

use crate::support::{Forked, World, without_ids};

const MERGE: &str = "strategy = 'merge'";
const REBASE: &str = "strategy = 'rebase'";

/// Two patches, one in a file that upstream then changes too.
fn diverged(keys: &str) -> Forked {
    let it = Forked::new(keys);
    it.fork.set_line("core.c", 2, "our hook");
    it.fork.change("our backend");
    it.pin_fork();
    it.upstream.set_line("core.c", 20, "their draft");
    it.upstream.set_line("core.c", 20, "their fix");
    it.upstream.change("their feature");
    it
}

#[test]
fn a_merge_gives_gits_tree_and_forces_nothing() {
    let it = diverged("mirror = 'mirror'");
    it.fork.git("config receive.denyNonFastForwards true");
    let (old, tree, refs) = (it.fork.head(), it.tree_by_git("merge"), it.fork.refs());
    it.app.run("status").exits(0).says("3 commits behind, carries 2 patches");
    it.app.run_in_vain("fork sync lib --dry-run", 0).says("would push");
    it.app.run_in_vain("bump lib --dry-run", 0).says("merges upstream's");
    assert_eq!(it.fork.refs(), refs);

    insta::assert_snapshot!(without_ids(it.app.run_in_vain("fork sync lib", 0)));
    assert_eq!(it.fork.tree(), tree);
    assert_eq!(it.fork.git("log -1 --format=%P"), format!("{old} {}", it.upstream.head()));
    assert_eq!(it.fork.git("rev-parse mirror"), it.upstream.head());
    it.fork.git("fsck --full");
    it.sync().exits(0).says("up to date");
    it.app.run("bump lib").exits(0);
    it.app.run("status").exits(0).says("up to date, carries 2 patches");
}

#[test]
fn a_rebase_gives_gits_tree_and_keeps_authors_messages_and_the_old_tip() {
    let it = diverged(REBASE);
    it.fork.git("commit --quiet --amend --author 'Zoë <z@example.test>' -m Backend -m '# Why'");
    it.pin_fork();
    let patches = || it.fork.git("log -2 --format='%an %ae %at %B'");
    let (old, tree, before) = (it.fork.head(), it.tree_by_git("rebase"), patches());
    insta::assert_snapshot!(without_ids(it.app.run("bump lib").exits(0)));
    assert_eq!((it.fork.tree(), patches()), (tree, before));
    assert_eq!(it.fork.git("rev-parse HEAD~2"), it.upstream.head());
    assert_eq!(it.fork.git(&format!("rev-parse patched-{}", &old[..12])), old);
    assert_eq!(it.app.pin("lib"), it.fork.head());
    it.app.run("check --base HEAD~").exits(0).says("2 patches carried, 0 dropped");
}

#[test]
fn a_rebase_drops_what_upstream_took_in_any_form_and_that_is_no_rollback() {
    let it = Forked::new(REBASE);
    it.fork.set_line("core.c", 2, "taken as it is");
    it.fork.set_line("core.c", 12, "taken in a larger commit");
    it.fork.write("half-ours.c", "ours\n");
    it.fork.set_line("core.c", 22, "half taken");
    it.fork.change("still ours");
    it.pin_fork();
    it.upstream.change("their feature");
    it.upstream.set_line("core.c", 2, "taken as it is");
    it.upstream.replace("core.c", "core.c 12\n", "taken in a larger commit\n");
    it.upstream.replace("core.c", "core.c 22\n", "half taken\n");
    it.upstream.set_line("core.c", 30, "A larger commit");
    let tree = it.tree_by_git("rebase");
    let run = it.app.run("bump lib").exits(0);
    let run = run.says("taken as it is: upstream has").says("larger commit: upstream has");
    assert_eq!(run.stdout.matches("upstream has taken it").count(), 2);
    assert_eq!(it.fork.tree(), tree);
    it.app.run("check --base HEAD~").exits(0).says("4 patches carried");
    it.app.run("status").says("carries 2 patches");
}

#[test]
fn a_fork_without_patches_fast_forwards_to_a_tag_or_a_named_commit() {
    let it = Forked::new("follow = { tag = 'v*' }");
    let [first, tagged, _] =
        ["first", "release", "later"].map(|subject| it.upstream.change(subject));
    it.upstream.git(&format!("tag -am Release v1.0 {tagged}"));
    it.app.run(&format!("fork sync lib --to {}", &first[..9])).exits(0).says("no patch on top");
    assert_eq!(it.fork.head(), first);
    it.sync().exits(0);
    assert_eq!(it.fork.head(), tagged);
}

#[test]
fn keep_ours_settles_each_kind_of_conflict_and_says_so() {
    let it = Forked::new("keep_ours = ['hrx/']");
    it.upstream.write("hrx/gone.c", "one\n");
    it.upstream.write("hrx/clean.c", "one\n");
    it.upstream.commit("Add more");
    it.catch_up();
    it.fork.git("rm --quiet hrx/gone.c");
    it.fork.set_line("hrx/kernel.c", 5, "our kernel");
    it.fork.set_line("hrx/old.c", 5, "our old file");
    let ours = ["hrx/kernel.c", "hrx/old.c"].map(|path| it.fork.read(path));
    it.upstream.git("mv hrx/old.c hrx/renamed.c");
    it.upstream.set_line("hrx/renamed.c", 5, "their renamed file");
    it.upstream.set_line("hrx/kernel.c", 5, "their kernel");
    it.upstream.set_line("hrx/gone.c", 1, "their edit");
    it.upstream.set_line("hrx/clean.c", 1, "no conflict");

    insta::assert_snapshot!(without_ids(it.sync().exits(0)));
    assert_eq!(it.fork.git("ls-files hrx"), "hrx/clean.c\nhrx/kernel.c\nhrx/renamed.c");
    assert_eq!(["hrx/kernel.c", "hrx/renamed.c"].map(|path| it.fork.read(path)), ours);
    assert_eq!(it.fork.read("hrx/clean.c"), "no conflict\n");
    assert!(it.fork.git("log -1 --format=%b").contains("hrx/kernel.c"));
}

#[test]
fn keep_ours_leaves_a_file_against_a_folder_to_a_person() {
    let it = Forked::new("keep_ours = ['hrx/']");
    it.fork.write("hrx/tools", "a file\n");
    it.fork.commit("Add a file");
    it.upstream.write("hrx/tools/one.c", "in a folder\n");
    it.upstream.commit("Add a folder");
    it.sync().exits(1).says("\"Add a file\", in hrx/tools\n");
}

#[test]
fn patches_follow_each_kind_of_rename() {
    for strategy in [MERGE, REBASE] {
        for (rename, edited) in
            [("core.c main.c", ""), ("core.c main.c", "main.c"), ("hrx gpu", "gpu/old.c")]
        {
            let it = Forked::new(strategy);
            it.sandbox.configure_git("merge.directoryRenames", "true");
            it.fork.write("hrx/ours.c", "ours\n");
            it.fork.set_line("core.c", 2, "our hook");
            it.pin_fork();
            it.upstream.git(&format!("mv {rename}"));
            if !edited.is_empty() {
                it.upstream.append(edited, "more\n");
            }
            it.upstream.change("Rename");
            let tree = it.tree_by_git(if strategy == MERGE { "merge" } else { "rebase" });
            it.app.run("bump lib").exits(0);
            assert_eq!(it.fork.tree(), tree, "{strategy} {rename} {edited}");
        }
    }
}

#[test]
fn merge_drivers_in_gitattributes_apply_as_they_do_in_git() {
    let it = Forked::new("");
    it.upstream.write("hrx/.gitattributes", "kernel.c merge=union\n");
    it.upstream.commit("Merge kernels by union");
    it.catch_up();
    it.fork.set_line("hrx/kernel.c", 5, "ours");
    it.upstream.set_line("hrx/kernel.c", 5, "theirs");
    let version = it.app.git("version").split('.').nth(1).unwrap().parse::<u32>().unwrap();
    let tree = it.tree_by_git("merge");
    // An older git reads attributes only from a work tree, so there the conflict stands.
    it.sync().exits(if version < 43 { 1 } else { 0 });
    assert_eq!(it.fork.tree() == tree, version >= 43);
}

#[test]
fn a_fork_and_an_upstream_that_merged_each_other_have_two_bases() {
    let it = Forked::new("");
    let ours = it.fork.set_line("core.c", 2, "ours");
    it.upstream.set_line("core.c", 20, "theirs");
    it.fork.git(&format!("pull --quiet --no-rebase {} main", it.upstream.url));
    it.upstream.git(&format!("pull --quiet --no-rebase {} {ours}", it.fork.url));
    it.fork.set_line("core.c", 8, "ours again");
    it.upstream.set_line("core.c", 28, "theirs again");
    let tree = it.tree_by_git("merge");
    it.sync().exits(0);
    assert_eq!(it.fork.tree(), tree);
}

#[test]
fn the_requests_do_not_grow_with_the_commits_or_the_files() {
    let requests = |commits: usize| {
        let it = diverged(REBASE);
        (0..commits).for_each(|at| drop(it.upstream.set_line("hrx/old.c", 1, &format!("v{at}"))));
        it.app.run("fork sync lib -v").exits(0).stderr.matches("+ fetching").count()
    };
    assert_eq!(requests(2), requests(12));
}

#[test]
fn a_rejected_push_gives_the_servers_reason_and_leaves_the_pin() {
    let it = diverged(MERGE);
    it.fork.protect("*", "GH006: protected branch");
    let refs = it.fork.refs();
    insta::assert_snapshot!(without_ids(it.app.run_in_vain("bump lib", 1).never_says("merges")));
    it.sync().exits(1).says("GH006");
    assert_eq!(it.fork.refs(), refs);
}

#[test]
fn a_sync_that_stopped_at_any_ref_completes_on_the_next_run() {
    for stop in ["refs/heads/main", "refs/heads/mirror"] {
        let it = diverged(&format!("{REBASE}\nmirror = 'mirror'"));
        let tree = it.tree_by_git("rebase");
        it.fork.protect(stop, "not now");
        it.app.run_in_vain("bump lib", 1).says("pushed in part").never_says("nothing was changed");
        it.fork.unprotect();
        it.app.run("bump lib").exits(0);
        assert_eq!((it.fork.tree(), it.app.pin("lib")), (tree, it.fork.head()));
        assert_eq!(it.fork.git("rev-parse mirror"), it.upstream.head());
        assert_eq!(it.fork.git("tag").lines().count(), 1);
    }
}

#[test]
fn the_lease_keeps_a_patch_that_was_pushed_meanwhile() {
    let it = diverged(REBASE);
    let race = "if [ $1 = push ] && mkdir $ROOT/raced 2>/dev/null; then\n\
                env -u GIT_DIR git -C $ROOT/remotes/ours/lib.git commit -q --allow-empty -m Meanwhile\n\
                fi\nexec git \"$@\"";
    it.sandbox.set_env("PATH", &it.sandbox.path_with_git(race));
    assert_ne!(it.sync().says("someone else pushed").code, Some(0));
    it.sync().exits(0);
    assert_eq!(it.fork.git("log -1 --format=%s"), "Meanwhile");
    assert_eq!(it.fork.git("rev-parse HEAD~3"), it.upstream.head());
}

#[test]
fn the_mirror_never_gets_a_patch_and_loses_no_commit() {
    let it = diverged("mirror = 'mirror'");
    it.app
        .write("pins.toml", format!("[pins.lib]\nmin_age = '300d'\n{}", it.app.read("pins.toml")));
    it.sync().exits(0).says("up to date");
    assert_eq!(it.fork.git("branch --list mirror"), "");

    it.app.git("restore pins.toml");
    let stray = it.fork.git("commit-tree -p HEAD~2 -m Stray HEAD^{tree}");
    it.fork.git(&format!("branch mirror {stray}"));
    it.sync().exits(0);
    assert_eq!(it.fork.git(&format!("rev-parse mirror-{}", &stray[..12])), stray);
}

#[test]
fn what_is_no_fork_or_is_held_or_unrelated_is_refused() {
    let it = diverged("");
    it.app.run("fork sync lib --offline").exits(2).says("offline");
    it.app.run("fork sync lib --to nowhere").exits(2).says("no branch, tag or commit `nowhere`");
    let other = it.sandbox.remote("other");
    other.change("unrelated");
    it.app.replace("pins.toml", &it.upstream.url, &other.url);
    it.sync().exits(1).says("shares no history");
    it.app.append("pins.toml", REBASE);
    it.sync().exits(1).says("shares no history");
    it.app.run("hold lib --why waiting").exits(0);
    it.sync().exits(0).says("held: waiting");
    it.app.write("pins.toml", "");
    it.sync().exits(2).says("not configured as a fork").says("[pins.lib.fork]");
}

#[test]
fn bump_hrx_syncs_both_forks_and_check_is_green() {
    for strategy in [MERGE, REBASE] {
        let world = World::new();
        let [llama, hrx_system] = world.fork_the_pair(strategy);
        let checkout = world.engine.check_out(World::LLAMA);
        world.move_upstream();
        let named = world.llama.head();
        world.llama.change("Not tested yet");

        hrx_system.protect("*", "not now");
        world.engine.run_in_vain("bump hrx", 1).says("no pin has moved").says("the fork of llama");
        hrx_system.unprotect();
        world.engine.run("bump hrx").exits(0).says("Zamba2_VL").never_says("warning");
        assert_eq!(world.engine.pin(World::HRX_SYSTEM), hrx_system.head());
        assert_eq!([world.engine.pin(World::LLAMA), checkout.head()], [llama.head(), llama.head()]);
        assert_eq!(llama.git(&format!("log --no-merges --format=%s {named}..")), "Patch llama");
        world.engine.run("check --base HEAD~ --no-require-gate").exits(0).rule("pair", "pass");
        world.engine.run_in_vain("bump hrx", 0).says("up to date");
    }
}

#[test]
fn a_conflict_in_one_member_of_a_pair_pushes_neither_and_bump_llama_only_catches_up() {
    let world = World::new();
    let [llama, hrx_system] = world.fork_the_pair("");
    hrx_system.write("include/loomc/link_index.h", "ours\n");
    hrx_system.commit("Rewrite the header");
    let tip = llama.change("A merged pull request");
    world.move_upstream();
    world.engine.run_in_vain("bump hrx", 1).says("Rewrite the header").never_says("merges");
    world.engine.run("status").exits(0).says("1 commit behind its own branch main");
    world.engine.run("bump llama").exits(0);
    assert_eq!([llama.head(), world.engine.pin(World::LLAMA)], [tip.clone(), tip]);
}
