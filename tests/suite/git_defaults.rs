//! The user's defaults for new repositories break neither the cache nor a new checkout.

use crate::support::{Sandbox, Single};

fn assert_all_works_with(set_up: impl Fn(&Sandbox)) -> Sandbox {
    let Single { sandbox, app, lib } = Single::new();
    set_up(&sandbox);
    let second = lib.change("second");
    assert_eq!(app.run("status --json").exits(0).json()["pins"][0]["target"], second);
    app.run("checkout").exits(0);
    app.run("bump lib").exits(0).never_says("warning");
    app.run("check --base HEAD~").exits(0).never_says("damaged");
    assert_eq!([app.pin("lib"), app.git("-C lib rev-parse HEAD")], [&*second; 2]);
    assert_eq!(app.git("status --porcelain"), "");
    sandbox
}

#[test]
fn sha256_as_the_default_hash_changes_nothing() {
    assert_all_works_with(|it| it.configure_git("init.defaultObjectFormat", "sha256"));
    assert_all_works_with(|it| it.set_env("GIT_DEFAULT_HASH", "sha256"));
}

#[test]
fn reftable_as_the_default_ref_format_changes_nothing() {
    assert_all_works_with(|it| it.configure_git("init.defaultRefFormat", "reftable"));
    assert_all_works_with(|it| it.set_env("GIT_DEFAULT_REF_FORMAT", "reftable"));
}

#[test]
fn another_default_remote_name_changes_nothing() {
    assert_all_works_with(|it| it.configure_git("clone.defaultRemoteName", "upstream"));
}

#[test]
fn forbidding_implicit_bare_repositories_changes_nothing() {
    assert_all_works_with(|it| it.configure_git("safe.bareRepository", "explicit"));
}

#[test]
fn recursing_into_submodules_and_pruning_by_default_change_nothing() {
    assert_all_works_with(|sandbox| {
        for key in ["submodule.recurse", "fetch.prune", "fetch.pruneTags", "feature.manyFiles"] {
            sandbox.configure_git(key, "true");
        }
    });
}

#[test]
fn the_hooks_of_a_template_never_run_in_the_cache() {
    let sandbox = assert_all_works_with(|sandbox| {
        let hook = "echo \"$PWD $GIT_DIR\" >>\"$ROOT/hooked\"";
        sandbox.shell_script("template/hooks/reference-transaction", hook);
        sandbox.configure_git("init.templateDir", sandbox.path("template").to_str().unwrap());
    });
    let hooked = std::fs::read_to_string(sandbox.path("hooked")).unwrap_or_default();
    assert!(!hooked.contains("/cache/"), "{hooked}");
}
