//! The one way to run git: a fixed locale, no prompts, and no inherited repository.

use std::ffi::OsStr;
use std::io::{BufReader, ErrorKind, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use super::failure::GitFailure;
use super::output::Output;
use crate::base::disk::Lock;
use crate::base::process::ProcessGroup;
use crate::base::progress::{self, Task};
use crate::base::{Error, Result, Visibility, interrupt, pipes};

/// A hook that calls us has these set for the user's repository.
pub const REPOSITORY_VARIABLES: [&str; 9] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_SHALLOW_FILE",
    "GIT_PREFIX",
];

/// A git command that is being put together.
pub struct Git {
    command: Command,
    verb: String,
    input: Option<Vec<u8>>,
    settings: usize,
}

impl Git {
    /// For the user's own repository, whose environment is kept.
    pub fn ours(folder: &Path, verb: &str) -> Git {
        let mut command = Command::new("git");
        command.current_dir(folder).arg(verb).stdin(Stdio::null());
        command.envs([("LC_ALL", "C"), ("GIT_TERMINAL_PROMPT", "0"), ("GIT_OPTIONAL_LOCKS", "0")]);
        command.envs([("GIT_LITERAL_PATHSPECS", "1"), ("GIT_NO_REPLACE_OBJECTS", "1")]);
        let inherited = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|n| n.parse().ok());
        Git { command, verb: verb.to_owned(), input: None, settings: inherited.unwrap_or(0) }
    }

    /// For any other repository with a work tree.
    pub fn other(folder: &Path, verb: &str) -> Git {
        let mut git = Git::ours(folder, verb);
        for variable in REPOSITORY_VARIABLES {
            git.command.env_remove(variable);
        }
        git
    }

    /// For a bare repository that we made.
    pub fn bare(folder: &Path, verb: &str) -> Git {
        Git::other(folder, verb)
            .env("GIT_DIR", folder)
            .env("GIT_NO_LAZY_FETCH", "1")
            .config("core.hooksPath", "/dev/null")
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Git {
        self.command.arg(argument);
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Git {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Git {
        self.command.env(name, value);
        self
    }

    pub fn without_env(mut self, name: &str) -> Git {
        self.command.env_remove(name);
        self
    }

    /// Leaves out the system's and the user's settings, and those that were set on it so far.
    pub fn without_settings(mut self) -> Git {
        self.settings = 0;
        self.env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .without_env("GIT_CONFIG_COUNT")
    }

    /// Passes a setting through the environment, so that a secret is in no argv and no file.
    pub fn config(mut self, key: &str, value: &str) -> Git {
        let index = self.settings;
        self.settings += 1;
        self.env(format!("GIT_CONFIG_KEY_{index}"), key)
            .env(format!("GIT_CONFIG_VALUE_{index}"), value)
            .env("GIT_CONFIG_COUNT", (index + 1).to_string())
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Git {
        self.input = Some(bytes.into());
        self.command.stdin(Stdio::piped());
        self
    }

    /// Makes the next run wait for this command if we are killed. The lock goes as stdin, which
    /// git passes on to no hook or daemon.
    pub fn with_lock(mut self, lock: &Lock) -> Result<Git> {
        self.command.stdin(lock.share()?);
        Ok(self)
    }

    /// Shields git from a signal to our process group, which would leave its lock files behind.
    pub fn uninterrupted(mut self) -> Git {
        self.command.process_group(0);
        self
    }

    pub fn start(mut self) -> Result<Running> {
        self.prepare();
        let child = self.command.spawn().map_err(cannot_run)?;
        Ok(Running { child, verb: self.verb, input: self.input })
    }

    /// Runs to the end. Only a failure to start is an error.
    pub fn output(self) -> Result<Output> {
        self.start()?.output()
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        self.start()?.bytes()
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').to_owned())
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    /// For a question to which git says no by failing.
    pub fn answer(self) -> Result<Option<String>> {
        let output = self.output()?;
        Ok(output.succeeded().then(|| output.text()))
    }

    /// Runs a command that talks to a remote. `None` means that it was silent for `timeout`
    /// and has been ended: a slow transfer reports progress, and may take as long as it needs.
    pub fn watched(&mut self, timeout: Duration, task: &dyn Task) -> Result<Option<Output>> {
        self.prepare();
        let (group, mut child) = ProcessGroup::spawn(&mut self.command).map_err(cannot_run)?;
        let show_progress = |bytes: &[u8]| {
            let said = String::from_utf8_lossy(bytes);
            if let Some(line) = said.split(['\r', '\n']).rfind(|line| line.contains('%')) {
                task.update(line.trim());
            }
        };
        let input = self.input.as_deref().unwrap_or_default();
        let output = pipes::communicate(&mut child, input, timeout, show_progress);
        if !matches!(output, Ok(Some(_))) {
            group.end(&mut child);
        }
        Ok(output.map_err(cannot_run)?.map(decode))
    }

    fn prepare(&mut self) {
        // Arguments can contain private paths and branch names, so only the verb is traced.
        progress::trace(&format!("git {}", self.verb));
        self.command.stdout(Stdio::piped()).stderr(Stdio::piped());
    }
}

/// A git command that has been started.
pub struct Running {
    child: Child,
    verb: String,
    /// Written while the output is read.
    input: Option<Vec<u8>>,
}

impl Running {
    /// Lets `read` take the output as it comes. The pipe is closed afterwards.
    pub fn read_stdout(&mut self, read: impl FnOnce(&mut dyn Read) -> Result<()>) -> Result<()> {
        self.child.stdout.take().map_or(Ok(()), |pipe| read(&mut BufReader::new(pipe)))
    }

    pub fn output(mut self) -> Result<Output> {
        let output = match &self.input {
            None => self.child.wait_with_output(),
            Some(input) => pipes::communicate(&mut self.child, input, Duration::MAX, |_| {})
                .and_then(|output| output.ok_or(ErrorKind::TimedOut.into())),
        };
        interrupt::block_if_interrupted();
        output.map(decode).map_err(cannot_run)
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        let verb = self.verb.clone();
        let output = self.output()?;
        if output.succeeded() {
            return Ok(output.stdout);
        }
        Err(Error::system(format!("`git {verb}` failed"))
            .detail(Visibility::Public.text(output.complaint())))
    }
}

fn decode(output: std::process::Output) -> Output {
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    let code = output.status.code();
    Output {
        code,
        failure: GitFailure::parse(code, &stderr),
        stdout: output.stdout,
        stderr,
        refused_token: None,
        is_from_hub: false,
    }
}

fn cannot_run(cause: std::io::Error) -> Error {
    let hint = match cause.kind() {
        ErrorKind::WouldBlock | ErrorKind::OutOfMemory => {
            "raise the limit on memory (`ulimit -v`) or on processes (`ulimit -u`)"
        }
        _ => "install git 2.39 or later",
    };
    Error::system(format!("cannot run git: {cause}")).hint(hint)
}
