//! Runs one program under a supervisor, with its output going to log files.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use super::Invocation;
use super::accelerators::Watch;
use super::capture::{Capture, Outputs};
use super::output::Logs;
use crate::base::supervisor::{Launch, Supervised};
use crate::base::{Error, Result, disk};

/// How a program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Exit(i32),
    Signal(i32),
    TimedOut(Duration),
    /// It was still running when we had no more use for it.
    Stopped,
    /// We ended it, because its logs went past [`LOG_LIMIT`].
    Flooded,
}

/// For a server, or a client of one, which may print without end.
const LOG_LIMIT: u64 = 512 << 20;

/// A program that has ended, and its logs.
#[derive(Debug)]
pub struct Finished {
    pub status: Status,
    pub logs: Logs,
    /// The accelerators that it was seen to open, if it was watched.
    pub devices: Vec<String>,
    pub is_wrapped: bool,
}

/// Dropping it ends the program and all that it started.
pub struct Running {
    child: Supervised,
    // After the child, so that it still copies what the program prints as it ends.
    capture: Capture,
    watch: Option<Watch>,
    status: Option<Status>,
    started: Instant,
    timeout: Duration,
    logs: Logs,
    is_wrapped: bool,
}

/// Writes the new files `name.out` and `name.err` in `logs`. Leaves no process behind.
pub fn run(invocation: &Invocation, logs: &Path, name: &str) -> Result<Finished> {
    let mut running = start(invocation, logs, name)?;
    running.wait(invocation.timeout);
    let finished = running.stop();
    finished.logs.ensure_whole().map(|()| finished)
}

pub fn start(invocation: &Invocation, folder: &Path, name: &str) -> Result<Running> {
    let Some((program, arguments)) = invocation.argv.split_first() else {
        return Err(Error::invalid("the command is empty"));
    };
    let cannot_start = |cause| Error::io("start", Path::new(program), cause);
    let path = match program.contains('/') {
        true => std::path::absolute(invocation.folder.join(program)).map_err(cannot_start)?,
        false => PathBuf::from(program),
    };
    disk::create_dir(folder)?;
    let logs = Logs::named(folder, name);
    let (capture, Outputs { out, err }) = Capture::start(&logs, invocation.secrets())?;
    let variables = invocation.environment().into_iter().collect();
    let launch = Launch { program: path.into(), arguments: arguments.to_vec(), variables };
    let child = Supervised::start(&launch, &invocation.folder, out, err).map_err(cannot_start)?;
    let watch = invocation.watches_devices.then(|| Watch::start(child.root())).transpose()?;
    Ok(Running {
        child,
        capture,
        watch,
        status: None,
        started: Instant::now(),
        timeout: invocation.timeout,
        is_wrapped: invocation.is_wrapped,
        logs,
    })
}

impl Running {
    pub fn time_left(&self) -> Duration {
        self.timeout.saturating_sub(self.started.elapsed())
    }

    /// Waits for at most `timeout`, and says whether it has exited or run out of time.
    pub fn wait(&mut self, timeout: Duration) -> bool {
        if self.status.is_none() {
            let timeout = timeout.min(self.time_left());
            self.status = match self.child.wait(timeout) {
                Ok(Some(exit)) => Some(exit.into()),
                Ok(None) => self.time_left().is_zero().then_some(Status::TimedOut(self.timeout)),
                Err(_) => Some(Status::Exit(-1)),
            };
        }
        self.status.is_some()
    }

    /// As [`Running::wait`], but it also gives up on a program that floods its logs.
    pub fn wait_within_limit(&mut self, timeout: Duration) -> bool {
        if !self.wait(timeout) && self.logs.size() > LOG_LIMIT {
            self.status = Some(Status::Flooded);
        }
        self.status.is_some()
    }

    /// Gives it `timeout` from now.
    pub fn set_timeout(&mut self, timeout: Duration) {
        self.started = Instant::now();
        self.timeout = timeout;
    }

    /// What is known of it so far. It goes on running.
    pub fn so_far(&mut self) -> Finished {
        self.wait(Duration::ZERO);
        self.capture.catch_up();
        Finished {
            status: self.status.unwrap_or(Status::Stopped),
            logs: self.logs.clone(),
            devices: self.watch.iter().flat_map(Watch::seen).collect(),
            is_wrapped: self.is_wrapped,
        }
    }

    pub fn stop(mut self) -> Finished {
        self.so_far()
    }
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status.is_success()
    }

    pub fn timed_out(&self) -> bool {
        matches!(self.status, Status::TimedOut(_))
    }

    pub fn describe(&self) -> String {
        self.status.to_string()
    }
}

impl Status {
    pub fn is_success(self) -> bool {
        self == Status::Exit(0)
    }

    /// A signal counts as a shell reports it, which is 128 plus its number.
    pub fn is_among(self, codes: &[u8]) -> bool {
        let code = match self {
            Status::Exit(code) => code,
            Status::Signal(signal) => 128 + signal,
            Status::TimedOut(_) | Status::Stopped | Status::Flooded => return false,
        };
        codes.iter().any(|&listed| i32::from(listed) == code)
    }
}

impl From<ExitStatus> for Status {
    fn from(status: ExitStatus) -> Status {
        status.signal().map_or(Status::Exit(status.code().unwrap_or(-1)), Status::Signal)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Status::Exit(code) => write!(out, "exit {code}"),
            Status::Signal(signal) => write!(out, "signal {signal}"),
            Status::TimedOut(limit) => {
                write!(out, "timed out after {}", humantime::format_duration(limit))
            }
            Status::Flooded => write!(out, "its log went past {} MiB", LOG_LIMIT >> 20),
            Status::Stopped => out.write_str("stopped"),
        }
    }
}

#[cfg(test)]
mod tests;
