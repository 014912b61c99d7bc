//! Lends a build to other commands, once it is certain that the checks passed on those very files.

use std::path::{Path, PathBuf};

use super::passes::Passes;
use super::request::RunContext;
use super::side::TestedSide;
use super::slots::Slot;
use super::sources::Tested;
use super::{executor, logs};
use crate::base::{Error, Result, Visibility, progress};
use crate::gate::Verdict;
use crate::gate::matrix::Cell;
use crate::git::Snapshot;

/// A build of one commit, and its sources, as the checks found them.
pub struct TestedBuild<'a> {
    side: TestedSide<'a>,
    cell: &'a Cell<'a>,
    /// Whether the checks had to run for this.
    pub is_tested_again: bool,
}

impl<'a> TestedBuild<'a> {
    /// `context` has chosen all the cells of one build.
    pub(super) fn open(
        context: &'a RunContext<'a>,
        tested: &'a Tested,
        name: &str,
    ) -> Result<TestedBuild<'a>> {
        let cell = context.chosen.first().ok_or_else(|| {
            Error::refused(format!("no check of the gate runs on the build {name}"))
                .hint("package a build that is tested, or add this one to a check's `builds`")
        })?;
        let logs = logs::new_folder(context.workspace)?;
        let mut side =
            TestedSide::open(context, tested, context.workspace, Slot::Change, logs.clone())?;
        if let Some(path) = side.machine.sources.untracked.names().first() {
            return Err(Error::refused(format!(
                "gate.untracked copies {path} into the build, but a release has only committed files"
            ))
            .hint("commit that file, or move it away"));
        }
        if side.adopt_build_tested_by(&context.chosen)? {
            return Ok(TestedBuild { side, cell, is_tested_again: false });
        }
        progress::note(&format!(
            "the build of {name} that was tested is not here; building and testing it again"
        ));
        for cell in &context.chosen {
            side.prepare(cell).map_err(|error| error.about(&cell.name).cannot_tell())?;
        }
        side.keep_backups();
        let side = executor::run_on(context, side, logs.clone())?;
        ensure_passed(context, &side, name, &logs)?;
        Ok(TestedBuild { side, cell, is_tested_again: true })
    }

    pub fn source(&self) -> &Path {
        &self.side.machine.workspace.source
    }

    pub fn folder(&self) -> PathBuf {
        self.side.machine.workspace.build_folder(&self.cell.build)
    }

    /// Of what a program could read in the two folders.
    pub fn visibility(&self) -> Visibility {
        self.side.machine.visibility.max(Visibility::private_if(self.cell.is_private))
    }

    /// Removes what the checks have left, and adds the files of `whole` that the gate ignores.
    pub fn prepare(&mut self, whole: &Snapshot) -> Result<()> {
        self.side.restore_build()?;
        self.side.machine.sources.tree.scratch().add_missing_files_of(whole)
    }

    /// Lets [`TestedBuild::undo_edits`] work from now on.
    pub fn back_up(&mut self) -> Result<()> {
        self.side.back_up_build()
    }

    /// Puts back each file that a command has edited or removed. What it has added stays.
    pub fn undo_edits(&mut self) -> Result<()> {
        self.side.undo_edits()
    }
}

fn ensure_passed(
    context: &RunContext<'_>,
    side: &TestedSide<'_>,
    build: &str,
    logs: &str,
) -> Result<()> {
    let hint = format!("the logs are in {}", context.workspace.work.join(logs).display());
    for cell in &context.chosen {
        let result = side.recorder.latest(&cell.name);
        let fault = match result.verdict() {
            Verdict::Pass => continue,
            Verdict::Fail => Error::refused(format!("it fails now: {}", result.summary)),
            Verdict::Incomplete => Error::system(format!("it can't run now: {}", result.summary)),
        };
        return Err(fault.about(&cell.name).hint(hint));
    }
    // The receipt may keep an earlier result in place of this run's.
    match Passes::of(context.workspace, build).has_all(&context.chosen)? {
        true => Ok(()),
        false => Err(Error::refused(format!("not every check passes on {build} now")).hint(hint)),
    }
}
