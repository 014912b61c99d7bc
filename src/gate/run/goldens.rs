//! `gate run --record-goldens`: runs each `record` command in the gate's own tree, and copies out
//! only what `writes` names. If one fails, nothing is written.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Serialize;

use super::build::Built;
use super::logs;
use super::machine::{Machine, Ready};
use super::request::RunContext;
use super::session::{CellOptions, CellTurn, Session, order_by_server};
use super::sources::Tested;
use crate::base::disk::{self, TempDir};
use crate::base::{Error, Result, Visibility, progress};
use crate::gate::matrix::CommandPurpose;
use crate::gate::{CellResult, Measurement, Outcome, Verdict};

/// The result of `gate run --record-goldens`.
#[derive(Serialize)]
pub struct Goldens {
    pub verdict: Verdict,
    /// From the top of the repository, or under `{models}`.
    pub written: Vec<String>,
    /// What the commands wrote among the sources that `writes` doesn't name.
    pub discarded: Vec<String>,
    /// Up to the first that didn't succeed.
    pub cells: Vec<CellResult>,
    pub log_folder: PathBuf,
}

/// A new golden, not yet in its place.
struct StagedGolden {
    file: TemporaryFile,
    destination: PathBuf,
}

struct GoldenRecorder<'a> {
    context: &'a RunContext<'a>,
    machine: Machine<'a>,
    logs: String,
    staged: IndexMap<String, StagedGolden>,
    goldens: Goldens,
}

pub fn record(context: &RunContext<'_>, tested: &Tested) -> Result<Goldens> {
    let logs = logs::new_folder(context.workspace)?;
    let log_folder = context.workspace.work.join(&logs);
    let machine =
        Machine::open(context, tested, context.workspace, &log_folder, CommandPurpose::Record)?;
    let goldens = Goldens {
        verdict: Verdict::Incomplete,
        written: Vec::new(),
        discarded: Vec::new(),
        cells: Vec::new(),
        log_folder,
    };
    let mut recorder = GoldenRecorder { context, machine, logs, staged: IndexMap::new(), goldens };
    recorder.run_all()?;
    let GoldenRecorder { staged, mut goldens, .. } = recorder;
    goldens.verdict = Verdict::of(&goldens.cells);
    for (name, StagedGolden { file, destination }) in
        staged.into_iter().filter(|_| goldens.verdict == Verdict::Pass)
    {
        // A golden under `{models}` is large, and was made beside its place.
        if name.starts_with("{models}/") {
            std::fs::rename(&file.path, &destination)
                .map_err(|it| Error::io("write", &destination, it))?;
        } else {
            let new = std::fs::read(&file.path).map_err(|it| Error::io("read", &file.path, it))?;
            keep_if_edited(context, &name, &destination, &new, &goldens.log_folder)?;
            disk::write(&destination, new)?;
        }
        goldens.written.push(name);
    }
    Ok(goldens)
}

/// Git has no copy of an edit that isn't staged, so one is kept before the golden is replaced.
fn keep_if_edited(
    context: &RunContext<'_>,
    name: &str,
    old: &Path,
    new: &[u8],
    logs: &Path,
) -> Result<()> {
    let Ok(bytes) = std::fs::read(old) else { return Ok(()) };
    let staged = context.project.repo.index()?.read(name).ok().flatten();
    if staged.is_none_or(|it| it.as_bytes() != bytes) && new != bytes {
        let copy = logs.join("replaced").join(name);
        disk::write(&copy, bytes)?;
        progress::warn(&format!("{name} is replaced; what it had is kept as {}", copy.display()));
    }
    Ok(())
}

impl<'a> GoldenRecorder<'a> {
    fn run_all(&mut self) -> Result<()> {
        let mut builds: IndexMap<&str, Vec<Ready<'a>>> = IndexMap::new();
        for cell in &self.context.chosen {
            let ready = self.machine.prepare(cell);
            builds
                .entry(&cell.build)
                .or_default()
                .push(ready.map_err(|it| it.about(&cell.name).cannot_tell())?);
        }
        for (name, mut cells) in builds {
            self.machine.sources.reset()?;
            let log = format!("{}/build-{name}", self.logs);
            let logs = self.context.workspace.work.join(&log);
            if let Built::Failed(failure) =
                self.machine.build(&cells[0], self.context.request.reuse, &logs)?
            {
                self.goldens.cells.push(shown(&cells[0], *failure, log));
                return Ok(());
            }
            let mut session = Session::default();
            for CellTurn { at, leaves_server } in order_by_server(&cells) {
                let ready = &mut cells[at];
                let log = logs::of_cell(&self.logs, self.goldens.cells.len(), &ready.cell.name, 1);
                let options = CellOptions { leaves_server, ..CellOptions::default() };
                let measured = self.run_cell(ready, &mut session, options, &log)?;
                let result = shown(ready, measured, log);
                progress::note(&format!(
                    "{}: {}: {}",
                    result.name,
                    result.outcome.name(),
                    result.summary
                ));
                let has_worked = result.outcome.worked();
                self.goldens.cells.push(result);
                if !has_worked {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn run_cell(
        &mut self,
        ready: &mut Ready<'_>,
        session: &mut Session,
        options: CellOptions,
        log: &str,
    ) -> Result<Measurement> {
        let cell = ready.cell;
        let workspace = &self.machine.workspace;
        let Some(record) = &cell.check.record else { return Ok(Measurement::default()) };
        let globs = record
            .globs(|axis| Some(globset::escape(&workspace.fill(cell, &format!("{{{axis}}}")))));
        let globs = globs.map_err(Error::invalid)?;
        // Git keeps no empty folder, so the first golden's wouldn't be there.
        for glob in globs.written() {
            let fixed = glob.split(['*', '?', '[', '{']).next().unwrap_or_default();
            disk::create_dir(&workspace.source.join(fixed.rsplit_once('/').unwrap_or_default().0))?;
        }
        let mut own = IndexMap::new();
        for name in self.machine.recorded_models(cell) {
            let destination = workspace.models.clone().unwrap_or_default().join(&name);
            let file = temporary_in(destination.parent().unwrap_or(Path::new(".")))?;
            let command = ready.commands.client.as_mut().unwrap_or(&mut ready.commands.program);
            for word in &mut command.argv {
                *word = word.replace(&*destination.to_string_lossy(), &file.path.to_string_lossy());
            }
            own.insert(format!("{{models}}/{name}"), StagedGolden { file, destination });
        }
        let versions = || -> Result<IndexMap<String, Option<String>>> {
            let written = self.machine.sources.written()?.into_iter();
            let named = self
                .machine
                .sources
                .tracked()
                .filter(|path| globs.matches(path))
                .map(str::to_owned);
            Ok(written
                .chain(named)
                .map(|it| (it.clone(), disk::version_of(&workspace.source.join(it))))
                .collect())
        };
        let before = versions()?;
        let measured = session.run(&self.machine, ready, options, workspace.work.join(log))?;
        for (path, _) in versions()?
            .into_iter()
            .filter(|(path, now)| now.is_some() && before.get(path) != Some(now))
        {
            if globs.matches(&path) {
                let file = temporary_in(&workspace.work)?;
                let source = workspace.source.join(&path);
                std::fs::copy(&source, &file.path)
                    .map_err(|cause| Error::io("copy", &source, cause))?;
                let destination = self.context.project.repo.file(&path)?;
                own.insert(path, StagedGolden { file, destination });
            } else if !ready.is_private && !path.contains("__pycache__/") {
                self.goldens.discarded.push(path);
            }
        }
        own.retain(|name, it| {
            !name.starts_with("{models}/")
                || it.file.path.metadata().is_ok_and(|file| file.len() > 0)
        });
        if own.is_empty() && measured.outcome.worked() {
            let summary = "it wrote nothing that `writes` names".to_owned();
            return Ok(Measurement { outcome: Outcome::Fail, summary, ..Measurement::default() });
        }
        self.staged.extend(own);
        Ok(measured)
    }
}

fn shown(ready: &Ready<'_>, measured: Measurement, log: String) -> CellResult {
    let result = ready.result(Measurement { log: Some(log), ..measured });
    Visibility::private_if(result.private).view(result)
}

/// A place for a file, in a folder that the next run removes if this one is killed.
struct TemporaryFile {
    path: PathBuf,
    _folder: TempDir,
}

fn temporary_in(parent: &Path) -> Result<TemporaryFile> {
    let folder = disk::temp_dir_in(parent)?;
    Ok(TemporaryFile { path: folder.path().join("golden"), _folder: folder })
}
