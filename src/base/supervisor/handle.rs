//! Starts a supervisor, and waits for what it reports.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg, raise};
use nix::unistd::Pid;

use super::protocol::{IS_AVAILABLE, Launch, VARIABLE, is_readable, receive};
use crate::base::children::GRACE;
use crate::base::interrupt;
use crate::base::process::{ProcessGroup, wait_timeout};

/// A running program. Dropping it ends the program and all that it started.
pub struct Supervised {
    group: ProcessGroup,
    /// The supervisor, or the program itself where there is none.
    child: Child,
    /// The way to the supervisor, and the id of the program.
    link: Option<(UnixStream, Pid)>,
}

impl Supervised {
    pub fn start(
        launch: &Launch,
        folder: &Path,
        out: OwnedFd,
        err: OwnedFd,
    ) -> io::Result<Supervised> {
        let spawn = |mut command: Command| {
            let (group, child) =
                ProcessGroup::spawn(command.current_dir(folder).stdout(out).stderr(err))?;
            Ok::<_, io::Error>(Supervised { group, child, link: None })
        };
        if !IS_AVAILABLE.load(Ordering::Relaxed) {
            return spawn(launch.command());
        }
        // On Linux this name still works after an upgrade has replaced the file.
        let program = if cfg!(target_os = "linux") {
            "/proc/self/exe".into()
        } else {
            std::env::current_exe()?
        };
        let (mut socket, theirs) = UnixStream::pair()?;
        let mut command = Command::new(program);
        command.env(VARIABLE, "1").stdin(OwnedFd::from(theirs));
        let mut started = spawn(command)?;
        socket.write_all((serde_json::to_string(launch)? + "\n").as_bytes())?;
        match receive(&socket)? {
            error @ ..=0 => return Err(io::Error::from_raw_os_error(-error)),
            id => started.link = Some((socket, Pid::from_raw(id))),
        }
        Ok(started)
    }

    /// The process that the program and all that it starts are, or descend from.
    pub fn root(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    /// `None` when the program is still running after `timeout`. It gives the status only once.
    pub fn wait(&mut self, timeout: Duration) -> io::Result<Option<ExitStatus>> {
        let Some((socket, program)) = &self.link else {
            return wait_timeout(&mut self.child, timeout);
        };
        let started = Instant::now();
        while !is_readable(socket, timeout.saturating_sub(started.elapsed())) {
            if started.elapsed() >= timeout {
                return Ok(None);
            }
        }
        let status = receive(socket);
        interrupt::block_if_interrupted();
        if status.is_err() && self.child.wait()?.signal() == Some(Signal::SIGKILL as i32) {
            // The supervisor passes every other signal on to us itself.
            let _ = killpg(*program, Signal::SIGKILL);
            raise(Signal::SIGKILL)?;
        }
        status.map(|raw| Some(ExitStatus::from_raw(raw)))
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        match &mut self.link {
            Some((socket, _)) => {
                let _ = socket.write_all(b".");
                let _ = wait_timeout(&mut self.child, GRACE * 3);
            }
            None => self.group.end(&mut self.child),
        }
    }
}
