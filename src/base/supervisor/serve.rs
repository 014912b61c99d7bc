//! The supervisor's own process.

use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use nix::libc;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpid, getppid};
use signal_hook::consts::SIGCHLD;
use signal_hook::iterator::Signals;

use super::protocol::{IS_AVAILABLE, Launch, VARIABLE, is_readable, send};
use crate::base::children::{GRACE, LONGEST_POLL};
use crate::base::{interrupt, process_tree};

/// Call it first in `main`. In a process that was started as a supervisor, it never returns.
pub fn serve_if_asked() {
    IS_AVAILABLE.store(true, Ordering::Relaxed);
    if std::env::var_os(VARIABLE).is_some() {
        std::process::exit(i32::from(serve().is_err()));
    }
}

fn serve() -> io::Result<()> {
    let mut socket = &UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let parent = getppid();
    let mut line = String::new();
    BufReader::new(socket).read_line(&mut line)?;
    let launch: Launch = serde_json::from_str(&line)?;
    process_tree::adopt_orphans();
    // SIGCHLD only cuts the wait below short.
    let mut signals = Signals::new(interrupt::signals().chain([SIGCHLD]))?;
    let child = match launch.command().process_group(0).spawn() {
        Ok(child) => Pid::from_raw(child.id().cast_signed()),
        Err(cause) => return send(socket, -cause.raw_os_error().unwrap_or(libc::EINVAL)),
    };
    let _ = send(socket, child.as_raw());
    let grace = loop {
        let status = reap(child).status;
        if let Some(signal) = signals.pending().find(|&signal| signal != SIGCHLD) {
            // Whoever signals us means the run.
            let _ = kill(parent, Signal::try_from(signal).ok());
            break GRACE;
        }
        if let Some(status) = status {
            let _ = send(socket, status);
            break GRACE;
        }
        if is_readable(socket, LONGEST_POLL * 5) {
            // After `kill -9` the next run may start at once, so nothing gets time to finish.
            break if socket.read_exact(&mut [0]).is_ok() { GRACE } else { Duration::ZERO };
        }
    };
    end_descendants(child, grace);
    Ok(())
}

struct Reaped {
    /// The wait status of our own child, if it has just exited.
    status: Option<i32>,
    has_children: bool,
}

fn reap(child: Pid) -> Reaped {
    let mut status = None;
    loop {
        let mut raw = 0;
        // SAFETY: it writes one integer. nix's wrapper doesn't give the raw status.
        match unsafe { libc::waitpid(-1, &raw mut raw, libc::WNOHANG) } {
            exited if exited == child.as_raw() => status = Some(raw),
            1.. => {}
            rest => return Reaped { status, has_children: rest == 0 },
        }
    }
}

fn end_descendants(child: Pid, grace: Duration) {
    let signal_all = |signal| {
        let descendants = process_tree::descendants(getpid());
        if descendants.is_empty() {
            let _ = killpg(child, signal);
        }
        for process in descendants {
            let _ = kill(process, signal);
        }
    };
    let any_is_left = || reap(child).has_children || killpg(child, None).is_ok();
    let started = Instant::now();
    if !grace.is_zero() && any_is_left() {
        signal_all(Signal::SIGTERM);
    }
    // Bounded, since a process that is stuck in a driver outlives even KILL.
    while any_is_left() && started.elapsed() < grace + GRACE {
        if started.elapsed() >= grace {
            signal_all(Signal::SIGKILL);
        }
        thread::sleep(LONGEST_POLL / 5);
    }
}
