//! What passes between a supervisor and the process that started it.
//!
//! The supervisor reads a [`Launch`] as a line of JSON. It answers with the child's id, or with a
//! negative error number, and later with the child's wait status. Any further byte asks it to stop.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde::{Deserialize, Serialize};

/// Set in a process that is to be a supervisor.
pub(super) const VARIABLE: &str = "ONEBIT_PINS_SUPERVISOR";

/// Whether our program can act as a supervisor. That of the unit tests can't.
pub(super) static IS_AVAILABLE: AtomicBool = AtomicBool::new(false);

/// A program to start. Its variables, such as `LD_PRELOAD`, must not reach the supervisor itself.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub program: OsString,
    pub arguments: Vec<String>,
    /// Its whole environment.
    pub variables: Vec<(String, OsString)>,
}

impl Launch {
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).env_clear().envs(self.variables.iter().cloned());
        command.stdin(Stdio::null());
        command
    }
}

pub(super) fn send(mut socket: &UnixStream, number: i32) -> io::Result<()> {
    socket.write_all(&number.to_ne_bytes())
}

pub(super) fn receive(mut socket: &UnixStream) -> io::Result<i32> {
    let mut bytes = [0; 4];
    socket.read_exact(&mut bytes).map(|()| i32::from_ne_bytes(bytes))
}

/// A signal ends the wait early.
pub(super) fn is_readable(socket: &UnixStream, timeout: Duration) -> bool {
    let timeout = PollTimeout::try_from(timeout).unwrap_or(PollTimeout::MAX);
    poll(&mut [PollFd::new(socket.as_fd(), PollFlags::POLLIN)], timeout) == Ok(1)
}
