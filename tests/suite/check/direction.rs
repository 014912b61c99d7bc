//! `check`: which way a pin moves, whether it is on its branch, and input that allows no answer.

use crate::support::{Solo, without_ids};

#[test]
fn a_move_back_lists_the_lost_commits() {
    let solo = Solo::new();
    insta::assert_snapshot!(without_ids(solo.check_at(&solo.abc[0], "")));
    solo.app.run("check --allow-rollback").exits(0).says("allowed as a rollback");
}

#[test]
fn a_rollback_waives_direction_and_no_other_rule() {
    let solo = Solo::new();
    let sibling = solo.side_commit("sibling", &solo.abc[1]);
    let run = solo.check_at(&sibling, "").exits(1).rule("direction", "fail");
    run.says("diverged").says(&format!("loses {} C", &solo.abc[2][..12]));
    solo.app
        .run("check --allow-rollback")
        .exits(1)
        .rule("direction", "pass")
        .rule("reachable", "fail");
}

#[test]
fn a_change_that_moves_no_pin_needs_no_remote() {
    let solo = Solo::new();
    solo.app.run("check").exits(0).says("nothing differs from the base");
    solo.app.git("switch --quiet --create topic");
    solo.app.change("docs");
    std::fs::remove_dir_all(&solo.lib.folder).unwrap();
    solo.app.run("check").exits(0).rule("direction", "not-applicable").says("no pin moved");
}

#[test]
fn the_base_defaults_to_the_merge_base_and_the_head_can_be_a_commit() {
    let solo = Solo::new();
    solo.app.git("switch --quiet --create topic");
    solo.commit_pin(&solo.abc[0]);
    solo.app.change("later");
    solo.app.run("check").exits(1).says("behind by 2 commits");
    solo.app.git("switch --quiet main");
    solo.app.run("check --head topic").exits(1).says("behind by 2 commits");
    solo.app.run("check --base topic~1 --head topic").exits(0);
}

#[test]
fn a_bump_that_the_base_has_overtaken_is_behind() {
    let solo = Solo::new();
    let [d, e] = ["D", "E"].map(|subject| solo.lib.change(subject));
    solo.app.git("branch idle");
    solo.app.git("switch --quiet --create stale");
    solo.commit_pin(&d);
    solo.app.git("switch --quiet main");
    solo.commit_pin(&e);
    solo.app.run("check --head stale").exits(1).says("behind by 1 commit");
    solo.app.run("check --head idle").exits(0);
}

#[test]
fn a_pin_past_its_branch_is_never_sent_back() {
    let solo = Solo::new();
    solo.commit_pin(&solo.side_commit("next", "main"));
    solo.app.run_in_vain("bump lib", 0).says("is ahead of branch main");
}

#[test]
fn annotated_tags_are_peeled_and_ordered_as_versions() {
    let solo = Solo::new();
    solo.configure("follow = { tag = \"v*\" }");
    let tagged = ["v1.9", "v1.10-rc1", "v1.10"].map(|tag| {
        let commit = solo.lib.change(tag);
        solo.lib.git(&format!("tag --annotate --message release {tag}"));
        commit
    });
    let untagged = solo.lib.change("after");
    solo.app.run("bump lib --no-commit").exits(0);
    assert_eq!(solo.app.git("rev-parse :lib"), tagged[2]);
    solo.app.run("check").exits(0).rule("reachable", "pass");
    solo.check_at(&untagged, "").exits(1).says("is not on tags v*");
    let run = solo.check_at(&solo.lib.git("rev-parse v1.10"), "");
    run.exits(1).says("is not a commit");
}

#[test]
fn a_rebase_passes_only_if_it_drops_no_patch() {
    let solo = Solo::new();
    let [a, b, c] = &solo.abc;
    solo.lib.git("branch old");
    solo.lib.git(&format!("reset --quiet --hard {a}"));
    solo.lib.change("upstream");
    solo.lib.git(&format!("cherry-pick {b}"));
    let run = solo.check_at(&solo.lib.head(), "").exits(1).says("1 patch carried, 1 dropped");
    run.says(&format!("loses {} C", &c[..12])).says(&format!("carries {} B", &b[..12]));
    solo.app.git("reset --quiet");
    solo.app.run("bump lib").exits(1).says("--allow-rollback");

    solo.lib.git(&format!("cherry-pick {c}"));
    solo.app.run("bump lib").exits(0);
    solo.app.run("check --base HEAD~1").exits(0).says("2 patches carried, 0 dropped");
}

#[test]
fn a_rebase_loses_what_a_merge_added_by_hand() {
    let solo = Solo::new();
    let side = solo.side_commit("side", &solo.abc[1]);
    solo.lib.git("merge --quiet --no-commit side");
    solo.commit_pin(&solo.lib.change("by hand"));
    solo.lib.git("branch old");
    solo.lib.git(&format!("reset --quiet --hard {}", solo.abc[2]));
    solo.lib.git(&format!("cherry-pick {side}"));
    solo.check_at(&solo.lib.head(), "").exits(1).says("1 dropped").says("by hand");
}

#[test]
fn a_squash_is_known_by_its_tree() {
    let solo = Solo::new();
    solo.lib.git("branch old");
    solo.lib.git(&format!("reset --quiet --soft {}", solo.abc[0]));
    solo.lib.commit("B and C");
    solo.lib.change("D");
    solo.app.run("bump lib").exits(0);
    solo.app.run("check --base HEAD~1").exits(0).says("same tree").says("nothing lost");
}

#[test]
fn a_pull_requests_head_is_refused_and_its_merge_is_suggested() {
    let solo = Solo::new();
    let proposed = solo.side_commit("proposal", "main");
    solo.lib.git("update-ref refs/pull/1/head proposal");
    solo.lib.git("merge --quiet --squash proposal");
    let merged = solo.lib.commit("The proposal (#1)");
    solo.lib.git("branch --delete --force proposal");
    let run = solo.check_at(&proposed, "").exits(1).rule("direction", "pass");
    run.rule("reachable", "fail").says(&format!("bump lib --to {merged}"));
}

#[test]
fn only_the_base_can_record_an_exception() {
    let solo = Solo::new();
    let fix = solo.side_commit("fix", "main");
    let keys = format!("off_branch = [{{ commit = \"{fix}\", why = \"urgent\" }}]");
    solo.app.write("pins.toml", format!("[pins.lib]\n{keys}\n"));
    solo.app.git("add pins.toml");
    solo.check_at(&fix, "").exits(1).rule("reachable", "fail").rule("policy", "fail");
    solo.app.git("reset --quiet");
    solo.configure(&keys);
    solo.check_at(&fix, "").exits(0).says("by a recorded exception: urgent");
}

#[test]
fn a_commit_that_was_force_pushed_away_is_gone() {
    let solo = Solo::new();
    solo.lib.git(&format!("reset --quiet --hard {}", solo.abc[1]));
    let other = solo.lib.change("other");
    solo.lib.git("reflog expire --expire=now --all");
    solo.lib.git("gc --quiet --prune=now");
    solo.check_at(&other, "").exits(1).says("gone: the remote no longer has");
    solo.app.run("check --allow-rollback").exits(0);
    solo.check_at(&"1".repeat(40), "--allow-rollback").exits(1).rule("reachable", "fail");
}

#[test]
fn a_remote_that_is_down_is_cannot_tell_and_the_other_pins_are_checked() {
    let solo = Solo::new();
    let other = solo.sandbox.remote("other");
    let first = other.change("first");
    other.change("second");
    solo.app.add_submodule("other", &other);
    solo.app.commit("Add other");
    solo.app.link("other", &other.change("third"));
    solo.check_at(&solo.lib.change("D"), "").exits(0);

    std::fs::remove_dir_all(&solo.lib.folder).unwrap();
    let warm = solo.app.run("check").exits(2).rule("reachable", "cannot-tell");
    warm.says("cannot fetch https://example.test/org/lib.git");
    std::fs::remove_dir_all(solo.sandbox.path("cache")).unwrap();
    solo.app.run("check --offline").exits(2).says("this run is offline");
    solo.app
        .run("check --allow-rollback")
        .exits(2)
        .rule("direction", "cannot-tell")
        .says("ahead by 1");
    solo.app.link("other", &first);
    solo.app.run("check").exits(1).says("cannot fetch").says("behind by 1");
}

#[test]
fn added_and_removed_submodules_are_reported() {
    let solo = Solo::new();
    let other = solo.sandbox.remote("other");
    other.change("first");
    solo.app.git("rm --quiet lib");
    solo.app.add_submodule("other", &other);
    solo.app.run("check").exits(0).says("lib is removed").says("other is added");
    solo.app.link("other", &"1".repeat(40));
    solo.app.run("check").exits(1).rule("reachable", "fail");
}

#[test]
fn a_new_path_hides_neither_a_rollback_nor_a_new_branch() {
    let solo = Solo::new();
    let unreviewed = solo.side_commit("unreviewed", "main");
    solo.app.git("rm --quiet lib");
    solo.app.add_submodule("vendor/lib", &solo.lib);
    solo.app.link("vendor/lib", &solo.abc[0]);
    solo.app.run("check").exits(1).says("behind by 2 commits");
    solo.app.replace(".gitmodules", "main", "unreviewed");
    solo.app.git("add .gitmodules");
    solo.app.link("vendor/lib", &unreviewed);
    solo.app.run("check").exits(1).rule("reachable", "fail");
}

#[test]
fn a_conflicted_gitlink_is_named_and_the_other_pins_are_checked() {
    let solo = Solo::new();
    solo.app.add_submodule("twin", &solo.lib);
    solo.app.commit("Add twin");
    solo.app.git("switch --quiet --create topic");
    let d = solo.lib.change("D");
    solo.commit_pin(&d);
    solo.app.git("switch --quiet main");
    solo.commit_pin(&solo.abc[0]);
    let merge = solo.sandbox.command("git", &solo.app.folder).args(["merge", "topic"]).output();
    assert!(!merge.unwrap().status.success());
    solo.app.link("twin", &d);
    solo.app.run("check").exits(2).says("lib is in a merge conflict").says("ahead by 1 commit");
}

#[test]
fn a_missing_base_is_named_and_a_shallow_clone_is_told_what_to_fetch() {
    let solo = Solo::new();
    solo.app.run("check --base nowhere").exits(2).says("`nowhere` names no commit");
    solo.app.git("switch --quiet --create topic");
    solo.commit_pin(&solo.abc[0]);
    solo.app.git("switch --quiet main");
    let source = format!("file://{}", solo.app.folder.display());
    for (name, branches) in [("one", "--single-branch"), ("all", "--no-single-branch")] {
        solo.app
            .git(&format!("clone --quiet --depth 1 {branches} --branch topic {source} ../{name}"));
        for line in ["check", "check --base origin/main"] {
            solo.sandbox.run(&solo.sandbox.path(name), line).exits(2).says("git fetch --unshallow");
        }
    }
}
