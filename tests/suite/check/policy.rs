//! `check`: a change doesn't judge itself, and others' text stays text or stays private.

use crate::support::{Solo, TestRepo, World};

/// A copy of `lib` with one more commit, to which the staged `.gitmodules` points.
fn swap_url(solo: &Solo, start: &str) -> TestRepo {
    let copy = solo.sandbox.remote("copy");
    copy.git(&format!("fetch --quiet {} main", solo.lib.url));
    copy.git(&format!("reset --quiet --hard {start}"));
    copy.change("unreviewed");
    solo.app.replace(".gitmodules", &solo.lib.url, &copy.url);
    solo.app.git("add .gitmodules");
    copy
}

#[test]
fn a_swapped_url_is_flagged_and_the_pin_is_judged_at_the_old_one() {
    let solo = Solo::new();
    let copy = swap_url(&solo, &solo.abc[2]);
    solo.app.run("check").exits(1).says("lib is re-homed");
    let run = solo.check_at(&copy.head(), "--allow-rollback").exits(1);
    run.rule("reachable", "fail").rule("policy", "fail");
    solo.app.run("check --allow-policy-change").exits(0).says("re-homed").says("ahead by 1 commit");
}

#[test]
fn a_new_home_that_also_has_the_old_pin_still_shows_what_is_lost() {
    let solo = Solo::new();
    let copy = swap_url(&solo, &solo.abc[2]);
    solo.check_at(&copy.head(), "--allow-policy-change").exits(0);
    copy.git(&format!("branch old {}", solo.abc[2]));
    copy.git(&format!("reset --quiet --hard {}", solo.abc[0]));
    let run = solo.check_at(&copy.change("sideways"), "--allow-policy-change").exits(1);
    run.says("diverged: gains 1 commit, loses 2 commits").never_says("damaged");
}

#[test]
fn a_swapped_branch_or_a_dropped_section_does_not_free_the_pin() {
    let solo = Solo::new();
    let unreviewed = solo.side_commit("unreviewed", "main");
    for text in [solo.app.read(".gitmodules").replace("main", "unreviewed"), String::new()] {
        solo.app.write(".gitmodules", text);
        solo.app.git("add .gitmodules");
        solo.check_at(&unreviewed, "").exits(1).rule("reachable", "fail").rule("policy", "fail");
    }
    solo.app.link("undeclared", &unreviewed);
    solo.check_at(&solo.abc[2], "--allow-policy-change").exits(2).says("no usable URL");
}

#[test]
fn deleting_or_breaking_the_rules_does_not_switch_them_off() {
    let world = World::new();
    world.move_upstream();
    world.engine.link(World::LLAMA, &world.llama.head());
    world.engine.git("rm --quiet pins.toml");
    let run = world.engine.run("check").exits(1).rule("pair", "fail").rule("registry", "fail");
    run.says("pins.toml changes pairs.hrx");
    world.engine.write("pins.toml", "oops = 1\n");
    world.engine.git("add pins.toml");
    world.engine.run("check").exits(1).rule("pair", "fail").rule("policy", "cannot-tell");
}

#[test]
fn comments_and_stricter_rules_are_no_policy_change() {
    let solo = Solo::new();
    let bad = format!("known_bad = [{{ commit = \"{}\", why = \"slow\" }}]", solo.lib.change("D"));
    solo.app.write("pins.toml", format!("# Ours.\nversion = 1\n[pins.lib]\n{bad}\n"));
    solo.app.run("hold lib --why waiting").exits(0);
    solo.app.git("add pins.toml");
    solo.app.run("check").exits(0).rule("holds", "pass");
}

#[test]
fn branching_from_before_a_rule_does_not_escape_it() {
    let solo = Solo::new();
    solo.app.git("branch early");
    solo.app.run("hold lib --why waiting").exits(0);
    solo.app.commit("Hold lib");
    solo.app.git("switch --quiet early");
    solo.app.change("docs");
    solo.app.run("check").exits(0);
    let run = solo.check_at(&solo.lib.change("D"), "").exits(1).rule("holds", "fail");
    run.rule("policy", "pass").says("is newer than this branch's");
}

#[test]
fn a_declaration_that_the_base_lacks_needs_a_maintainer_to_move_the_pin() {
    let solo = Solo::new();
    let section = solo.app.read(".gitmodules");
    solo.app.write(".gitmodules", "");
    solo.app.commit("Drop the section");
    solo.app.write(".gitmodules", section);
    let copy = swap_url(&solo, &solo.abc[2]);
    solo.check_at(&copy.head(), "").exits(1).rule("policy", "fail");
    solo.app.run("check --allow-policy-change").exits(0);
}

#[test]
fn a_file_pin_is_judged_too_and_cannot_name_another_repository() {
    let solo = Solo::new();
    let file = |repo: &str, sha: &str| {
        solo.app.write("kept.config", format!("repo={repo}\nsha={sha}\n"));
        solo.app.git("add kept.config");
    };
    file("org/lib", &solo.abc[1]);
    let place = "file = { path = \"kept.config\", key = \"sha\" }";
    solo.configure(&format!("[pins.kept]\nurl = \"{}\"\n{place}", solo.lib.url));
    for (repo, sha, code, words) in [
        ("org/lib", &*solo.abc[2], 0, "ahead by 1 commit"),
        ("org/lib", &solo.abc[0], 1, "behind by 1 commit"),
        ("org/lib", &solo.abc[2][..12], 1, "is shortened"),
        ("else/lib", &solo.abc[2], 1, "changes its `repo`"),
    ] {
        file(repo, sha);
        solo.app.run("check").exits(code).says(words);
    }
}

#[test]
fn upstream_subjects_give_no_command_to_a_log_or_a_terminal() {
    let solo = Solo::new();
    solo.lib.change("::error::boom ##[group] \x1b[2J\u{9b}");
    solo.commit_pin(&solo.lib.change("fixes #12 @name <img src=x> a|b"));
    solo.app.link("lib", &solo.abc[2]);
    for line in ["check", "review", "check --json", "review --json"] {
        let run = solo.app.run(line).exits(1).says("boom");
        let run = run.never_says("##[").never_says("\x1b").never_says("\u{9b}");
        assert!(!run.stdout.lines().any(|line| line.trim_start().starts_with("::")), "{run}");
    }
    solo.app.run("review").never_says("#12").never_says("@name").never_says("<img").says("a\\|b");
}

#[test]
fn a_private_pin_shows_ids_and_verdicts_only() {
    let world = World::new();
    world.engine.replace("pins.toml", "[pins.hrx-system]\n", "[pins.hrx-system]\nprivate = true\n");
    world.engine.link(World::HRX_SYSTEM, &world.hrx_system.change("secret one"));
    world.engine.commit("Go private");
    world.hrx_system.git("branch old");
    world.hrx_system.git("reset --quiet --hard HEAD~1");
    world.hrx_system.git("rm --quiet -r include");
    let pinned = world.hrx_system.change("secret two");
    world.engine.link(World::HRX_SYSTEM, &pinned);
    world.engine.replace("pins.toml", "private = true\n", "");
    world.engine.git("add --all");
    for line in ["check", "review", "check --allow-policy-change", "review --allow-policy-change"] {
        for form in ["-v", "--json"] {
            let run = world.engine.run(&format!("{line} {form}")).exits(1).says(&pinned[..12]);
            run.never_says("secret").never_says("loomc_link");
        }
    }
}

#[test]
fn a_private_pin_without_access_is_never_called_a_pass() {
    let solo = Solo::new();
    let next = solo.lib.change("D");
    std::fs::remove_dir_all(&solo.lib.folder).unwrap();
    solo.configure("private = true");
    solo.check_at(&next, "").exits(2).says("(private)");
    solo.app.git("reset --quiet");
    solo.configure("private = true\naccess_optional = true");
    let run = solo.check_at(&next, "").exits(0).rule("direction", "not-applicable");
    run.rule("reachable", "not-applicable").says("not checked here");
}
