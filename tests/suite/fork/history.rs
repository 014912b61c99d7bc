//! Forks whose upstream rewrites its history, and conflicts that a person finishes.

use crate::support::{Forked, Run, without_ids};

const STRATEGIES: [&str; 2] = ["strategy = 'merge'\n", "strategy = 'rebase'\n"];

/// One patch on two commits of upstream, which edit the same line. The mirror is where they end.
fn on_a_topic(keys: &str) -> Forked {
    let it = Forked::new(keys);
    it.upstream.set_line("core.c", 20, "draft");
    it.upstream.set_line("core.c", 20, "final");
    it.catch_up();
    it.fork.git("branch mirror");
    it.fork.set_line("core.c", 2, "our hook");
    it.pin_fork();
    it
}

#[track_caller]
fn assert_is_upstream_and_our_patch(it: &Forked) {
    let expected = it.upstream.read("core.c").replace("core.c 2\n", "our hook\n");
    assert_eq!(it.fork.read("core.c"), expected);
    assert_eq!(it.fork.git(&format!("diff --name-only {}", it.upstream.head())), "core.c");
}

fn with_and_without_a_mirror(rewrite: fn(&Forked)) {
    for strategy in STRATEGIES {
        for mirror in ["", "mirror = 'mirror'"] {
            let it = on_a_topic(&format!("{strategy}{mirror}"));
            rewrite(&it);
            it.upstream.set_line("core.c", 20, "after the rewrite");
            it.app.run("bump lib").exits(0);
            assert_is_upstream_and_our_patch(&it);
            it.app.run("check --base HEAD~").exits(0);
            it.app.run("status").says("carries 1 patch ");

            // The record of the old history must not outlive the sync that replaced it.
            it.upstream.set_line("core.c", 20, "final");
            it.app.run("bump lib").exits(0).never_says("rewrote");
            assert_is_upstream_and_our_patch(&it);
        }
    }
}

#[test]
fn only_our_patch_is_carried_onto_a_rebased_upstream() {
    with_and_without_a_mirror(|it| {
        let old = it.upstream.head();
        it.upstream.git("reset --quiet --hard HEAD~2");
        it.upstream.change("a new base");
        it.upstream.git(&format!("cherry-pick {old}~ {old}"));
    });
}

#[test]
fn only_our_patch_is_carried_onto_a_squashed_upstream() {
    with_and_without_a_mirror(|it| {
        it.upstream.git("reset --quiet --soft HEAD~2");
        it.upstream.commit("Squash the topic");
    });
}

#[test]
fn only_our_patch_is_carried_onto_an_upstream_that_starts_again_from_one_commit() {
    with_and_without_a_mirror(|it| {
        let root = it.upstream.git("commit-tree -m Import HEAD^{tree}");
        it.upstream.git(&format!("reset --quiet --hard {root}"));
    });
}

#[test]
fn our_own_merge_records_what_upstream_later_drops_and_only_once() {
    let it = on_a_topic("");
    it.upstream.change("a mistake");
    it.sync().exits(0);
    it.upstream.git("reset --quiet --hard HEAD~");
    it.upstream.set_line("core.c", 28, "an experiment");
    it.sync().exits(0).says("upstream rewrote its history");
    assert_is_upstream_and_our_patch(&it);
    it.upstream.git("revert --no-edit HEAD");
    it.sync().exits(0).never_says("rewrote");
    assert_is_upstream_and_our_patch(&it);
}

#[test]
fn a_persons_merge_of_some_other_upstream_stays() {
    let it = on_a_topic("");
    let other = it.upstream.forked_as("other/lib");
    other.change("theirs");
    it.fork.git(&format!("fetch --quiet {} main", other.url));
    it.fork.git("merge --quiet -m 'Merge upstream master' FETCH_HEAD");
    it.upstream.change("news");
    it.sync().exits(0).never_says("rewrote");
    assert_eq!(it.fork.read("theirs.txt"), "theirs");
}

#[test]
fn a_rebase_that_would_lose_a_commit_of_upstream_needs_allow_rollback() {
    let it = on_a_topic("strategy = 'rebase'\nmirror = 'mirror'");
    it.upstream.git("reset --quiet --hard HEAD~");
    it.upstream.change("another way");
    let refs = it.fork.refs();
    it.app.run_in_vain("bump lib", 1).says("loses").says("final");
    assert_eq!(it.fork.refs(), refs);
    it.app.run("bump lib --allow-rollback").exits(0);
    assert_is_upstream_and_our_patch(&it);
}

/// Runs the commands of the hint, and settles line 2 in between.
fn finish_by_hand(it: &Forked, run: &Run) {
    let hint: Vec<&str> =
        run.stderr.split("to finish by hand").nth(1).unwrap().split('`').collect();
    let (start, finish) = (hint[1], hint[hint.len() - 2]);
    it.app.beside("").shell(start).exits(1).says("CONFLICT");
    let clone = it.app.beside("fork");
    assert_eq!(clone.read("core.c").matches("<<<<<<<").count(), 1);
    clone.write("core.c", it.upstream.read("core.c").replace("their hook", "our hook"));
    clone.git("add core.c");
    clone.shell(finish).exits(0);
    it.sync().exits(0).never_says("merges").never_says("rebased");
    assert_eq!(it.fork.tree(), clone.tree());
    assert_eq!(it.fork.git(&format!("rev-list --count ..{}", it.upstream.head())), "0");
}

#[test]
fn a_conflict_pushes_nothing_and_its_commands_finish_the_sync() {
    let mut shown = String::new();
    for (strategy, is_squashed) in STRATEGIES.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let it = on_a_topic(&format!("{strategy}mirror = 'mirror'"));
        if is_squashed {
            it.upstream.git("reset --quiet --soft HEAD~2");
            it.upstream.set_line("core.c", 20, "squashed, and changed");
        }
        it.upstream.set_line("core.c", 2, "their hook");
        let (old, refs) = (it.fork.head(), it.fork.refs());
        let run = it.app.run_in_vain("bump lib", 1).says("\"our hook\"").says("in core.c");
        assert_eq!(it.fork.refs(), refs);
        shown += &run.stderr;
        finish_by_hand(&it, &run);
        assert_ne!(it.fork.git(&format!("for-each-ref --contains {old}")), "");
    }
    insta::assert_snapshot!(without_ids(shown));
}
