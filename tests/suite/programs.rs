//! What holds for a user's program wherever it runs, tried on `after` commands.

use std::process::Stdio;

use crate::support::{Single, TestRepo};

/// `lib` is behind, and its bump runs `script`, which may write under `gen`.
fn with_command(script: &str, keys: &str) -> TestRepo {
    let Single { app, lib, .. } = Single::new();
    let command = format!("run = ['sh', '-c', '''{script}''']\nwrites = ['gen/*']\n{keys}");
    app.write("pins.toml", format!("[pins.lib]\n[[pins.lib.after]]\n{command}\n"));
    app.write(".gitignore", "gen/\nbuild/\n");
    app.commit("Add a command");
    lib.change("Release");
    app
}

#[test]
fn a_file_that_writes_names_is_kept_though_git_ignores_it() {
    let app = with_command("mkdir gen build; echo 1 > gen/new.h; echo 1 > build/litter", "");
    app.run("bump lib").exits(0).says("gen/new.h");
    assert_eq!(app.git("diff --name-only HEAD~"), "gen/new.h\nlib");
    assert_eq!(app.git("status --porcelain"), "");
}

#[test]
fn a_secret_in_a_files_name_is_not_committed() {
    let app = with_command("mkdir gen; touch gen/$DB_PASS", "pass_env = ['DB_PASS']");
    app.sandbox.set_env("DB_PASS", "hunter2");
    app.run_in_vain("bump lib", 1).says("it wrote a secret into gen/***").never_says("hunter");
}

#[test]
fn a_secret_is_neither_printed_nor_committed() {
    let script =
        "test ! -e ~/fails || { echo $INDEX $DB_PASS; exit 1; }; mkdir gen; echo $INDEX > gen/lock";
    let app = with_command(script, "pass_env = ['INDEX']");
    app.sandbox.set_env("INDEX", "https://user:hunter1@index.example.test");
    app.sandbox.set_env("DB_PASS", "hunter2");
    app.run_in_vain("bump lib", 1).says("it wrote a secret into gen/lock").never_says("hunter");
    app.write("../fails", "");
    app.run_in_vain("bump lib", 1)
        .says("https://user:***@index")
        .says("pass_env")
        .never_says("hunter");
}

#[test]
fn what_a_kill_leaves_behind_the_next_run_removes() {
    let app = with_command("touch ~/started; sleep 600", "");
    let trees = || app.shell("find ~/cache -name start.txt | wc -l").stdout.trim().to_owned();
    for next in ["status", "cache prune"] {
        let mut bump = app.sandbox.tool(&app.folder, "bump lib");
        let mut bump = bump.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        app.shell("until rm ~/started 2>/dev/null; do sleep 0.05; done").exits(0);
        app.run(next).exits(0);
        assert_eq!(trees(), "1", "the tree of a run that is alive must stay");
        bump.kill().unwrap();
        bump.wait().unwrap();
        app.run(next).exits(0);
        assert_eq!(trees(), "0");
    }
}
