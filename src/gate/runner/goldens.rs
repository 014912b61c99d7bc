//! `gate run --record-goldens`: runs each `record` command in the gate's own tree, and copies out
//! only what `writes` names. If one fails, nothing is written.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Serialize;

use super::cells::{Batch, new_log_folder};
use super::execute::{Session, log_of, order_by_server};
use super::inputs::{Machine, Ready};
use crate::base::{Error, Result, disk, progress};
use crate::gate::build::Built;
use crate::gate::job::Ending;
use crate::gate::{CellResult, Outcome, Verdict};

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
struct Staged {
    file: tempfile::TempPath,
    destination: PathBuf,
}

struct Recorder<'a> {
    batch: &'a Batch<'a>,
    machine: Machine<'a>,
    logs: String,
    staged: IndexMap<String, Staged>,
    goldens: Goldens,
}

pub fn record(batch: &Batch<'_>) -> Result<Goldens> {
    let logs = new_log_folder(batch.workspace)?;
    let log_folder = batch.workspace.work.join(&logs);
    let machine = batch.machine(&log_folder, true)?;
    let (written, discarded, cells) = Default::default();
    let goldens = Goldens { verdict: Verdict::Incomplete, written, discarded, cells, log_folder };
    let mut recorder = Recorder { batch, machine, logs, staged: IndexMap::new(), goldens };
    recorder.run_all()?;
    let Recorder { staged, mut goldens, .. } = recorder;
    goldens.verdict = Verdict::of(&goldens.cells);
    for (name, Staged { file, destination }) in
        staged.into_iter().filter(|_| goldens.verdict == Verdict::Pass)
    {
        // A golden under `{models}` is large, and was made beside its place.
        if name.starts_with("{models}/") {
            file.persist(&destination).map_err(|it| Error::io("write", &destination, it.error))?;
        } else {
            let new = std::fs::read(&file).map_err(|it| Error::io("read", &file, it))?;
            keep_if_edited(batch, &name, &destination, &new, &goldens.log_folder)?;
            disk::write(&destination, new)?;
        }
        goldens.written.push(name);
    }
    Ok(goldens)
}

/// Git has no copy of an edit that isn't staged, so one is kept before the golden is replaced.
fn keep_if_edited(
    batch: &Batch<'_>,
    name: &str,
    old: &Path,
    new: &[u8],
    logs: &Path,
) -> Result<()> {
    let Ok(bytes) = std::fs::read(old) else { return Ok(()) };
    let staged = batch.project.repo.index()?.read(name).ok().flatten();
    if staged.is_none_or(|it| it.as_bytes() != bytes) && new != bytes {
        let copy = logs.join("replaced").join(name);
        disk::write(&copy, bytes)?;
        progress::warn(&format!("{name} is replaced; what it had is kept as {}", copy.display()));
    }
    Ok(())
}

impl<'a> Recorder<'a> {
    fn run_all(&mut self) -> Result<()> {
        let mut builds: IndexMap<&str, Vec<Ready<'a>>> = IndexMap::new();
        for cell in &self.batch.chosen {
            let ready = self.machine.prepare(cell, &self.machine.recipe(&cell.build)?);
            builds
                .entry(&cell.build)
                .or_default()
                .push(ready.map_err(|it| it.about(&cell.name).cannot_tell())?);
        }
        for (name, mut cells) in builds {
            self.machine.sources.reset()?;
            let log = format!("{}/build-{name}", self.logs);
            let (recipe, logs) = (self.machine.recipe(name)?, self.batch.workspace.work.join(&log));
            if let Built::Failed(failure) =
                self.machine.build(name, recipe, &cells, self.batch.request.reuse, &logs)?
            {
                self.goldens.cells.push(
                    CellResult { log: Some(log), ..self.machine.planned(&cells[0]) }
                        .ended(*failure, true),
                );
                return Ok(());
            }
            let mut session = Session::default();
            for (at, leaves_server) in order_by_server(&cells) {
                let ready = &mut cells[at];
                let log = log_of(&self.logs, self.goldens.cells.len(), ready.cell);
                let result = CellResult { log: Some(log.clone()), ..self.machine.planned(ready) };
                let result =
                    result.ended(self.run_cell(ready, &mut session, leaves_server, &log)?, false);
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
        leaves_server: bool,
        log: &str,
    ) -> Result<Ending> {
        let (cell, workspace) = (ready.cell, &self.machine.workspace);
        let Some(record) = &cell.check.record else { return Ok(Ending::default()) };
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
                *word = word.replace(&*destination.to_string_lossy(), &file.to_string_lossy());
            }
            own.insert(format!("{{models}}/{name}"), Staged { file, destination });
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
        let ending =
            self.machine.run_cell(ready, session, leaves_server, workspace.work.join(log))?;
        for (path, _) in versions()?
            .into_iter()
            .filter(|(path, now)| now.is_some() && before.get(path) != Some(now))
        {
            if globs.matches(&path) {
                let (file, source) = (temporary_in(&workspace.work)?, workspace.source.join(&path));
                std::fs::copy(&source, &file).map_err(|cause| Error::io("copy", &source, cause))?;
                let destination = self.batch.project.repo.file(&path)?;
                own.insert(path, Staged { file, destination });
            } else if !self.machine.is_private(cell) && !path.contains("__pycache__/") {
                self.goldens.discarded.push(path);
            }
        }
        own.retain(|name, it| {
            !name.starts_with("{models}/") || it.file.metadata().is_ok_and(|file| file.len() > 0)
        });
        if own.is_empty() && ending.outcome.worked() {
            let summary = "it wrote nothing that `writes` names".to_owned();
            return Ok(Ending { outcome: Outcome::Fail, summary, ..Ending::default() });
        }
        self.staged.extend(own);
        Ok(ending)
    }
}

/// With the permissions of any new file, since it may become the golden itself.
fn temporary_in(folder: &Path) -> Result<tempfile::TempPath> {
    disk::create_dir(folder)?;
    let mut builder = tempfile::Builder::new();
    let file = builder
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666))
        .tempfile_in(folder);
    Ok(file.map_err(|cause| Error::io("create a file in", folder, cause))?.into_temp_path())
}
