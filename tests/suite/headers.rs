//! `headers`, the rule of that name, and the pre-commit hooks.

use crate::support::{Sandbox, Solo, TestRepo, World};

const TABLE: &str = "[headers]\ntext = \"Copyright Us\\n\\nSPDX-License-Identifier: MIT\"\n\
                     exempt = [\"*.json\", \"*.txt\", \"vendor/\"]\nstyles = { \"--\" = [\"*.lua\"] }\n";
const HASHED: &str = "# Copyright Us\n#\n# SPDX-License-Identifier: MIT\n";

fn project() -> TestRepo {
    let repo = Sandbox::new().repo("app");
    repo.write("pins.toml", format!("{HASHED}{TABLE}"));
    repo.commit("Want headers");
    repo
}

#[test]
fn a_fix_suits_each_kind_of_file_and_is_made_once() {
    let repo = project();
    let slashed = HASHED.replace('#', "//");
    let block = "<!--\nCopyright Us\n\nSPDX-License-Identifier: MIT\n-->\n";
    let files = [
        ("a.c", "", &*slashed, "int a;"),
        ("b.rs", "", &slashed, "#![no_std]\n"),
        ("c.c", "\u{feff}", &slashed.replace('\n', "\r\n"), "int c;\r\n"),
        ("d.sh", "#!/bin/sh\n", HASHED, "true\n"),
        ("e.py", "#!/usr/bin/env python3\n# -*- coding: utf-8 -*-\n", HASHED, ""),
        ("f.md", "---\ntitle: F\n---\n", block, "# F\n"),
        ("g.lua", "", &HASHED.replace('#', "--"), "return 1\n"),
        ("h.json", "", "", "{}"),
        ("vendor/i.c", "", "", "int i;"),
        ("j.png", "", "", "\0"),
    ];
    files.iter().for_each(|(path, top, _, rest)| repo.write(path, format!("{top}{rest}")));
    repo.git("add --all");
    repo.run("headers check").exits(1).says("no licence header: a.c").says("8 files compared");
    repo.run("check").exits(1).rule("headers", "fail").says("onebit-pins headers fix");
    repo.run("headers fix").exits(0);
    repo.run("headers fix").exits(0).never_says("fixed");
    for (path, top, header, rest) in files {
        assert_eq!(repo.read(path), format!("{top}{header}{rest}"));
    }
    repo.run("check").exits(1);
    repo.git("add --all");
    repo.run("check").exits(0).rule("headers", "pass");
    assert!(repo.git("ls-files --stage d.sh").starts_with("100755"));
}

#[test]
fn unignored_files_count_and_a_tracked_one_of_unknown_type_fails() {
    let repo = project();
    repo.write(".gitignore", format!("{HASHED}build/\n"));
    repo.write("build/a.c", "");
    repo.write("notes.xyz", "text");
    repo.run("headers check").exits(0);
    repo.write("late.py", format!("{}{HASHED}", "\n".repeat(18)));
    repo.git("add notes.xyz");
    let run = repo.run("headers check").exits(1).says("no licence header: late.py");
    run.says("no known comment style: notes.xyz").never_says("build/");
}

#[test]
fn a_file_that_cannot_be_fixed_is_left_alone_and_stops_no_other() {
    let repo = project();
    let long = format!("---\n{}---\n", "key: value\n".repeat(30));
    repo.write("a.c", b"// caf\xe9\n");
    repo.write("b.md", &long);
    repo.write("c.c", "");
    repo.run("headers fix").exits(2).says("a.c").says("raise `within`").says("fixed c.c");
    assert_eq!(repo.read("b.md"), long);
    assert_eq!(std::fs::read(repo.folder.join("a.c")).unwrap(), b"// caf\xe9\n");
}

#[test]
fn files_that_the_tool_writes_get_the_header() {
    let solo = Solo::new();
    solo.app.run("headers check").exits(2).says("no licence header is configured");
    let companion = "[[companions]]\npath = \"pin.config\"\npin = \"lib\"\nwritten_by = \"bump\"";
    solo.configure(&format!("hold_file = \"config/hold.config\"\n{companion}\n{TABLE}"));
    solo.app.run("headers fix").exits(0);
    solo.app.commit("Add headers");
    let next = solo.lib.change("D");
    solo.app.run("bump lib").exits(0);
    assert_eq!(solo.app.read("pin.config"), format!("{HASHED}{next}\n"));
    solo.app.run("hold lib --why waiting").exits(0);
    assert_eq!(
        solo.app.read("config/hold.config"),
        format!("{HASHED}#\n# Held: waiting\n{next}\n")
    );
    solo.app.run("headers check").exits(0);
}

#[test]
fn each_pre_commit_hook_runs_as_written_and_needs_no_network() {
    let world = World::new();
    world.engine.append("pins.toml", TABLE);
    world.engine.run("headers fix").exits(0);
    world.engine.commit("Add headers");
    for folder in ["remotes", "cache"] {
        std::fs::remove_dir_all(world.sandbox.path(folder)).unwrap();
    }
    let programs = std::path::Path::new(env!("CARGO_BIN_EXE_registry")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    world.sandbox.set_env("PATH", &path);
    let codes = || -> Vec<Option<i32>> {
        let lines = include_str!("../../.pre-commit-hooks.yaml").lines();
        let run = |entry: &str| {
            let mut shell = world.sandbox.command("sh", &world.engine.folder);
            shell
                .args(["-c", &format!("{}/{entry}", env!("CARGO_MANIFEST_DIR"))])
                .output()
                .unwrap()
                .status
                .code()
        };
        lines.filter_map(|line| line.strip_prefix("  entry: ")).map(run).collect()
    };
    assert_eq!(codes(), [0, 0, 0].map(Some));
    world.engine.link(World::LLAMA, &"1".repeat(40));
    assert_eq!(codes(), [1, 0, 0].map(Some));
    world.engine.replace("registry/significant.json", "OtterForCausalLM", "LlamaForCausalLM");
    assert_eq!(codes(), [1, 1, 0].map(Some));
    world.engine.write("new.c", "");
    assert_eq!(codes(), [1, 1, 1].map(Some));
}
