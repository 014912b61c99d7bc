//! What a search finds inside merges, and what it must not blame there.

use super::blame::{assert_blames, assert_records_nothing};
use super::{GATE, app_with};
use crate::support::TestRepo;

const BISECT: &str = "gate bisect --base HEAD~1 --only answer";

fn commit_file(lib: &TestRepo, path: &str, text: &str) -> String {
    lib.write(path, text);
    lib.commit(&format!("Write {path}"));
    lib.head()
}

#[test]
fn every_side_of_an_octopus_merge_is_searched() {
    let (app, lib) = app_with(GATE);
    lib.git("switch --quiet --create one main");
    lib.change("first topic");
    lib.git("switch --quiet --create two main");
    let culprit = commit_file(&lib, "bad", "wrong");
    lib.change("second topic");
    lib.git("switch --quiet main");
    lib.change("main line");
    lib.git("merge --quiet --no-ff --no-edit one two");
    app.run("bump lib").exits(0);
    assert_blames(&app, BISECT, &culprit);
}

#[test]
fn an_old_fault_that_a_topic_merged_is_not_blamed() {
    let (app, lib) = app_with(&GATE.replace("*/bad", "lib/bad lib/worse --quiet"));
    lib.git("branch side");
    commit_file(&lib, "bad", "an old fault");
    lib.git("switch --quiet side");
    lib.change("topic work");
    lib.git("merge --quiet --no-edit main");
    commit_file(&lib, "worse", "the real fault");
    lib.git("switch --quiet main");
    commit_file(&lib, "bad", "");
    app.run("bump lib").exits(0);
    lib.git("merge --quiet --no-ff --no-edit side");
    let merge = lib.head();
    lib.change("later");
    app.run("bump lib").exits(0);
    assert_blames(&app, BISECT, &merge);
}

#[test]
fn a_merge_that_has_the_old_pin_as_its_second_parent_is_searched() {
    let (app, lib) = app_with(GATE);
    lib.git("branch side");
    lib.change("our pin");
    app.run("bump lib").exits(0);
    lib.git("switch --quiet side");
    lib.change("topic work");
    let culprit = commit_file(&lib, "bad", "wrong");
    lib.git("merge --quiet --no-edit main");
    lib.git("switch --quiet main");
    lib.git("merge --quiet --ff-only side");
    app.run("bump lib").exits(0);
    assert_blames(&app, BISECT, &culprit);
}

#[test]
fn a_rewritten_history_that_lost_a_fix_blames_no_commit_of_the_base() {
    let (app, lib) = app_with(GATE);
    let commits = lib.grow(2, &[(1, "bad", "an old fault"), (2, "bad", "")]);
    app.run("bump lib").exits(0);
    lib.git(&format!("branch old {}", commits[2]));
    lib.git(&format!("reset --hard --quiet {}", commits[1]));
    app.link("lib", &lib.change("new line"));
    app.commit("Follow the new line");
    assert_records_nothing(&app, BISECT, "a change that the base has too");
}
