//! The process groups that we have started, and how they are ended.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

use super::mutex::lock;

/// The time between TERM and KILL.
pub(super) const GRACE: Duration = Duration::from_secs(5);
pub(super) const LONGEST_POLL: Duration = Duration::from_millis(10);

pub(super) static RUNNING: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

pub(super) fn end_all_and_exit(code: i32) -> ! {
    // Kept locked to the end: no thread may start a child, or get past dropping its group and
    // mistake the child's death for a result.
    let running = lock(&RUNNING);
    // A supervisor needs the whole of its own grace, and a moment more.
    end_groups(&running, GRACE * 2, || {
        for &leader in running.iter() {
            let _ = waitpid(leader, Some(WaitPidFlag::WNOHANG));
        }
    });
    std::process::exit(code)
}

/// `reap` collects the leaders that have exited, since a zombie still counts as a member.
pub(super) fn end_groups(leaders: &[Pid], grace: Duration, mut reap: impl FnMut()) {
    let any_receives = |signal: Option<Signal>| {
        leaders.iter().filter(|&&leader| killpg(leader, signal).is_ok()).count() > 0
    };
    let deadline = Instant::now() + grace;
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
