//! Runs cells on their devices, and lets those that can share a server do so.

use std::path::PathBuf;

use super::cell::{self, CellJob, CellServer};
use super::machine::{Machine, Ready};
use super::{fetched, locks};
use crate::base::disk::{self, Lock};
use crate::base::{Result, progress};
use crate::config::{CheckKind, SpeedRules};
use crate::gate::matrix::CommandPurpose;
use crate::gate::receipt::device_digest;
use crate::gate::{Baseline, Measurement, Outcome};

/// How one cell is run.
#[derive(Default)]
pub struct CellOptions {
    pub baseline: Option<Baseline>,
    /// Whether the next cell can use the same server.
    pub leaves_server: bool,
    /// Whether a benchmark runs just once, for a caller that judges many runs together.
    pub is_single_run: bool,
}

/// A server that one cell leaves for the next, and the locks of its devices.
#[derive(Default)]
pub struct Session {
    // First, so that it has ended before the locks are let go.
    server: Option<CellServer>,
    locks: Vec<Lock>,
}

/// A cell's place in the order of running.
pub struct CellTurn {
    pub at: usize,
    /// Whether the next cell can use the same server.
    pub leaves_server: bool,
}

/// Orders `cells` so that those which can share a server are together.
pub fn order_by_server(cells: &[Ready<'_>]) -> Vec<CellTurn> {
    // Rules for the log must see all that the cell made the server print, and nothing else.
    let may_share = |it: &Ready<'_>| it.commands.client.is_some() && it.cell.check.log.is_none();
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (at, ready) in cells.iter().enumerate() {
        let shares = |group: &&mut Vec<usize>| {
            let first = &cells[group[0]];
            may_share(first)
                && may_share(ready)
                && first.commands.has_server_of(&ready.commands)
                && first.cell.device() == ready.cell.device()
        };
        match groups.iter_mut().find(shares) {
            Some(group) => group.push(at),
            None => groups.push(vec![at]),
        }
    }
    let mut turns = Vec::new();
    for group in &groups {
        for &at in group {
            turns.push(CellTurn { at, leaves_server: Some(&at) != group.last() });
        }
    }
    turns
}

impl Session {
    pub fn run(
        &mut self,
        machine: &Machine<'_>,
        ready: &Ready<'_>,
        options: CellOptions,
        logs: PathBuf,
    ) -> Result<Measurement> {
        let cell = ready.cell;
        let device = cell.device();
        disk::create_dir(&logs)?;
        if let (None, Some(devices)) =
            (&self.server, machine.gate.lock.as_ref().or(device.as_ref()))
        {
            self.locks = locks::acquire(devices)?;
        }
        let _task = progress::task(&cell.name);
        let mut check = cell.check.clone();
        match &mut check.kind {
            CheckKind::Ops(rules) | CheckKind::Ctest(rules) if !cell.focus.is_empty() => {
                rules.min_tests = None
            }
            CheckKind::Bench(rules) if options.is_single_run => *rules = SpeedRules::default(),
            _ => {}
        }
        // A `record` command prints other things than the check does, and is only a script.
        if machine.purpose == CommandPurpose::Record {
            check.kind = CheckKind::Script {};
            check.log = None;
        }
        let job = CellJob {
            check: &check,
            focus: cell.focus,
            invocation: ready.commands.wrapped(),
            client: ready.commands.client.clone(),
            leaves_server: options.leaves_server,
            is_single_run: options.is_single_run,
            device: device.as_deref(),
            expect: cell.expectation().filter(|_| machine.purpose == CommandPurpose::Judge),
            baseline: options.baseline.as_ref(),
            logs,
        };
        let mut measured = cell::run(&job, &mut self.server);
        if self.server.is_none() {
            self.locks.clear();
        }
        let message = job.expect.and_then(|expect| expect.fails_with.as_ref());
        if let Some(message) = message.filter(|_| measured.outcome == Outcome::KnownFailure) {
            measured.summary = format!("{message} ({})", measured.summary);
        }
        if !machine.models(cell).is_ok_and(|models| models.digests == ready.conditions.models) {
            return Ok(Measurement::incomplete("a model changed during the run"));
        }
        if let Err(error) =
            fetched::ensure_names_unmoved(machine.cache, machine.gate, machine.tested)
        {
            return Ok(Measurement::incomplete(error));
        }
        measured.device_digest = measured.device_description.as_deref().map(device_digest);
        let was_used = |it: &Baseline| {
            measured.metrics.is_empty() || it.fits(measured.device_digest.as_deref())
        };
        measured.baseline = options.baseline.filter(was_used);
        Ok(measured)
    }
}
