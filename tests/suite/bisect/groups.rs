//! A group whose members must fit together: `lib` reads the format that `model` is written in.

use super::app_with;
use super::blame::{assert_blames, assert_records_nothing};
use crate::support::TestRepo;

const BISECT: &str = "gate bisect --base HEAD~1";
const NAMES_ITS_CASES: &str = r#"
test "$(cat lib/format)" = "$(cat model/format)" || { echo FAIL load; exit 1; }
! grep -qs . */bad || echo FAIL answer"#;
const FAILS_ALIKE: &str =
    r#"test "$(cat lib/format)" = "$(cat model/format)" && ! grep -qs . */bad"#;

struct Grouped {
    app: TestRepo,
    libs: Vec<String>,
    models: Vec<String>,
}

/// Both change the format in their second commit, and `culprit` has a fault in its fourth.
fn bumped(check: &str, culprit: &str) -> Grouped {
    let (app, lib) = app_with("");
    let model = app.sandbox.remote("model");
    model.change("start");
    app.add_submodule("model", &model);
    app.write("check.sh", check);
    app.write(
        "pins.toml",
        "[pins.lib]\n[pins.model]\n[groups.both]\npins = ['lib', 'model']\n\
         [gate.checks.t]\nkind = 'script'\nrun = ['sh', 'check.sh']\n",
    );
    app.commit("Group them");
    let marks = |pin| [(2, "format", "2"), (4, if pin == culprit { "bad" } else { "fine" }, "x")];
    let libs = lib.grow(4, &marks("lib"));
    let models = model.grow(4, &marks("model"));
    app.run("bump both").exits(0);
    Grouped { app, libs, models }
}

#[test]
fn a_misfit_that_fails_another_case_is_stepped_around() {
    let group = bumped(NAMES_ITS_CASES, "model");
    assert_blames(&group.app, BISECT, &group.models[4]);
}

#[test]
fn a_misfit_that_fails_as_the_bump_does_is_not_blamed() {
    let group = bumped(FAILS_ALIKE, "model");
    assert_blames(&group.app, BISECT, &group.models[4]);
    let group = bumped(FAILS_ALIKE, "lib");
    let found = group.app.run(&format!("{BISECT} --json")).json();
    let blamed = &found["first_bad"];
    assert!(blamed.is_null() || blamed["id"] == group.libs[4], "{found:#}");
}

#[test]
fn a_failure_that_every_new_format_has_blames_neither_member() {
    let group = bumped("test ! -e lib/format -a ! -e model/format", "neither");
    assert_records_nothing(&group.app, BISECT, "fail when mixed");
}
