//! Patches that fit the old pin.

use super::Dependent;

/// The lines "line 1" to "line 40", with some replaced.
fn code(edits: &[(usize, &str)]) -> String {
    let line = |number| match edits.iter().find(|(at, _)| *at == number) {
        Some((_, text)) => format!("{text}\n"),
        None => format!("line {number}\n"),
    };
    (1..=40).map(line).collect()
}

fn pinned() -> Dependent {
    Dependent::new(&[("a.c", &code(&[]))], &[])
}

/// As git writes it.
fn patch(it: &Dependent, from: &[(usize, &str)], to: &[(usize, &str)]) -> String {
    it.lib.write("a.c", code(from));
    it.lib.git("add a.c");
    it.lib.write("a.c", code(to));
    let patch = it.lib.git("diff") + "\n";
    it.lib.git("reset --quiet --hard");
    patch
}

#[test]
fn each_patch_applies_conflicts_needs_fuzz_or_is_upstream() {
    let it = pinned();
    for (name, line) in [("applies", 5), ("conflicts", 15), ("fuzzy", 25), ("taken", 35)] {
        it.ours(&[(&format!("p/{name}.patch"), &patch(&it, &[], &[(line, name)]))]);
    }
    let stale = patch(&it, &[(15, "long ago")], &[(15, "ours")]);
    let foreign = stale.replace("a.c", "elsewhere.c");
    it.ours(&[("stale.diff", &stale), ("foreign.patch", &foreign), ("junk.patch", "@@ -")]);
    it.upstream("Change", &[("a.c", &code(&[(15, "theirs"), (22, "near"), (35, "taken")]))]);
    let expected = [
        "breaks patch p/conflicts.patch p/conflicts.patch:5",
        "look patch p/fuzzy.patch p/fuzzy.patch:5",
        "look patch p/taken.patch p/taken.patch:5",
    ];
    assert_eq!(it.placed_findings(), expected);
    it.app.run("impact lib").exits(1).says("only with fuzz").says("already upstream");
}

#[test]
fn a_patch_is_tried_on_top_of_those_that_it_needs() {
    let it = pinned();
    let first = patch(&it, &[], &[(10, "one")]);
    let second = patch(&it, &[(10, "one")], &[(10, "two"), (30, "two")]);
    it.ours(&[("b.patch", &first), ("a.patch", &second)]);
    it.upstream("Change", &[("a.c", &code(&[(20, "apart")]))]);
    assert_eq!(it.placed_findings(), [""; 0]);
    it.upstream("Change", &[("a.c", &code(&[(30, "theirs")]))]);
    assert_eq!(it.placed_findings(), ["breaks patch a.patch a.patch:14"]);
    it.upstream("Change", &[("a.c", &code(&[(10, "theirs")]))]);
    assert_eq!(
        it.placed_findings(),
        ["breaks patch b.patch b.patch:5", "look patch a.patch a.patch:5"]
    );
}

#[test]
fn the_policy_or_a_folders_name_says_whose_a_patch_is() {
    let it = pinned();
    let text = patch(&it, &[], &[(10, "ours")]);
    let fork = it.lib.sandbox.remote("org/fork");
    fork.change("first");
    it.app.add_submodule("fork", &fork);
    it.ours(&[("patches/fork/a.patch", &text), ("fix.txt", &text)]);
    it.upstream("Change", &[("a.c", &code(&[(10, "theirs")]))]);
    assert_eq!(it.placed_findings(), [""; 0]);
    it.ours(&[("pins.toml", "[pins.lib]\npatches = [\"*.txt\"]\n")]);
    assert_eq!(it.placed_findings(), ["breaks patch fix.txt fix.txt:5"]);
}

#[test]
fn half_a_patch_is_not_dropped_unnoticed() {
    let it = pinned();
    let taken = (10, "taken");
    let rest = patch(&it, &[taken], &[taken, (30, "only ours")]);
    it.ours(&[("fix.patch", &patch(&it, &[], &[taken, (30, "only ours")]))]);
    let new = it.upstream("Change", &[("a.c", &code(&[taken]))]);
    it.app.run("impact lib").exits(1).says("is only partly upstream");
    it.app.git("branch --force main");
    it.app.link("lib", &new);
    it.app.git("rm --quiet fix.patch");
    it.app.git("commit --quiet --message Bump");
    it.app.run("check --base main").says("fix.patch is deleted, but upstream lacks 1 of its 2");
    for (path, text) in [("rest.patch", rest.as_str()), ("fix.patch", rest.as_str())] {
        it.app.git("rm --quiet --ignore-unmatch rest.patch");
        it.ours(&[(path, text)]);
        it.app.run("check --base main").exits(0).never_says("fix.patch");
    }
    it.ours(&[("fix.patch", &rest.replace("line 29", "botched"))]);
    it.app.run("check --base main").exits(1).says("fix.patch conflicts");
}

#[test]
fn a_hunk_that_is_upstream_is_named_beside_a_conflict() {
    let it = pinned();
    it.ours(&[("x.patch", &patch(&it, &[], &[(5, "taken"), (25, "ours")]))]);
    it.upstream("Change", &[("a.c", &code(&[(5, "taken"), (25, "theirs")]))]);
    it.app.run("impact lib").exits(1).says("partly upstream (x.patch:5), and conflicts");
}

#[test]
fn a_patch_for_a_folder_and_one_that_only_makes_a_file_are_tried_too() {
    let it = pinned();
    let for_folder = patch(&it, &[], &[(15, "ours")]).replace("a.c", "b.c");
    let it = Dependent::new(&[("src/b.c", &code(&[]))], &[]);
    let makes = "--- /dev/null\n+++ b/new.c\n@@ -0,0 +1 @@\n+ours\n";
    it.ours(&[("one/folder.patch", &for_folder), ("two/makes.patch", makes)]);
    it.upstream("Change", &[("src/b.c", &code(&[(15, "theirs")])), ("new.c", "theirs\n")]);
    assert_eq!(it.findings(), ["breaks patch two/makes.patch", "look patch one/folder.patch"]);
}
