//! Submodules inside a submodule.

use std::collections::BTreeSet;

use crate::support::{Single, TestRepo};

struct Nested {
    app: TestRepo,
    /// Has the submodule `ggml`, by a relative URL.
    lib: TestRepo,
    ggml: TestRepo,
}

impl Nested {
    fn new() -> Nested {
        let Single { sandbox, app, lib } = Single::new();
        let ggml = sandbox.remote("org/ggml");
        ggml.change("kernel");
        lib.add_submodule("ggml", &ggml);
        lib.replace(".gitmodules", &ggml.url, "../ggml.git");
        app.link("lib", &lib.commit("Add a submodule"));
        app.commit("Move lib");
        Nested { app, lib, ggml }
    }

    /// One that git checked out, with gitfiles, and one that `checkout` did.
    fn checked_out_both_ways() -> [Nested; 2] {
        let both = [Nested::new(), Nested::new()];
        both[0].app.git("submodule --quiet update --init --recursive");
        both[1].app.run("checkout --recursive").exits(0);
        both
    }

    fn checkout(&self) -> TestRepo {
        self.app.beside("app/lib/ggml")
    }

    fn pin_upstream(&self, commit: &str) -> String {
        self.lib.link("ggml", commit);
        self.lib.commit("Move the submodule")
    }

    /// Upstream drops the submodule, and runs this shell line.
    fn replace_upstream(&self, line: &str) {
        self.lib.git("rm --quiet ggml");
        self.lib.shell(line).exits(0);
        self.lib.commit("Do without the submodule");
    }

    #[track_caller]
    fn bump(&self) -> crate::support::Run {
        let run = self.app.run("bump lib").exits(0);
        assert_eq!(self.app.pin("lib"), self.lib.head());
        run
    }
}

#[test]
fn status_tells_the_states_of_a_nested_checkout_apart() {
    let nested = Nested::new();
    let next = nested.ggml.change("faster");
    // The lines about the nested submodule.
    let status = || {
        let run = nested.app.run("status").exits(0).says("ggml");
        run.stdout.lines().filter(|line| line.contains("ggml")).collect::<String>()
    };
    nested.app.check_out("lib");
    let absent = status();
    nested.app.git("submodule --quiet update --init --recursive");
    nested.checkout().write("kernel.txt", "mine");
    let edited = status();
    nested.checkout().git(&format!("checkout --quiet --force {next}"));
    let states = BTreeSet::from([absent, edited, status()]);
    assert_eq!(states.len(), 3, "{states:?}");
}

#[test]
fn a_clean_nested_checkout_follows_its_parents_bump() {
    for nested in Nested::checked_out_both_ways() {
        for subject in ["faster", "smaller"] {
            nested.pin_upstream(&nested.ggml.change(subject));
            nested.bump().never_says("warning");
            assert_eq!(nested.checkout().head(), nested.ggml.head());
            assert_eq!(nested.app.git("status --porcelain"), "");
        }
    }
}

#[test]
fn a_nested_submodule_that_is_not_checked_out_stays_so() {
    let nested = Nested::new();
    let checkout = nested.app.check_out("lib");
    let tip = nested.pin_upstream(&nested.ggml.change("faster"));
    nested.bump().never_says("warning");
    assert_eq!(checkout.head(), tip);
    assert_eq!(nested.checkout().folder.read_dir().unwrap().count(), 0);
}

#[test]
fn a_nested_checkout_with_a_conflicting_edit_or_its_own_commit_refuses_the_bump() {
    for work in ["echo mine >kernel.txt", "echo mine >kernel.txt; git commit -qam Mine"] {
        for nested in Nested::checked_out_both_ways() {
            nested.checkout().shell(work).exits(0);
            let before = nested.checkout().state();
            nested.pin_upstream(&nested.ggml.change("kernel"));
            nested.app.run_in_vain("bump lib", 1).says("a checkout inside it");
            assert_eq!(nested.checkout().state(), before);
        }
    }
}

#[test]
fn a_nested_checkout_that_git_fails_to_move_is_an_error_until_it_has_followed() {
    let nested = Nested::new();
    let Nested { app, lib, ggml } = &nested;
    app.run("checkout --recursive").exits(0);
    nested.pin_upstream(&ggml.change("faster"));
    let script = "case $1$GIT_DIR in checkout*/ggml/.git) exit 1; esac; exec git \"$@\"";
    let path = app.sandbox.path_with_git(script);
    for subject in ["one", "two"] {
        lib.change(subject);
        let bump = app.sandbox.tool(&app.folder, "bump lib").env("PATH", &path).output();
        app.sandbox.finished(bump.unwrap()).exits(2).says("checkout lib --recursive");
    }
    nested.bump();
    assert_eq!(nested.checkout().head(), ggml.head());
}

#[test]
fn a_nested_edit_is_kept_when_upstream_vendors_the_submodule() {
    for nested in Nested::checked_out_both_ways() {
        nested.checkout().write("kernel.txt", "mine");
        nested.replace_upstream("mkdir ggml; echo theirs >ggml/kernel.txt");
        nested.app.run_in_vain("bump lib", 1).says("in the way");
        assert_eq!(nested.checkout().read("kernel.txt"), "mine");
    }
}

/// Plain git deletes the folder here, with the repository in it.
#[test]
fn a_nested_repository_is_kept_when_upstream_puts_a_symlink_or_file_in_its_place() {
    for replacement in ["ln -s vendor/ggml ggml", "echo theirs >ggml"] {
        for nested in Nested::checked_out_both_ways() {
            let checkout = nested.checkout();
            checkout.git("switch --quiet --create work");
            let fix = checkout.change("fix");
            checkout.write("notes", "mine");
            nested.replace_upstream(replacement);
            nested.app.run_in_vain("bump lib", 1).says("a nested repository in the way");
            assert_eq!(
                (checkout.git("rev-parse work"), checkout.read("notes")),
                (fix, "mine".into())
            );
        }
    }
}

#[test]
fn a_branch_in_a_clean_nested_checkout_outlives_the_submodule() {
    for (replacement, code) in [("true", 0), ("echo theirs >ggml", 1)] {
        for nested in Nested::checked_out_both_ways() {
            let work = "git switch -c mine-work && git commit --allow-empty -m mine-fix";
            nested.checkout().shell(&format!("{work} && git switch --detach HEAD~")).exits(0);
            let before = nested.app.inventory();
            nested.replace_upstream(replacement);
            nested.app.run("bump lib").exits(code);
            assert!(!before.is_empty() && nested.app.inventory() == before, "lost {before:?}");
        }
    }
}

#[test]
fn review_lists_the_nested_pins_that_a_bump_moves() {
    let nested = Nested::new();
    let (old, new) = (nested.ggml.head(), nested.ggml.change("faster"));
    nested.pin_upstream(&new);
    nested.bump();
    nested.app.run("review --base HEAD~").exits(0).says("ggml").says(&old[..7]).says(&new[..7]);
    nested.lib.change("Touch nothing nested");
    nested.bump();
    nested.app.run("review --base HEAD~").exits(0).never_says(&new[..7]);
}

#[test]
fn check_fails_a_move_to_a_commit_whose_nested_pin_is_gone() {
    let nested = Nested::new();
    nested.app.link("lib", &nested.pin_upstream(&nested.ggml.change("faster")));
    nested.app.run("check").exits(0);
    nested.ggml.git("reset --quiet --hard HEAD~");
    nested.ggml.forget_the_unreachable();
    nested.app.run("check").exits(1).says("ggml");
}

#[test]
fn check_cannot_tell_while_the_remote_of_a_moved_nested_pin_is_down() {
    let nested = Nested::new();
    nested.app.link("lib", &nested.pin_upstream(&nested.ggml.change("faster")));
    std::fs::remove_dir_all(&nested.ggml.folder).unwrap();
    nested.app.run("check").exits(2).says("ggml");
}

#[test]
fn the_guard_fails_whatever_differs_at_any_depth_and_changes_nothing() {
    for nested in Nested::checked_out_both_ways() {
        let (app, inner) = (&nested.app, nested.checkout());
        let check = |options: &str| app.run(&format!("checkout --check {options}"));
        check("--require-all").exits(0).says("lib/ggml: at the pin");

        inner.git("commit --quiet --allow-empty --message Mine");
        let mine = inner.head();
        check("--allow-edits").exits(1).says("lib/ggml").says(&mine[..12]);
        assert_eq!(inner.head(), mine);
        // Staging the other commit in the checkout around it doesn't make it the pin.
        app.git("-C lib add ggml");
        check("").exits(1).says("has edited");
        check("--allow-edits").exits(1).says(&mine[..12]);
        app.git("-C lib reset --quiet");
        inner.git("reset --quiet --hard HEAD^");

        inner.git("update-index --assume-unchanged kernel.txt");
        inner.write("kernel.txt", "mine");
        check("").exits(1).says("has edited");
        check("--allow-edits").exits(0).says("with edits");
        assert_eq!(inner.read("kernel.txt"), "mine");

        std::fs::remove_dir_all(&inner.folder).unwrap();
        check("").exits(0).says("lib/ggml: not checked out");
        check("--require-all").exits(1).says("onebit-pins checkout lib --recursive");
        inner.write("kernel.txt", "a copy");
        check("").exits(2).says("has files but no checkout");
    }
}
