//! Runs one build, or one cell on its device.

use std::path::{Path, PathBuf};

use super::inputs::{Machine, Ready, Recipe};
use crate::base::disk::{self, Lock};
use crate::base::{Result, Visibility, progress};
use crate::config::{CheckKind, GateCheck};
use crate::gate::build::{Builder, Built};
use crate::gate::job::{Ending, Job, device_digest};
use crate::gate::key::digest_of;
use crate::gate::server::Server;
use crate::gate::{Cell, CellResult, Outcome, Reuse, cell, locks};

/// A server that one cell leaves for the next, and the locks of its devices.
#[derive(Default)]
pub struct Session {
    // First, so that it has ended before the locks are let go.
    server: Option<Server>,
    locks: Vec<Lock>,
}

/// The positions of `cells`, with those that can share a server together. Each comes with whether
/// the next one can.
pub fn order_by_server(cells: &[Ready<'_>]) -> Vec<(usize, bool)> {
    // Rules for the log must see all that the cell made the server print, and nothing else.
    let may_share = |it: &Ready<'_>| it.commands.client.is_some() && it.cell.check.log.is_none();
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (at, ready) in cells.iter().enumerate() {
        let shares = |group: &&mut Vec<usize>| {
            let first = &cells[group[0]];
            may_share(first)
                && first.commands.has_server_of(&ready.commands)
                && first.cell.device() == ready.cell.device()
        };
        match may_share(ready).then(|| groups.iter_mut().find(shares)).flatten() {
            Some(group) => group.push(at),
            None => groups.push(vec![at]),
        }
    }
    groups.iter().flat_map(|group| group.iter().map(|at| (*at, Some(at) != group.last()))).collect()
}

/// The folder for the logs of the cell at `position` in the matrix.
pub fn log_of(run_logs: &str, position: usize, cell: &Cell<'_>) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' };
    format!(
        "{run_logs}/{}-{}",
        position + 1,
        cell.name.chars().map(plain).take(100).collect::<String>()
    )
}

impl Machine<'_> {
    pub fn build(
        &self,
        name: &str,
        recipe: Recipe,
        cells: &[Ready<'_>],
        reuse: Reuse,
        logs: &Path,
    ) -> Result<Built> {
        let private_commit = cells.first().and_then(|ready| ready.private_commit);
        let content = digest_of(&(self.key, private_commit, self.sources.untracked_versions()))?;
        disk::create_dir(logs)?;
        let (workspace, steps, toolchain) = (&self.workspace, recipe.steps, &recipe.toolchain);
        Builder { name, workspace, steps, content, toolchain, reuse }.build(&self.sources, logs)
    }

    pub fn run_cell(
        &self,
        ready: &Ready<'_>,
        session: &mut Session,
        leaves_server: bool,
        logs: PathBuf,
    ) -> Result<Ending> {
        let (cell, device) = (ready.cell, ready.cell.device());
        disk::create_dir(&logs)?;
        if let (None, Some(devices)) =
            (&session.server, self.gate.lock.as_ref().or(device.as_ref()))
        {
            session.locks = locks::acquire(devices)?;
        }
        let _task = progress::task(&cell.name);
        let min_tests = cell.check.min_tests.filter(|_| cell.focus.is_empty());
        let job = Job {
            check: &GateCheck { min_tests, ..cell.check.clone() },
            focus: cell.focus,
            kind: if self.is_recording { CheckKind::Script } else { cell.check.kind },
            invocation: ready.commands.wrapped(),
            client: ready.commands.client.clone(),
            leaves_server,
            device: device.as_deref(),
            expect: cell.expectation().filter(|_| !self.is_recording),
            baseline: ready.baseline.as_ref(),
            logs,
        };
        let mut ending = cell::run(&job, &mut session.server);
        if session.server.is_none() {
            session.locks.clear();
        }
        let message = job.expect.and_then(|expect| expect.fails_with.as_ref());
        if let Some(message) = message.filter(|_| ending.outcome == Outcome::KnownFailure) {
            ending.summary = format!("{message} ({})", ending.summary);
        }
        if !self.models(cell).is_ok_and(|models| models.digests == ready.models.digests) {
            let summary = "a model changed during the run".to_owned();
            ending = Ending { outcome: Outcome::Incomplete, summary, ..Ending::default() };
        }
        Ok(ending)
    }
}

impl CellResult {
    /// The one place where a program's words enter a receipt.
    pub(super) fn ended(self, ending: Ending, is_unbuilt: bool) -> CellResult {
        let mut whole = CellResult {
            is_failed_step: is_unbuilt && ending.log_tail.is_some(),
            outcome: ending.outcome,
            summary: ending.summary,
            metrics: ending.metrics,
            replies: ending.replies,
            unjudged: ending.unjudged,
            failed: ending.failed,
            retried: ending.retried,
            said: ending.said,
            device_digest: ending.device_description.as_deref().map(device_digest),
            device_description: ending.device_description,
            devices_opened: ending.devices_opened,
            log_tail: ending.log_tail,
            ..self
        };
        whole.baseline =
            whole.baseline.take().filter(|it| whole.metrics.is_empty() || whole.fits(it));
        Visibility::private_if(whole.private).view(whole)
    }
}
