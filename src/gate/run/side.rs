//! One content under test, the change or its merge base: its tree, its builds and its receipt.

use std::collections::HashMap;
use std::time::Instant;

use super::build::Built;
use super::machine::{Machine, Ready};
use super::recorder::Recorder;
use super::request::RunContext;
use super::session::{CellOptions, Session};
use super::slots::{self, Slot};
use super::sources::Tested;
use super::{Reuse, logs};
use crate::base::{Result, clock};
use crate::gate::matrix::{Cell, CommandPurpose};
use crate::gate::receipt::withheld;
use crate::gate::{CellResult, Measurement, Workspace};

pub struct TestedSide<'a> {
    pub machine: Machine<'a>,
    pub recorder: Recorder<'a>,
    /// False while every build that it needed was there already.
    pub has_built: bool,
    slot: Slot,
    reuse: Reuse,
    /// Under the gate's folder.
    logs: String,
    /// The build that was asked for last.
    build: Option<LastBuild>,
    session: Session,
    /// How often each cell has run, since no log is ever overwritten.
    runs: HashMap<&'a str, usize>,
}

struct LastBuild {
    name: String,
    /// How it leaves each of its cells, if it failed.
    failure: Option<Measurement>,
}

impl<'a> TestedSide<'a> {
    pub fn open(
        context: &'a RunContext<'a>,
        tested: &'a Tested,
        workspace: &Workspace,
        slot: Slot,
        logs: String,
    ) -> Result<TestedSide<'a>> {
        slots::bring_forward(workspace, slot)?;
        let recorder = Recorder::open(context, tested)?;
        let machine = Machine::open(
            context,
            tested,
            workspace,
            &workspace.work.join(&logs),
            CommandPurpose::Judge,
        )?;
        Ok(TestedSide {
            machine,
            recorder,
            has_built: false,
            slot,
            reuse: context.request.reuse,
            logs,
            build: None,
            session: Session::default(),
            runs: HashMap::new(),
        })
    }

    pub fn prepare(&self, cell: &'a Cell<'a>) -> Result<Ready<'a>> {
        slots::bring_forward(&self.machine.workspace, self.slot)?;
        self.machine.prepare(cell)
    }

    /// Builds what the cell needs, unless that is the last build, and runs it.
    pub fn measure(&mut self, ready: &Ready<'a>, mut options: CellOptions) -> Result<Measurement> {
        slots::bring_forward(&self.machine.workspace, self.slot)?;
        if let Some(failure) = self.ensure_built(ready)? {
            return Ok(failure);
        }
        let cell = ready.cell;
        if let Some(baseline) =
            options.baseline.as_mut().filter(|it| ready.is_private && it.replies.is_empty())
        {
            baseline.replies =
                withheld::read(&self.machine.workspace, &baseline.key, &cell.name).replies;
        }
        let runs = self.runs.entry(&cell.name).or_default();
        *runs += 1;
        let log = logs::of_cell(&self.logs, self.recorder.position(&cell.name), &cell.name, *runs);
        let started = Instant::now();
        let folder = self.machine.workspace.work.join(&log);
        let measurement = self.session.run(&self.machine, ready, options, folder)?;
        self.machine.ensure_nothing_private_was_read(ready)?;
        self.machine.sources.ensure_unchanged()?;
        stamped(measurement, log, started)
    }

    /// Returns how a failed build leaves the cell.
    fn ensure_built(&mut self, ready: &Ready<'_>) -> Result<Option<Measurement>> {
        let name = &ready.cell.build;
        match &self.build {
            Some(last) if last.name == *name => return Ok(last.failure.clone()),
            // What one build wrote among the sources must not help the next.
            Some(_) => self.machine.sources.reset()?,
            None => {}
        }
        let log = format!("{}/build-{name}", self.logs);
        let started = Instant::now();
        let built =
            self.machine.build(ready, self.reuse, &self.machine.workspace.work.join(&log))?;
        self.machine.ensure_nothing_private_was_read(ready)?;
        self.has_built |= !matches!(built, Built::Already);
        let failure = match built {
            Built::Failed(failure) => Some(stamped(*failure, log, started)?),
            Built::Already | Built::Now => None,
        };
        self.build = Some(LastBuild { name: name.clone(), failure: failure.clone() });
        Ok(failure)
    }

    /// Returns the result as it may be shown.
    pub fn record(&mut self, ready: &Ready<'_>, measurement: Measurement) -> Result<CellResult> {
        self.recorder.record(ready.result(measurement))
    }

    /// Ends a server that was left for the next cell.
    pub fn end_session(&mut self) {
        self.session = Session::default();
    }
}

fn stamped(measurement: Measurement, log: String, started: Instant) -> Result<Measurement> {
    let seconds = started.elapsed().as_secs_f64();
    Ok(Measurement { finished: Some(clock::now()?), seconds, log: Some(log), ..measurement })
}
