//! The log of one commit status, which also decides which of several jobs gets the hardware.
//!
//! One push can start the gate's workflow twice. Each job appends a claim and reads the log back,
//! and the earlier claim wins.

use jiff::{SignedDuration, Timestamp};

use crate::base::{Result, clock};
use crate::forge::{CommitStatus, Forge};
use crate::git::Id;

/// These start the descriptions that mean something here.
pub(super) const RUNNING: &str = "running on real hardware";
pub(super) const WAITING: &str = "waiting for a run on real hardware";
pub(super) const BISECTING: &str = "bisecting";
pub(super) const STALE: &str = "it passed, but the base has moved";

/// A job that was killed never ends its claim. This is twice the jobs' time-out.
const LIFETIME: SignedDuration = SignedDuration::from_hours(12);

/// The statuses of one name on one commit.
pub(super) struct StatusLog {
    /// Oldest first.
    entries: Vec<CommitStatus>,
    now: Timestamp,
}

impl StatusLog {
    pub fn read(forge: &dyn Forge, commit: Id, name: &str) -> Result<StatusLog> {
        let mut entries = forge.status_log(commit)?;
        entries.retain(|status| status.name == name);
        Ok(StatusLog { entries, now: clock::now()? })
    }

    pub fn newest(&self) -> Option<&CommitStatus> {
        self.entries.last()
    }

    pub fn says_stale(&self) -> bool {
        self.newest().is_some_and(|status| status.description.starts_with(STALE))
    }

    /// The claim of the run that is under way. Any result ends a claim.
    pub fn running(&self) -> Option<&CommitStatus> {
        let is_no_result = |status: &&CommitStatus| {
            [RUNNING, WAITING].iter().any(|start| status.description.starts_with(start))
        };
        let since_result = self.entries.iter().rev().take_while(is_no_result);
        since_result.filter(|status| self.is_claim(status, RUNNING)).last()
    }

    /// The claim of the job that bisects a failure. The job that ran the gate goes on to do that.
    pub fn bisecting(&self) -> Option<&CommitStatus> {
        let is_one = |status: &&CommitStatus| {
            self.is_claim(status, RUNNING) || self.is_claim(status, BISECTING)
        };
        self.entries.iter().find(is_one)
    }

    fn is_claim(&self, status: &CommitStatus, start: &str) -> bool {
        status.description.starts_with(start) && self.now.duration_since(status.time) < LIFETIME
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forge::State;

    /// Each entry is a description and its age in hours.
    fn log(entries: &[(&str, i64)]) -> StatusLog {
        let now = Timestamp::UNIX_EPOCH;
        let status = |(id, &(description, age)): (u64, &(&str, i64))| CommitStatus {
            id,
            name: "hw-gate".to_owned(),
            state: State::Pending,
            description: description.to_owned(),
            time: now - SignedDuration::from_hours(age),
        };
        StatusLog { entries: (0..).zip(entries).map(status).collect(), now }
    }

    #[test]
    fn the_earliest_live_claim_since_the_last_result_has_the_hardware() {
        let running = |entries| log(entries).running().map(|status| status.id);
        assert_eq!(running(&[(WAITING, 0), (RUNNING, 0), (WAITING, 0), (RUNNING, 0)]), Some(1));
        assert_eq!(running(&[(RUNNING, 0), ("1 cell: 1 incomplete", 0)]), None);
        assert_eq!(running(&[(RUNNING, 1), ("1 cell: 1 incomplete", 1), (RUNNING, 0)]), Some(2));
        assert_eq!(running(&[(RUNNING, 13), (RUNNING, 0)]), Some(1));
    }

    #[test]
    fn the_job_that_ran_the_gate_keeps_the_bisection() {
        let bisecting = |entries| log(entries).bisecting().map(|status| status.id);
        assert_eq!(bisecting(&[(RUNNING, 2), ("1 cell: 1 fail", 1), (BISECTING, 0)]), Some(0));
        assert_eq!(bisecting(&[(RUNNING, 20), ("1 cell: 1 fail", 19)]), None);
    }
}
