//! Child processes in groups of their own, so that a time-out or Ctrl-C ends grandchildren too.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

use super::interrupt;
use super::parallel::lock;

/// The time between TERM and KILL.
const GRACE: Duration = Duration::from_secs(5);
const LONGEST_POLL: Duration = Duration::from_millis(10);

static RUNNING: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// A process group that ends with us when we are interrupted.
pub struct Group(Pid);

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<(Group, Child)> {
        interrupt::install_handler()?;
        let mut running = lock(&RUNNING);
        let child = command.process_group(0).spawn()?;
        let leader = Pid::from_raw(child.id().cast_signed());
        running.push(leader);
        Ok((Group(leader), child))
    }

    /// Ends every member, and reaps `leader`.
    pub fn end(&self, leader: &mut Child) {
        end_groups(&[self.0], || drop(leader.try_wait()));
        // Bounded, since a process that is stuck in a driver outlives even KILL.
        let _ = wait_timeout(leader, GRACE);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        lock(&RUNNING).retain(|&leader| leader != self.0);
    }
}

/// `None` when the child is still running after `timeout`.
pub fn wait_timeout(child: &mut Child, timeout: Duration) -> io::Result<Option<ExitStatus>> {
    let (started, mut pause) = (Instant::now(), Duration::from_micros(50));
    loop {
        let (status, time_left) = (child.try_wait()?, timeout.saturating_sub(started.elapsed()));
        if status.is_some() || time_left.is_zero() {
            return Ok(status);
        }
        thread::sleep(pause.min(time_left));
        pause = LONGEST_POLL.min(pause * 2);
    }
}

pub(super) fn end_all_and_exit(code: i32) -> ! {
    // Kept locked to the end: no thread may start a child, or get past dropping its group and
    // mistake the child's death for a result.
    let running = lock(&RUNNING);
    end_groups(&running, || {
        for &leader in running.iter() {
            let _ = waitpid(leader, Some(WaitPidFlag::WNOHANG));
        }
    });
    std::process::exit(code)
}

/// `reap` collects the leaders that have exited, since a zombie still counts as a member.
fn end_groups(leaders: &[Pid], mut reap: impl FnMut()) {
    let any_receives = |signal: Option<Signal>| {
        leaders.iter().filter(|&&leader| killpg(leader, signal).is_ok()).count() > 0
    };
    let deadline = Instant::now() + GRACE;
    let mut alive = any_receives(Some(Signal::SIGTERM));
    while alive && Instant::now() < deadline {
        thread::sleep(LONGEST_POLL);
        reap();
        alive = any_receives(None);
    }
    if alive {
        any_receives(Some(Signal::SIGKILL));
    }
}
