//! A tree of the gate's own: it has the tracked content and the pins, and nothing else.

use super::{IS_GOOD, Rig, build, script};

#[test]
fn the_gate_tests_the_pins_and_the_edits_and_leaves_the_users_checkouts_alone() {
    let rig = Rig::on_a_branch(&script(
        "a",
        &format!("{IS_GOOD} && grep -q edited README && ! test -e stray"),
    ));
    let checkout = rig.app.check_out("lib");
    checkout.write("answer", "my experiment\n");
    checkout.commit("Try something");
    rig.app.write("README", "edited");
    rig.app.write("stray", "");
    let before = (rig.app.state(), checkout.state());
    rig.run("gate run").exits(0).says("your checkout in lib differs from its pin");
    assert_eq!((rig.app.state(), checkout.state()), before);
    rig.run("gate status").exits(0).never_says("untracked");
}

#[test]
fn nothing_that_a_run_wrote_at_any_depth_is_there_for_the_next_build() {
    let litter = "gen lib/gen lib/inner/gen";
    let step = build(&format!("for f in {litter}; do ! test -e $f && touch $f || exit; done"));
    let second = step.replace("builds.main", "builds.second");
    let rig = Rig::on_a_branch(&format!("{step}{second}{}", script("a", &format!("ls {litter}"))));
    rig.lib.write(".gitignore", "gen\n");
    rig.nest();
    rig.run("gate run").exits(0);
    rig.run("gate run --rerun").exits(0);
}

#[test]
fn a_submodule_that_is_gone_or_no_longer_wanted_is_gone_from_the_tree() {
    let rig =
        Rig::on_a_branch(&format!("recursive = true\n{}", script("a", "test -e lib/inner/word")));
    rig.nest();
    rig.run("gate run").exits(0);
    rig.app.replace("pins.toml", "recursive = true", "recursive = false");
    rig.run("gate run").exits(1);
    rig.app.git("restore pins.toml");
    rig.run("gate run --rerun").exits(0);
    rig.lib.git("rm --quiet inner");
    rig.lib.commit("Drop inner");
    rig.run("bump lib").exits(0);
    rig.run("gate run").exits(1);
}

#[test]
fn a_build_can_ask_git_for_its_version_and_cannot_turn_the_gate_on_the_users_tree() {
    let rig =
        Rig::on_a_branch(&script("a", "git describe --tags >> $HOME/ran; rm -rf .git lib/.git"));
    rig.sandbox.set_env("ONEBIT_PINS_GATE_DIR", "gate");
    rig.app.git("tag v1.0");
    rig.app.write("notes", "mine");
    rig.run("gate run").exits(0);
    rig.run("gate run --rerun").exits(0);
    assert_eq!((&*rig.ran(), &*rig.app.read("notes")), ("v1.0 v1.0", "mine"));
}

#[test]
fn a_folder_that_the_gate_did_not_make_is_not_taken_for_its_tree() {
    let rig = Rig::on_a_branch(&script("a", "true"));
    rig.write("mine/source/notes", "mine");
    rig.sandbox.set_env("ONEBIT_PINS_GATE_DIR", "../mine");
    rig.run("gate run").exits(2).says("files that the gate didn't make");
    assert_eq!(rig.app.read("../mine/source/notes"), "mine");
}

#[test]
fn the_private_tree_is_copied_too() {
    let rig = Rig::on_a_branch(
        &(build("cp {private}/lib/answer {build}; ! test -e {private}/stray")
            + &script("a", "true")),
    );
    let private = rig.sandbox.repo("private");
    private.add_submodule("lib", &rig.lib);
    private.commit("Start");
    private.write("stray", "");
    rig.run("gate run --private ../private").exits(0);
    assert!(!private.folder.join("lib/answer").exists());
}

#[test]
fn neither_the_folders_above_nor_gits_variables_lead_to_the_users_files() {
    let looks_up =
        "d=$PWD; while [ $d != / ]; do test ! -e $d/stray || exit 1; d=$(dirname $d); done";
    let rig = Rig::new(&format!(
        "{}{}",
        script("above", looks_up),
        script("variables", "test -z \"$GIT_DIR\"")
    ));
    rig.app.write("stray", "");
    rig.sandbox.set_env("GIT_DIR", rig.app.folder.join(".git").to_str().unwrap());
    rig.run("gate run").exits(0);
}

#[test]
fn nested_submodules_are_tested_by_default_and_a_flat_run_covers_only_a_flat_policy() {
    let rig = Rig::on_a_branch(&script("a", "! grep -s broken lib/inner/word"));
    let inner = rig.nest();
    inner.write("word", "broken\n");
    rig.lib.link("inner", &inner.commit("Break it"));
    rig.lib.git("commit --quiet -m 'Move inner'");
    rig.run("bump lib").exits(0);
    let flat = rig.app.read("pins.toml").replace("[gate]\n", "[gate]\nrecursive = false\n");
    rig.write("flat.toml", &flat);
    rig.run("gate run --config ../flat.toml").exits(0);
    rig.run("gate status").exits(2);
    rig.run("gate run").exits(1);
}

#[test]
fn a_submodule_that_sources_leaves_out_is_never_fetched() {
    let rig = Rig::new(&format!("sources = ['lib']\n{}", script("a", IS_GOOD)));
    let theme = rig.sandbox.remote("theme");
    theme.change("first");
    rig.app.add_submodule("theme", &theme);
    rig.app.commit("Add a theme");
    std::fs::remove_dir_all(&theme.folder).unwrap();
    rig.run("gate run").exits(0);
    rig.run("gate status").exits(0);
}

#[test]
fn old_logs_go_by_themselves() {
    let rig = Rig::new(&script("a", "true"));
    for _ in 0..23 {
        rig.run("gate run --rerun").exits(0);
    }
    let logs = rig.app.shell("ls .git/onebit-pins/gate/logs").stdout;
    assert_eq!(logs.lines().count(), 20, "{logs}");
    assert!(logs.contains("-23\n") && !logs.contains("-3\n"), "{logs}");
}
/// A check that writes down each file's mode and checksum.
const LIST_FILES: &str = "find . -name .git -prune -o -type f -print | sort | while read f; \
     do echo $f $(ls -l $f | cut -c1-10) $(cksum < $f); done > $HOME/ran";

/// Returns the files of the warm tree, which must be those of a new recursive clone.
fn assert_like_a_new_clone(rig: &Rig) -> String {
    rig.run("gate run --rerun").exits(0);
    let warm = rig.ran();
    rig.app.git("clone --quiet --recursive . ../new");
    let new = rig.sandbox.path("new");
    assert!(rig.sandbox.command("sh", &new).args(["-c", LIST_FILES]).status().unwrap().success());
    std::fs::remove_dir_all(new).unwrap();
    assert_eq!(warm, rig.ran());
    warm
}

#[test]
fn a_change_of_attributes_at_any_depth_rewrites_the_files_that_did_not_change() {
    let rig = Rig::on_a_branch(&script("a", LIST_FILES));
    rig.sandbox.configure_git("filter.loud.smudge", "tr a-z A-Z");
    rig.sandbox.configure_git("filter.loud.clean", "tr A-Z a-z");
    let inner = rig.nest();
    let bump_inner = || {
        rig.lib.link("inner", &inner.head());
        rig.lib.git("commit --quiet --message Inner");
        rig.run("bump lib").exits(0);
    };
    for repo in [&rig.app, &rig.lib, &inner] {
        repo.write("deep/text", "a $Id$\n");
        repo.commit("Add a text");
    }
    bump_inner();
    let mut before = assert_like_a_new_clone(&rig);
    let changes = [
        (&rig.app, ".gitattributes", "text eol=crlf"),
        (&rig.lib, "deep/.gitattributes", "text ident"),
        (&rig.lib, "deep/.gitattributes", "text filter=loud"),
        (&inner, "deep/.gitattributes", "text working-tree-encoding=UTF-16LE"),
        (&inner, "deep/.gitattributes", ""),
    ];
    for (repo, file, rule) in changes {
        repo.write(file, rule);
        repo.git(&format!("add {file}"));
        repo.git("commit --quiet --message Attributes");
        inner.git("commit --quiet --allow-empty --message Next");
        bump_inner();
        let now = assert_like_a_new_clone(&rig);
        assert_ne!(now, before);
        before = now;
    }
}

#[test]
fn a_nested_submodule_may_appear_move_change_its_address_and_go() {
    let rig = Rig::on_a_branch(&script("a", LIST_FILES));
    let publish = |message: &str| {
        rig.lib.git("add .gitmodules");
        rig.lib.git(&format!("commit --quiet --message {message}"));
        rig.run("bump lib").exits(0);
        assert_like_a_new_clone(&rig)
    };
    assert_like_a_new_clone(&rig);
    rig.nest();
    assert!(assert_like_a_new_clone(&rig).contains("lib/inner/word"));

    rig.lib.git("mv inner moved");
    assert!(publish("Move").contains("lib/moved/word"));

    let other = rig.sandbox.remote("other");
    other.write("second", "another repository\n");
    rig.lib.link("moved", &other.commit("Start other"));
    rig.lib.git("config --file .gitmodules submodule.inner.url ../other.git");
    assert!(publish("Repoint").contains("lib/moved/second"));

    rig.lib.git("rm --quiet moved");
    assert!(!publish("Drop").contains("lib/moved"));
}

#[test]
fn a_broken_nested_submodule_fails_with_no_setting() {
    let rig = Rig::on_a_branch(&script("a", "! grep -qs broken lib/inner/word"));
    let inner = rig.nest();
    rig.run("gate run").exits(0);
    inner.write("word", "broken\n");
    rig.lib.link("inner", &inner.commit("Break it"));
    rig.lib.git("commit --quiet --message Inner");
    rig.run("bump lib").exits(0);
    rig.run("gate run").exits(1);
}

#[test]
fn an_edit_that_a_check_hides_from_git_does_not_reach_the_next_run() {
    let hide = "git -C lib update-index --skip-worktree answer; echo bad > lib/answer";
    let line = format!("{IS_GOOD} && echo clean >> $HOME/ran; {hide}");
    let rig = Rig::on_a_branch(&script("a", &line));
    rig.run("gate run").exits(2);
    rig.run("gate run --rerun").exits(2);
    assert_eq!(rig.ran(), "clean clean");
}

#[test]
fn nothing_that_a_build_wrote_in_a_git_folder_is_there_for_the_next_build() {
    let in_each = |line| format!("for d in . lib lib/inner; do (cd $d && {line}) || exit; done");
    let write = "hook=$(git rev-parse --git-path hooks)/mine && \
        ! git config build.mark && ! git rev-parse -q --verify mark && test ! -e $hook && \
        git config build.mark 1 && git tag mark && mkdir -p ${hook%/*} && touch $hook";
    let step = build(&in_each(write));
    let check = script("a", &in_each("git config build.mark"));
    let rig = Rig::on_a_branch(&format!("{step}{check}"));
    rig.nest();
    rig.run("gate run").exits(0);
    // The check needs what the build set, so that build can't be used again.
    rig.run("gate run --rerun").exits(0);
    rig.app.append("pins.toml", &step.replace("builds.main", "builds.second"));
    rig.run("gate run").exits(0);
}

#[test]
fn a_link_that_a_build_leaves_in_place_of_a_git_folder_is_not_followed() {
    let swap = "test -e ~/moved || { mv .git ~/moved && ln -s ~/moved .git && touch .git/mine; }";
    let rig = Rig::on_a_branch(&script("a", swap));
    rig.run("gate run").exits(0);
    rig.run("gate run --rerun").exits(0);
    assert!(rig.sandbox.path("moved/mine").exists());
}
