//! A temporary folder with its own home, git settings, cache and clock.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::rc::Rc;
use std::sync::LazyLock;

/// 2026-01-01. Each git command is a minute after the last, so commit ids are reproducible.
const START: u64 = 1_767_225_600;
const NOW: &str = "2026-01-11T00:00:00Z";

/// A port of our own, so that a stray request reaches nobody else's.
static DEAD_END: LazyLock<String> = LazyLock::new(|| {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    url
});

#[derive(Clone)]
pub struct Sandbox(Rc<Shared>);

struct Shared {
    _folder: tempfile::TempDir,
    root: PathBuf,
    clock: Cell<u64>,
    variables: RefCell<BTreeMap<String, String>>,
    /// The folder of `onebit-pins` and `registry`.
    programs: RefCell<PathBuf>,
}

impl Sandbox {
    /// Addresses at example.test, github.com and huggingface.co lead to `remotes/`.
    /// Git may use no protocol but files, and HTTP clients get a proxy that hangs up.
    /// OSV's address is that dead end too.
    pub fn new() -> Sandbox {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let shown = root.display();
        let settings = format!(
            "[user]\nname = Tester\nemail = tester@example.test\n[init]\ndefaultBranch = main\n\
             [uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n[gc]\nauto = 0\n\
             [maintenance]\nauto = false\n[core]\nfsync = none\n\
             [url \"{shown}/remotes/\"]\ninsteadOf = https://example.test/\n\
             insteadOf = https://github.com/\ninsteadOf = git@github.com:\n\
             insteadOf = https://huggingface.co/\n"
        );
        std::fs::write(root.join(".gitconfig"), settings).unwrap();
        let variables = [
            ("PATH", std::env::var("PATH").unwrap()),
            ("HOME", shown.to_string()),
            ("TMPDIR", shown.to_string()),
            ("ONEBIT_PINS_CACHE", format!("{shown}/cache")),
            ("ONEBIT_PINS_LOCKS", format!("{shown}/locks")),
            ("ONEBIT_PINS_NOW", NOW.into()),
            ("ONEBIT_PINS_DEPTH", std::env::var("ONEBIT_PINS_DEPTH").unwrap_or_default()),
            ("ONEBIT_PINS_OSV_URL", DEAD_END.clone()),
            ("CCACHE_DISABLE", "1".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_ALLOW_PROTOCOL", "file".into()),
            ("http_proxy", DEAD_END.clone()),
            ("https_proxy", DEAD_END.clone()),
            ("no_proxy", "127.0.0.1".into()),
        ];
        let variables =
            RefCell::new(variables.map(|(name, value)| (name.to_owned(), value)).into());
        let programs = Path::new(env!("CARGO_BIN_EXE_onebit-pins")).parent().unwrap();
        let (clock, programs) = (Cell::new(START), RefCell::new(programs.to_owned()));
        Sandbox(Rc::new(Shared { _folder: folder, root, clock, variables, programs }))
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.root.join(relative)
    }

    /// For every later command.
    pub fn set_env(&self, name: &str, value: &str) {
        self.0.variables.borrow_mut().insert(name.to_owned(), value.to_owned());
    }

    /// It is off by default, so that a test goes the same way with or without it installed.
    pub fn allow_ccache(&self) {
        self.0.variables.borrow_mut().remove("CCACHE_DISABLE");
    }

    pub fn use_programs_in(&self, folder: &Path) {
        self.0.programs.replace(folder.canonicalize().unwrap());
    }

    /// As on a machine that has no other programs.
    pub fn keep_only_on_path(&self, programs: &[&str]) {
        std::fs::create_dir(self.path("bin")).unwrap();
        for program in programs {
            let link = self.path("bin").join(program);
            std::os::unix::fs::symlink(which::which(program).unwrap(), link).unwrap();
        }
        self.set_env("PATH", self.path("bin").to_str().unwrap());
    }

    pub fn command(&self, program: &str, folder: &Path) -> Command {
        let time = format!("{} +0000", self.0.clock.get());
        // Given a bare name and a new PATH, Rust forks this large process instead of spawning.
        let found = which::which_in(program, self.0.variables.borrow().get("PATH"), folder);
        let mut command = Command::new(found.unwrap_or_else(|_| program.into()));
        command.current_dir(folder).stdin(Stdio::null()).env_clear();
        command.envs([("GIT_AUTHOR_DATE", &time), ("GIT_COMMITTER_DATE", &time)]);
        // scripts/test sets it on a machine without make.
        command.envs(std::env::var("CMAKE_GENERATOR").map(|it| ("CMAKE_GENERATOR", it)));
        command.envs(self.0.variables.borrow().iter());
        command
    }

    pub fn advance_clock(&self, seconds: u64) {
        self.0.clock.set(self.0.clock.get() + seconds);
    }

    pub fn seconds_passed(&self) -> u64 {
        self.0.clock.get() - START
    }

    /// `onebit-pins`, or `registry` when the line starts with that word, ready to spawn.
    pub fn tool(&self, folder: &Path, line: &str) -> Command {
        let (program, arguments) = match line.strip_prefix("registry") {
            Some(rest) => ("registry", rest),
            None => ("onebit-pins", line),
        };
        let program = self.0.programs.borrow().join(program);
        let mut command = self.command(program.to_str().unwrap(), folder);
        command.args(shlex::split(arguments).unwrap());
        command
    }

    pub fn run(&self, folder: &Path, line: &str) -> Run {
        self.finished(self.tool(folder, line).output().unwrap())
    }

    pub fn finished(&self, output: Output) -> Run {
        let root = self.0.root.to_str().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace(root, "[ROOT]");
        Run {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

/// A finished command. It displays as its exit code and both streams, for one snapshot.
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Run {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// In either stream.
    #[track_caller]
    pub fn says(self, words: &str) -> Run {
        assert!(
            self.stdout.contains(words) || self.stderr.contains(words),
            "no `{words}` in:\n{self}"
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Run {
        assert!(
            !self.stdout.contains(words) && !self.stderr.contains(words),
            "`{words}` in:\n{self}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause} in:\n{self}"))
    }
}

impl fmt::Display for Run {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let code = self.code.map_or("by a signal".to_owned(), |code| code.to_string());
        write!(out, "exit {code}\n--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr)
    }
}
