//! `--out` writes through what is at its path, and doesn't replace it.

use std::io::Read;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};

use crate::support::{Single, TestRepo, World};

/// Commands that write a JSON document, each with a repository that it works in.
fn commands() -> [(TestRepo, &'static str); 3] {
    let app = Single::new().app;
    let gate = "[gate.builds.only]\nsteps = [['true']]\n\
        [gate.checks.only]\nkind = 'script'\nrun = ['true']\n";
    app.write("pins.toml", gate);
    app.commit("Add a gate");
    [
        (app.clone(), "gate run"),
        (app, "gate report --format receipt"),
        (World::new().engine, "registry build"),
    ]
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde_json::Value>(text).is_ok()
}

#[test]
fn out_writes_through_a_symlink() {
    for (repo, command) in commands() {
        repo.shell(": >../target && ln -sf target ../link").exits(0);
        repo.run(&format!("{command} --out ../link")).exits(0);
        assert!(
            repo.sandbox.path("link").is_symlink() && is_json(&repo.read("../target")),
            "{command}"
        );
    }
}

#[test]
fn out_writes_into_a_fifo() {
    for (repo, command) in commands() {
        repo.shell("rm -f ../fifo && mkfifo ../fifo").exits(0);
        let (path, mut options) = (repo.sandbox.path("fifo"), std::fs::File::options());
        let mut fifo = options.read(true).custom_flags(nix::libc::O_NONBLOCK).open(&path).unwrap();
        // A run that opens the FIFO to read it would never end.
        let tool = env!("CARGO_BIN_EXE_onebit-pins");
        repo.shell(&format!("timeout 60 '{tool}' {command} --out ../fifo")).exits(0);
        let mut text = String::new();
        fifo.read_to_string(&mut text).unwrap();
        assert!(
            path.metadata().unwrap().file_type().is_fifo() && is_json(&text),
            "{command}: {text}"
        );
    }
}
