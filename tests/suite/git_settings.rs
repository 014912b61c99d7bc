//! Git's settings for submodules mean what they mean to git.

use crate::support::{Single, Solo, TestRepo};

fn declare(app: &TestRepo, key: &str, value: &str) {
    app.git(&format!("config -f .gitmodules submodule.{key} {value}"));
    app.commit("Edit .gitmodules");
}

/// The commit that `git submodule update --remote` takes, in a copy.
fn target_by_git(app: &TestRepo) -> String {
    app.shell("cp -a . ../plain").exits(0);
    let copy = app.beside("plain");
    copy.git("submodule --quiet update --init --remote");
    copy.git("-C lib rev-parse HEAD")
}

#[track_caller]
fn assert_bumps_to(app: &TestRepo, commit: &str) {
    app.run("bump lib").exits(0);
    assert_eq!(app.pin("lib"), commit);
}

/// A clone on the branch `rel`, under `branch = .`, and the tip of the library's `rel`.
fn on_a_release_branch() -> (Solo, TestRepo, String) {
    let solo = Solo::new();
    declare(&solo.app, "lib.branch", ".");
    let fix = solo.side_commit("rel", &solo.abc[2]);
    solo.lib.change("D");
    solo.app.git("branch rel");
    solo.app.git("clone --quiet --branch rel . ../clone");
    let clone = solo.app.beside("clone");
    (solo, clone, fix)
}

#[test]
fn a_dot_branch_on_a_release_branch_follows_the_librarys_release_branch() {
    let (_, clone, fix) = on_a_release_branch();
    assert_eq!(target_by_git(&clone), fix);
    assert_bumps_to(&clone, &fix);
}

#[test]
fn check_reads_a_dot_branch_as_the_branch_of_its_base() {
    let (solo, clone, fix) = on_a_release_branch();
    clone.git("switch --quiet --create backport");
    clone.link("lib", &fix);
    clone.run("check --base origin/rel").exits(0);
    clone.link("lib", &solo.lib.head());
    clone.run("check --base origin/rel").exits(1).rule("reachable", "fail");
}

#[test]
fn the_branch_head_is_the_remotes_default_branch() {
    let Single { app, lib, .. } = Single::new();
    declare(&app, "lib.branch", "HEAD");
    lib.git("switch --quiet --create dev");
    let tip = lib.change("second");
    assert_eq!(target_by_git(&app), tip);
    assert_bumps_to(&app, &tip);
    app.run("check --base HEAD~").exits(0).rule("reachable", "pass");
}

#[test]
fn a_local_branch_setting_moves_the_target_and_not_the_policy() {
    let solo = Solo::new();
    let next = solo.side_commit("next", &solo.abc[2]);
    solo.app.git("config submodule.lib.branch next");
    assert_eq!(target_by_git(&solo.app), next);
    assert_bumps_to(&solo.app, &next);
    solo.app.run("check --base HEAD~").exits(1).rule("reachable", "fail");
}

/// With the submodules `lib` and `big`.
fn two_submodules() -> TestRepo {
    let Single { app, lib, .. } = Single::new();
    app.add_submodule("big", &lib);
    app.commit("Add another");
    app
}

/// `checkout` fills these folders, as `git submodule update` with `flags` does.
#[track_caller]
fn assert_checks_out(app: &TestRepo, flags: &str, expected: &[&str]) {
    let filled = |app: &TestRepo| -> Vec<&str> {
        let is_filled = |path: &&str| app.folder.join(path).join("first.txt").exists();
        ["big", "lib"].into_iter().filter(is_filled).collect()
    };
    app.shell(&format!("cp -a . ../plain && git -C ../plain submodule update {flags}")).exits(0);
    assert_eq!(filled(&app.beside("plain")), expected, "by git");
    let run = app.run("checkout").exits(0);
    assert_eq!(filled(app), expected, "{run}");
}

#[test]
fn checkout_skips_a_submodule_that_is_declared_with_update_none() {
    let app = two_submodules();
    declare(&app, "big.update", "none");
    assert_checks_out(&app, "--init", &["lib"]);
}

#[test]
fn checkout_skips_a_submodule_with_a_local_update_none() {
    let app = two_submodules();
    app.git("config submodule.big.update none");
    assert_checks_out(&app, "--init", &["lib"]);
}

#[test]
fn a_local_update_setting_overrides_the_declared_one() {
    let app = two_submodules();
    declare(&app, "big.update", "none");
    app.git("config submodule.big.update checkout");
    assert_checks_out(&app, "--init", &["big", "lib"]);
}

#[test]
fn checkout_skips_a_submodule_that_is_not_active() {
    let app = two_submodules();
    app.git("submodule --quiet init");
    app.git("config submodule.big.active false");
    // With `--init`, git would make it active again.
    assert_checks_out(&app, "", &["lib"]);
}

#[test]
fn checkout_takes_the_submodules_that_the_active_pathspecs_match() {
    let app = two_submodules();
    app.git("config submodule.active .");
    app.git("config --add submodule.active ':(exclude)b*'");
    assert_checks_out(&app, "--init", &["lib"]);
}

#[test]
fn a_submodules_own_active_setting_outranks_the_pathspecs() {
    let app = two_submodules();
    app.git("config submodule.active lib");
    app.git("config submodule.lib.active false");
    app.git("config submodule.big.active true");
    assert_checks_out(&app, "--init", &["big"]);
}

#[test]
fn settings_are_found_by_the_submodules_name_and_not_by_its_path() {
    let app = two_submodules();
    app.replace(".gitmodules", "\"big\"", "\"Test.Data\"");
    app.commit("Rename it");
    app.git("config submodule.Test.Data.update none");
    assert_checks_out(&app, "--init", &["lib"]);
}

#[test]
fn a_recursive_checkout_skips_a_nested_submodule_with_update_none() {
    let solo = Solo::new();
    let away = solo.sandbox.remote("org/away");
    away.change("first");
    solo.lib.add_submodule("optional", &away);
    declare(&solo.lib, "optional.update", "none");
    solo.commit_pin(&solo.lib.head());
    std::fs::remove_dir_all(&away.folder).unwrap();
    solo.app.run("checkout --recursive").exits(0);
    assert_eq!(solo.app.git("-C lib rev-parse HEAD"), solo.lib.head());
}

/// The submodule's URL leads somewhere only by a rule in a file that `condition` includes.
fn behind_an_include(condition: &str) -> Single {
    let single = Single::new();
    let Single { sandbox, app, .. } = &single;
    let rule = format!(
        "[url \"{}\"]\ninsteadOf = https://work.test/\n",
        sandbox.path("remotes/").display()
    );
    std::fs::write(sandbox.path("work.inc"), rule).unwrap();
    sandbox.configure_git(&format!("includeIf.{condition}.path"), "work.inc");
    app.git("remote add origin https://work.test/org/app.git");
    declare(app, "lib.url", "https://work.test/org/lib.git");
    single
}

fn assert_include_applies(condition: &str) {
    let Single { app, lib, .. } = behind_an_include(condition);
    let tip = lib.change("second");
    assert!(app.git("ls-remote https://work.test/org/lib.git main").starts_with(&tip));
    assert_bumps_to(&app, &tip);
    app.run("checkout").exits(0);
    assert_bumps_to(&app, &lib.change("third"));
    assert_eq!(app.git("-C lib rev-parse HEAD"), lib.head());
}

#[test]
fn an_include_for_the_repositorys_folder_applies_to_fetches() {
    assert_include_applies("gitdir:~/app/");
}

#[test]
fn an_include_for_the_repositorys_branch_applies_to_fetches() {
    assert_include_applies("onbranch:main");
}

#[test]
fn an_include_for_the_repositorys_remote_applies_to_fetches() {
    assert_include_applies("hasconfig:remote.*.url:https://work.test/org/app.git");
}

#[test]
fn an_include_for_another_folder_does_not_apply() {
    behind_an_include("gitdir:~/elsewhere/").app.run_in_vain("bump lib", 2);
}

#[test]
fn a_relative_url_is_resolved_against_the_branchs_remote_whatever_its_name() {
    let Single { app, lib, .. } = Single::new();
    declare(&app, "lib.url", "../lib.git");
    app.git("remote add origin https://example.test/me/app.git");
    app.git("remote add company https://example.test/org/app.git");
    app.git("config branch.main.remote company");
    let tip = lib.change("second");
    assert_eq!(target_by_git(&app), tip);
    assert_bumps_to(&app, &tip);
}

/// As git does from 2.51, on a branch that tracks nothing.
#[test]
fn a_relative_url_is_resolved_against_the_only_remote() {
    let Single { app, lib, .. } = Single::new();
    declare(&app, "lib.url", "../lib.git");
    app.git("remote add company https://example.test/org/app.git");
    assert_bumps_to(&app, &lib.change("second"));
}

#[test]
fn a_local_url_serves_a_fork_whose_relative_url_leads_nowhere() {
    let Single { app, lib, .. } = Single::new();
    declare(&app, "lib.url", "../lib.git");
    app.git("remote add origin https://example.test/me/app.git");
    app.git(&format!("config submodule.lib.url {}", lib.url));
    app.run("checkout").exits(0);
    assert_eq!(app.read("lib/first.txt"), "first");
    assert_bumps_to(&app, &lib.change("second"));
    assert_eq!(app.read("lib/second.txt"), "second");
    assert_eq!(app.git("config submodule.lib.url"), lib.url);
}

#[test]
fn check_judges_by_the_declared_url_and_not_by_a_local_one() {
    let Single { app, lib, .. } = Single::new();
    let (public, fork) = (lib.change("second"), lib.forked_as("me/lib"));
    let patch = fork.change("patch");
    app.git(&format!("config submodule.lib.url {}", fork.url));
    app.link("lib", &public);
    app.run("check").exits(0).rule("policy", "pass");
    app.link("lib", &patch);
    app.run("checkout").exits(0);
    assert_eq!(app.read("lib/patch.txt"), "patch");
    app.run("status");
    assert_ne!(app.run("check --offline").code, Some(0));
    app.run("check").exits(1).rule("reachable", "fail");
}
