//! What a person sees on a terminal: progress, wrapped lines, and a clean screen after a signal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::pty::{Winsize, openpty};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{Single, TestRepo};

struct Session {
    child: Child,
    master: File,
    columns: usize,
    received: Vec<u8>,
}

impl Session {
    fn start(mut command: Command, columns: u16) -> Session {
        let size = Winsize { ws_row: 24, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        let pty = openpty(&size, None).unwrap();
        for end in [&pty.master, &pty.slave] {
            fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC)).unwrap();
        }
        command.env("TERM", "xterm").stdout(pty.slave.try_clone().unwrap()).stderr(pty.slave);
        let child = command.spawn().unwrap();
        Session { child, master: pty.master.into(), columns: columns.into(), received: Vec::new() }
    }

    fn run(repo: &TestRepo, line: &str, columns: u16) -> Session {
        Session::start(repo.sandbox.tool(&repo.folder, line), columns)
    }

    /// False once the program has closed the terminal.
    fn receive(&mut self) -> bool {
        let mut buffer = [0; 4096];
        let length = self.master.read(&mut buffer).unwrap_or(0);
        self.received.extend(&buffer[..length]);
        length > 0
    }

    fn wait_for(&mut self, words: &str) {
        while !String::from_utf8_lossy(&self.received).contains(words) {
            assert!(self.receive(), "no `{words}` in {:#?}", self.screen());
        }
    }

    fn finish(mut self) -> (Option<i32>, Vec<String>) {
        while self.receive() {}
        (self.child.wait().unwrap().code(), self.screen())
    }

    /// The rows that aren't blank. As on a real screen, text past the edge goes on the next row.
    fn screen(&self) -> Vec<String> {
        let colour = regex::Regex::new("\x1b\\[[0-9;]*m").unwrap();
        let text = String::from_utf8_lossy(&self.received).replace("\r\x1b[2K", "\0");
        let mut rows = vec![String::new()];
        for character in colour.replace_all(&text, "").replace("\r\n", "\n").chars() {
            let row = rows.last_mut().unwrap();
            match character {
                '\0' => row.clear(),
                '\n' => rows.push(String::new()),
                _ if row.chars().count() == self.columns => rows.push(character.into()),
                _ => row.push(character),
            }
        }
        rows.retain(|row| !row.trim().is_empty());
        rows
    }
}

/// Three pins. The remotes of two send nothing until the sandbox has a file `go`.
fn with_two_stalled_remotes() -> Single {
    let single = Single::new();
    for name in ["slow-1", "slow-2"] {
        let remote = single.sandbox.remote(&format!("{}/{name}", "long-".repeat(20)));
        remote.change(name);
        single.app.add_submodule(name, &remote);
    }
    single.app.commit("Add two more");
    single.sandbox.serve_packs_with(
        "case $PWD in *slow-*) while [ -d $ROOT -a ! -e $ROOT/go ]; do sleep 0.05; done; esac\n\
         exec \"$@\"",
    );
    single
}

fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

#[test]
fn fetching_shows_one_line_with_a_count_and_erases_it() {
    let single = with_two_stalled_remotes();
    let mut session = Session::run(&single.app, "status", 80);
    session.wait_for("fetching 1/3");
    assert_eq!(session.screen().len(), 1, "{:#?}", session.screen());
    File::create(single.sandbox.path("go")).unwrap();
    let (code, screen) = session.finish();
    assert_eq!(code, Some(0));
    assert_eq!(words(&screen.join("\n")), words(&single.app.run("status").stdout));
}

#[test]
fn a_signal_leaves_nothing_on_the_screen() {
    let single = with_two_stalled_remotes();
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        for moment in ["fetching", "fetching 1/3"] {
            let mut session = Session::run(&single.app, "status", 80);
            session.wait_for(moment);
            // Echoed, as the terminal echoes Ctrl-C.
            session.master.write_all(b"^C").unwrap();
            session.wait_for("^C");
            kill(Pid::from_raw(session.child.id().cast_signed()), signal).unwrap();
            assert_eq!(session.finish(), (Some(128 + signal as i32), Vec::new()));
        }
    }
}

#[test]
fn errors_and_commit_lists_wrap_between_words_on_a_terminal_only() {
    let Single { app, lib, .. } = Single::new();
    lib.write("file", "");
    lib.commit(&"a well-known subject ".repeat(8));
    app.run("bump lib --dry-run").exits(0);
    for (line, indent) in
        [("bump lib --dry-run", 6), (&format!("bump '{}'", "no such ".repeat(12)), 7)]
    {
        let piped = app.run(line);
        let piped = piped.stdout + &piped.stderr;
        assert!(piped.lines().any(|line| line.len() > 80), "{piped}");
        let (_, screen) = Session::run(&app, line, 80).finish();
        assert_eq!(words(&screen.join("\n")), words(&piped));
        assert!(screen.iter().any(|row| row.find(|it| it != ' ') == Some(indent)), "{screen:#?}");
    }
}

#[test]
fn the_status_table_breaks_no_word_at_any_width() {
    let Single { app, lib, .. } = Single::new();
    app.add_submodule("third_party/llama.cpp", &lib);
    app.commit("Add a long name");
    lib.change("second");
    let piped = app.run("status").stdout;
    for columns in [30, 60, 80, 90] {
        let shown = Session::run(&app, "status", columns).finish().1.join("\n");
        let set = |text| words(text).into_iter().filter(|&it| it != "PIN").collect();
        let (on_screen, in_pipe): (std::collections::BTreeSet<_>, _) = (set(&shown), set(&piped));
        assert_eq!(on_screen, in_pipe, "{shown}");
    }
}

/// Eleven more submodules with long names, which follow tags and are a release behind.
fn with_eleven_pins() -> Single {
    let single = Single::new();
    single.lib.git("tag v2.15.0");
    let mut policy = String::new();
    for number in 0..11 {
        let path = format!("third_party/some-library-{number}");
        single.app.add_submodule(&path, &single.lib);
        policy += &format!("[pins.'{path}']\nfollow = {{ tag = 'v[0-9]*.*', stable = true }}\n");
    }
    single.app.write("pins.toml", policy);
    single.app.commit("Add many");
    single.lib.grow(30, &[]);
    single.lib.git("tag v3.0.0");
    single
}

#[test]
fn eleven_pins_take_a_line_each_at_80_columns() {
    let Single { app, .. } = &with_eleven_pins();
    app.check_out("lib").write("first.txt", "mine");
    let (code, screen) = Session::run(app, "status", 80).finish();
    assert_eq!(code, Some(0));
    for (number, row) in screen[1..12].iter().enumerate() {
        let name = format!("third_party/some-library-{number}");
        assert_eq!(words(row), [&name, "v2.15.0", "9d", "v3.0.0", "30", "behind"], "{screen:#?}");
    }
    assert!(screen.contains(&"lib: its checkout is edited".to_owned()), "{screen:#?}");
}

#[test]
fn a_review_starts_with_its_verdict_and_fits_the_screen() {
    let Single { app, .. } = &with_eleven_pins();
    let base = app.head();
    app.run("bump --all").exits(0);
    let forward = format!("review --base {base}");
    let (code, screen) = Session::run(app, &forward, 80).finish();
    assert_eq!(code, Some(0));
    assert!(screen[0].starts_with("READY"), "{screen:#?}");
    assert!(screen.join("\n").contains("v2.15.0 → v3.0.0"), "{screen:#?}");
    assert!(app.run(&forward).stdout.starts_with("## READY"));
    app.git(&format!("read-tree {base}"));
    for columns in [30, 80] {
        let (code, screen) = Session::run(app, "review --base HEAD", columns).finish();
        assert_eq!(code, Some(1));
        assert!(screen[0].starts_with("NOT READY") && screen.len() < 23, "{screen:#?}");
    }
}
