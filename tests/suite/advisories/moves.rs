//! With `[advisories]`: the rule of `check`, the review, `bump` and `min_age`.

use serde_json::json;

use super::{FROM_FOLDER, list, record, with, write_records};
use crate::support::{MARKER, Solo};

/// The pin is at C. D brings in `BAD-1`, and E fixes it.
fn with_a_bad_commit(keys: &str) -> (Solo, String, String) {
    let solo = Solo::new();
    let [bad, fix] = ["D", "E"].map(|subject| solo.lib.change(subject));
    let found = record("BAD-1", &solo.lib.url, &[("introduced", &bad), ("fixed", &fix)]);
    write_records(&solo.app, &[with(found, "aliases", json!(["CVE-1"]))]);
    solo.configure(&format!("{keys}\n{FROM_FOLDER}"));
    (solo, bad, fix)
}

#[test]
fn a_move_that_brings_one_in_fails_and_cannot_excuse_itself() {
    let (solo, bad, fix) = with_a_bad_commit("");
    let app = &solo.app;
    solo.check_at(&fix, "").exits(0).rule("advisories", "pass").never_says("BAD-1");
    solo.check_at(&bad, "").exits(1).rule("advisories", "fail").says("BAD-1 (Overflow)");

    app.write("osv-records/BAD-1.json", r#"{"id": "BAD-1"}"#);
    app.git("add osv-records");
    app.run("check").exits(1).rule("advisories", "fail");
    app.git("checkout HEAD -- osv-records");
    let always = record("CVE-1", &solo.lib.url, &[("introduced", "0")]);
    write_records(app, &[always]);
    app.git("add osv-records");
    app.run("check").exits(1).rule("advisories", "fail");
    app.git("rm --quiet --force osv-records/CVE-1.json");

    app.append("pins.toml", "ignore = [{ id = 'CVE-1', why = 'no server here' }]\n");
    app.git("add pins.toml");
    app.run("check").exits(1).rule("advisories", "fail").rule("policy", "fail");
    app.run("check --allow-policy-change").exits(0).says("is ignored: no server here");
    app.run("advisories").exits(0).says("ignored: BAD-1 of lib: no server here");

    app.write("pins.toml", "[pins.lib]\n");
    app.git("add pins.toml");
    app.run("check").exits(1).rule("advisories", "fail").rule("policy", "fail");
}

#[test]
fn one_that_the_pin_has_already_blocks_nothing_and_a_new_pin_has_none_already() {
    let (solo, bad, _) = with_a_bad_commit("");
    let Solo { app, lib, .. } = &solo;
    write_records(app, &[record("OLD-1", &lib.url, &[("introduced", "0")])]);
    app.commit("Add a record");
    app.run("bump lib").exits(0);
    app.run("check --base HEAD~").exits(0).says("lib still has OLD-1");
    app.add_submodule("second", lib);
    app.link("second", &bad);
    app.run("check").exits(1).says("second: the move brings in an advisory: OLD-1");
}

#[test]
fn records_that_git_does_not_track_count_beside_those_that_it_does() {
    let (solo, _, fix) = with_a_bad_commit("");
    write_records(&solo.app, &[record("NEW-1", &solo.lib.url, &[("introduced", &fix)])]);
    solo.check_at(&fix, "").exits(1).says("brings in an advisory: NEW-1");
}

#[test]
fn bump_refuses_what_check_would_fail() {
    let (solo, bad, _) = with_a_bad_commit("");
    solo.lib.git("branch later");
    solo.lib.git(&format!("reset --quiet --hard {bad}"));
    solo.app.run_in_vain("bump lib", 1).says("brings in an advisory: BAD-1");
    solo.app.run(&format!("bump lib --to {bad}")).exits(0).says("`check` won't pass this yet");
}

#[test]
fn a_review_names_what_a_move_fixes_and_a_records_text_stays_text() {
    let solo = Solo::new();
    let Solo { app, lib, .. } = &solo;
    let fix = lib.change("D");
    let found = record("OLD-1", &lib.url, &[("introduced", "0"), ("fixed", &fix)]);
    let summary = "<img src=x> [a](b) @team fixes #12 [skip ci] \u{1b}[2J ##[error]\n::error::x";
    write_records(app, &[with(found, "summary", json!(summary))]);
    solo.configure(FROM_FOLDER);
    let in_terminal = [app.run("advisories").exits(1), app.run("bump lib").exits(0)];
    for run in in_terminal {
        run.says("OLD-1").never_says("\u{1b}").never_says("##[").never_says("::error");
    }
    let review = app.run("review --base HEAD~").exits(0);
    let review = review.says("### Advisories\n\n- lib: the move fixes OLD-1").never_says("<img");
    let review = review.never_says("[a](b)").stdout;
    for text in [review, app.git("log -1 --format=%B")] {
        assert!(text.contains("OLD-1"), "{text}");
        for active in ["@team", "#12", "[skip ci]", "\u{1b}"] {
            assert!(!text.contains(active), "{text}");
        }
    }
}

#[test]
fn a_fix_overrides_min_age_and_no_younger_commit_comes_with_it() {
    let solo = Solo::new();
    let Solo { app, lib, abc: [.., c], .. } = &solo;
    let [d, fix, _] = ["D", "E", "F"].map(|subject| lib.change(subject));
    let until_fix = record("OLD-1", &lib.url, &[("introduced", "0"), ("fixed", &fix)]);
    write_records(app, &[until_fix]);
    let target = |keys: &str| {
        solo.configure(&format!("min_age = '30d'\n{keys}"));
        app.run("bump lib").exits(0);
        app.pin("lib")
    };
    assert_eq!(&target(""), c);
    assert_eq!(&target(&format!("{FROM_FOLDER}ignore = [{{ id = 'OLD-1', why = 'x' }}]")), c);
    let known_bad = format!("known_bad = [{{ commit = '{d}', why = 'x' }}]");
    assert_eq!(&target(&format!("{known_bad}\n{FROM_FOLDER}")), c);
    assert_eq!(target(FROM_FOLDER), fix);
    assert_eq!(target(FROM_FOLDER), fix);
}

#[test]
fn a_fix_overrides_a_pairs_min_age() {
    let solo = Solo::new();
    let Solo { app, lib, sandbox, .. } = &solo;
    let sdk = sandbox.remote("org/sdk");
    sdk.add_submodule("lib", lib);
    sdk.commit("Start");
    let [_, fix, _] = ["D", "E", "F"].map(|subject| {
        let commit = lib.change(subject);
        sdk.link("lib", &commit);
        sdk.commit(subject);
        commit
    });
    write_records(app, &[record("OLD-1", &lib.url, &[("introduced", "0"), ("fixed", &fix)])]);
    let pair = format!("[pairs.sdk]\nurl = '{}'\npins.lib = 'lib'\nmin_age = '30d'", sdk.url);
    solo.configure(&format!("{pair}\n{FROM_FOLDER}"));
    app.run("bump sdk").exits(0).says("the move fixes OLD-1").says("younger than min_age");
    assert_eq!(app.pin("lib"), fix);
}

#[test]
fn a_private_pin_is_judged_from_a_folder_and_gives_only_counts() {
    let (solo, bad, fix) = with_a_bad_commit("private = true");
    let app = &solo.app;
    app.replace("osv-records/BAD-1.json", "Overflow", MARKER);
    app.commit("Describe it");
    let hidden =
        |run: crate::support::Run| run.never_says("BAD-1").never_says("CVE-1").never_says(MARKER);
    hidden(solo.check_at(&bad, "").exits(1).rule("advisories", "fail"));
    hidden(app.run("review --json").exits(1));
    hidden(app.run("advisories").exits(1).says("lib has 1 advisory (private)"));
    hidden(list(app).exits(1).never_says(&fix[..12]));
    solo.commit_pin(&bad);
    hidden(app.run("bump lib").exits(0).says("the move fixes (private)"));
    assert!(!app.git("log -1 --format=%B").contains("BAD-1"));
}
