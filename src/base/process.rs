//! Child processes in groups of their own, so that a time-out or Ctrl-C ends grandchildren too.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Mutex, Once};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::parallel::lock;

/// The time between TERM and KILL.
const GRACE: Duration = Duration::from_secs(5);

static RUNNING: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// A process group that ends with us when we are interrupted.
pub struct Group(Pid);

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<(Group, Child)> {
        static WATCH: Once = Once::new();
        WATCH.call_once(end_groups_on_interrupt);
        let mut running = lock(&RUNNING);
        let child = command.process_group(0).spawn()?;
        let leader = Pid::from_raw(child.id().cast_signed());
        running.push(leader);
        Ok((Group(leader), child))
    }

    /// Another thread must be waiting for the leader: a zombie still counts as a member.
    pub fn end(&self) {
        end_all(&[self.0]);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        lock(&RUNNING).retain(|&leader| leader != self.0);
    }
}

fn end_all(leaders: &[Pid]) {
    let any_receives = |signal: Option<Signal>| {
        leaders.iter().filter(|&&leader| killpg(leader, signal).is_ok()).count() > 0
    };
    let deadline = Instant::now() + GRACE;
    let mut alive = any_receives(Some(Signal::SIGTERM));
    while alive && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(10));
        alive = any_receives(None);
    }
    if alive {
        any_receives(Some(Signal::SIGKILL));
    }
}

fn end_groups_on_interrupt() {
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP]) else {
        return;
    };
    thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            // Kept locked to the end: no thread may start a child, or get past dropping its
            // group and mistake the child's death for a result.
            let running = lock(&RUNNING);
            end_all(&running);
            std::process::exit(128 + signal);
        }
    });
}
