//! One content under test, the change or its merge base: its tree, its builds and its receipt.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use super::as_built::{AsBuilt, Difference};
use super::backup::Backup;
use super::build::Built;
use super::machine::{Machine, Ready};
use super::passes::Passes;
use super::recorder::Recorder;
use super::request::RunContext;
use super::session::{CellOptions, Session};
use super::slots::{self, Slot};
use super::sources::Tested;
use super::{Reuse, logs};
use crate::base::{Error, Result, clock};
use crate::gate::matrix::{Cell, CommandPurpose};
use crate::gate::receipt::withheld;
use crate::gate::{CellResult, Measurement, Verdict, Workspace};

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
    /// Whether a build that a check edits is put back from a copy, and not made anew.
    keeps_backups: bool,
    session: Session,
    /// How often each cell has run, since no log is ever overwritten.
    runs: HashMap<&'a str, usize>,
}

struct LastBuild {
    name: String,
    /// How it leaves each of its cells, if it failed.
    failure: Option<Measurement>,
    /// Of its folder and the sources.
    files: AsBuilt,
    /// How many times in a row it was made, because checks had edited it.
    times: usize,
    backup: Option<Backup>,
}

impl LastBuild {
    fn undo_edits(&mut self) -> Result<()> {
        self.backup.as_ref().map_or(Ok(()), |backup| backup.undo_edits(&mut self.files))
    }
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
            keeps_backups: false,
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
        if measurement.outcome.verdict() == Verdict::Pass && cell.focus.is_empty() {
            Passes::of(&self.machine.workspace, &cell.build).add(cell)?;
        }
        stamped(measurement, log, started)
    }

    /// Returns how a failed build leaves the cell.
    fn ensure_built(&mut self, ready: &Ready<'_>) -> Result<Option<Measurement>> {
        let name = &ready.cell.build;
        let mut times = 1;
        if let Some(mut last) = self.build.take_if(|last| last.name == *name) {
            if last.failure.is_some() || self.restore(&mut last)? {
                return Ok(self.build.insert(last).failure.clone());
            }
            times = last.times + 1;
        }
        // What a build or a check wrote among the sources must not help the next.
        if self.build.is_some() || times > 1 {
            self.machine.sources.reset()?;
        }
        let again = if times > 1 { format!("-run-{times}") } else { String::new() };
        let log = format!("{}/build-{name}{again}", self.logs);
        let started = Instant::now();
        let built =
            self.machine.build(ready, self.reuse, &self.machine.workspace.work.join(&log))?;
        self.machine.ensure_nothing_private_was_read(ready)?;
        self.has_built |= !matches!(built, Built::Already);
        let failure = match built {
            Built::Failed(failure) => Some(stamped(*failure, log, started)?),
            Built::Already | Built::Now => None,
        };
        self.build = Some(LastBuild { failure: failure.clone(), times, ..self.as_it_is(name) });
        if self.keeps_backups && failure.is_none() {
            self.back_up_build()?;
        }
        Ok(failure)
    }

    fn as_it_is(&self, build: &str) -> LastBuild {
        let files = AsBuilt::of(&self.folders_of(build));
        LastBuild { name: build.to_owned(), failure: None, files, times: 1, backup: None }
    }

    /// Takes the build in the folder for its last one, if all of its `cells` passed on those files.
    pub fn adopt_build_tested_by(&mut self, cells: &[Cell<'_>]) -> Result<bool> {
        let Some(cell) = cells.first() else { return Ok(false) };
        let is_tested = Passes::of(&self.machine.workspace, &cell.build).has_all(cells)?
            && self.machine.builder(cell, self.reuse)?.restore()?;
        if is_tested {
            self.build = Some(self.as_it_is(&cell.build));
        }
        Ok(is_tested)
    }

    /// Makes all the cells of a build run on the same bytes, whatever they edit.
    pub fn keep_backups(&mut self) {
        self.keeps_backups = true;
    }

    pub fn back_up_build(&mut self) -> Result<()> {
        let Some(mut last) = self.build.take() else { return Ok(()) };
        if last.backup.is_none() {
            let folders = self.folders_of(&last.name);
            last.backup = Some(Backup::of(&folders, &self.machine.workspace.work)?);
        }
        self.build = Some(last);
        Ok(())
    }

    /// Puts back from the backup, if there is one, what programs have edited in the last build.
    pub fn undo_edits(&mut self) -> Result<()> {
        self.build.as_mut().map_or(Ok(()), LastBuild::undo_edits)
    }

    /// Leaves the last build exactly as it was made.
    pub fn restore_build(&mut self) -> Result<()> {
        if let Some(mut last) = self.build.take()
            && self.restore(&mut last)?
        {
            self.build = Some(last);
            return Ok(());
        }
        Err(Error::system("the build can't be put back as it was before the checks ran")
            .hint("end whatever else writes in the build folder, and run it again"))
    }

    fn folders_of(&self, build: &str) -> Vec<PathBuf> {
        let mut folders = self.machine.sources.folders();
        folders.push(self.machine.workspace.build_folder(build));
        folders
    }

    /// Takes away what the cell before has left, so that a verdict doesn't depend on which cells
    /// run together. Returns false if that needs a new build.
    fn restore(&mut self, last: &mut LastBuild) -> Result<bool> {
        let folders = &self.folders_of(&last.name);
        if matches!(last.files.compare(folders), Difference::None) {
            return Ok(true);
        }
        // A shared server may need those files, and may write more as it ends.
        self.end_session();
        last.undo_edits()?;
        last.files.compare(folders).undo()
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
