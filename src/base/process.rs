//! Child processes in groups of their own, so that a time-out or Ctrl-C ends grandchildren too.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use nix::unistd::Pid;

use super::children::{GRACE, LONGEST_POLL, RUNNING, end_groups};
use super::interrupt;
use super::mutex::lock;

/// A process group that ends with us when we are interrupted.
pub struct ProcessGroup(Pid);

impl ProcessGroup {
    pub fn spawn(command: &mut Command) -> io::Result<(ProcessGroup, Child)> {
        interrupt::install_handler()?;
        let mut running = lock(&RUNNING);
        let child = command.process_group(0).spawn()?;
        let leader = Pid::from_raw(child.id().cast_signed());
        running.push(leader);
        Ok((ProcessGroup(leader), child))
    }

    /// Ends every member, and reaps `leader`.
    pub fn end(&self, leader: &mut Child) {
        end_groups(&[self.0], GRACE, || drop(leader.try_wait()));
        // Bounded, since a process that is stuck in a driver outlives even KILL.
        let _ = wait_timeout(leader, GRACE);
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        lock(&RUNNING).retain(|&leader| leader != self.0);
    }
}

/// `None` when the child is still running after `timeout`.
pub fn wait_timeout(child: &mut Child, timeout: Duration) -> io::Result<Option<ExitStatus>> {
    let started = Instant::now();
    let mut pause = Duration::from_micros(50);
    loop {
        let status = child.try_wait()?;
        let time_left = timeout.saturating_sub(started.elapsed());
        if status.is_some() || time_left.is_zero() {
            return Ok(status);
        }
        thread::sleep(pause.min(time_left));
        pause = LONGEST_POLL.min(pause * 2);
    }
}
