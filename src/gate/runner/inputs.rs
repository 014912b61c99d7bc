//! What a cell needs from the machine, and whether any of it changed since the cell last ran.

use std::path::PathBuf;

use super::Rerun;
use crate::base::{Error, Result, Visibility};
use crate::config::GateConfig;
use crate::exec::Invocation;
use crate::gate::job::Commands;
use crate::gate::key::digest_of;
use crate::gate::models::{self, Models};
use crate::gate::receipt::Baseline;
use crate::gate::sources::Sources;
use crate::gate::toolchain::{ChosenTools, Toolchain};
use crate::gate::{Cell, CellResult, Verdict, Workspace};
use crate::git::{Cache, Id};

/// What all the cells of a run share.
pub struct Machine<'a> {
    pub cache: &'a Cache,
    pub gate: &'a GateConfig,
    pub workspace: Workspace,
    pub sources: Sources<'a>,
    /// Of all that any build could read.
    pub visibility: Visibility,
    pub toolchain: Toolchain,
    pub key: &'a str,
    /// Whether cells run their `record` commands.
    pub is_recording: bool,
}

/// A build's commands, and what they would run with.
pub struct Recipe {
    pub steps: Vec<Invocation>,
    pub toolchain: String,
}

/// A cell that has all that it needs from the machine.
pub struct Ready<'a> {
    pub cell: &'a Cell<'a>,
    pub commands: Commands,
    pub models: Models,
    pub private_commit: Option<Id>,
    pub baseline: Option<Baseline>,
    /// A digest, as in its recipe.
    toolchain: String,
    /// A digest of the variables that are inputs of its build and its commands.
    environment: String,
    /// A digest of all that goes into its run.
    inputs: String,
}

impl Machine<'_> {
    pub fn recipe(&self, name: &str) -> Result<Recipe> {
        let rules = self.gate.builds.get(name);
        let steps = rules.map(|it| self.workspace.steps(self.gate, name, it)).unwrap_or_default();
        let found = ChosenTools::of(&self.workspace, name).changes()?;
        Ok(Recipe {
            toolchain: digest_of(&(self.toolchain.fingerprint(&steps, &self.workspace)?, found))?,
            steps,
        })
    }

    pub fn models(&self, cell: &Cell<'_>) -> Result<Models> {
        let mut references = self.workspace.model_references(self.gate, cell, self.is_recording);
        if self.is_recording {
            let outputs = self.recorded_models(cell);
            references
                .retain(|rest| !outputs.iter().any(|name| rest.starts_with(&format!("/{name}"))));
        }
        Models::read(self.cache.root(), self.gate, self.workspace.models.as_deref(), &references)
    }

    /// The files in the models folder that the cell's `record` command writes.
    pub fn recorded_models(&self, cell: &Cell<'_>) -> Vec<String> {
        let writes = cell.check.record.iter().flat_map(|record| &record.writes);
        writes
            .filter_map(|it| it.strip_prefix("{models}/"))
            .map(|name| self.workspace.fill(cell, name))
            .collect()
    }

    pub fn prepare<'c>(&self, cell: &'c Cell<'c>, recipe: &Recipe) -> Result<Ready<'c>> {
        let private = if cell.is_private { self.sources.private()? } else { None };
        let private_commit = private.map(|(_, commit)| commit);
        let commands = self.workspace.commands(self.gate, cell, self.is_recording);
        let wrapped = commands.wrapped();
        let all = recipe.steps.iter().chain([&wrapped]).chain(commands.invocations());
        for (index, (command, program)) in
            all.filter_map(|it| Some((it, it.argv.first()?))).enumerate()
        {
            // A later step or the check may run what an earlier step makes.
            let may_be_made = index > 0
                && !recipe.steps.is_empty()
                && program.contains('/')
                && self.workspace.contains(&command.folder.join(program));
            if !may_be_made && command.locate(program).is_none() {
                return Err(Error::invalid(format!(
                    "the program {program} is missing, or is not executable"
                )));
            }
        }
        let models = self.models(cell)?;
        for (placeholder, flag) in [("{private}", "--private"), ("{models}", "--models")] {
            if commands.words().any(|word| word.contains(placeholder)) {
                return Err(Error::invalid(format!("the command needs {flag} DIR")));
            }
        }
        // A program or an argument that is outside the key's reach is an input too.
        let programs = commands.invocations().filter_map(|it| it.locate(it.argv.first()?));
        let arguments = commands.words().map(|word| self.workspace.source.join(word));
        let files = (programs.filter(|path| !self.workspace.contains(path))).chain(
            arguments.filter(|it| {
                it.is_file() && (self.sources.is_untracked(it) || !self.workspace.contains(it))
            }),
        );
        let digest = |file: PathBuf| models::of_file(self.cache.root(), &file).ok();
        let digests: Vec<_> = files.map(digest).collect();
        let command = (commands.words().collect::<Vec<_>>(), &self.workspace.source);
        let toolchain = recipe.toolchain.clone();
        let programs = recipe.steps.iter().chain(commands.invocations());
        let environment = digest_of(&Vec::from_iter(programs.map(Invocation::input_variables)))?;
        let inputs = digest_of(&(
            self.key,
            command,
            &models,
            private_commit,
            &toolchain,
            &environment,
            digests,
            self.is_private(cell),
        ))?;
        Ok(Ready {
            cell,
            commands,
            models,
            private_commit,
            baseline: None,
            toolchain,
            environment,
            inputs,
        })
    }

    pub fn is_private(&self, cell: &Cell<'_>) -> bool {
        let declared = self.gate.builds.get(&cell.build).and_then(|build| build.private);
        cell.is_private || declared.is_none() && self.visibility == Visibility::Private
    }

    /// The cell's result as far as it is known before it runs.
    pub fn planned(&self, ready: &Ready<'_>) -> CellResult {
        CellResult {
            toolchain: self.toolchain.lines.clone(),
            toolchain_digest: Some(ready.toolchain.clone()),
            environment_digest: Some(ready.environment.clone()),
            private: self.is_private(ready.cell),
            untracked: self.sources.untracked_names(),
            private_commit: ready.private_commit,
            inputs: Some(ready.inputs.clone()),
            models: ready.models.digests.clone(),
            baseline: ready.baseline.clone(),
            ..ready.cell.not_run()
        }
    }
}

impl CellResult {
    fn was_compared_with(&self, baseline: &Baseline) -> bool {
        let stored = Visibility::private_if(self.private).view(baseline.clone());
        self.baseline.as_ref() == Some(&stored)
    }

    /// Whether `earlier` already says what running this planned cell would.
    pub(super) fn is_settled_by(&self, earlier: &CellResult, rerun: Rerun) -> bool {
        let stands = match earlier.outcome.verdict() {
            Verdict::Pass => rerun != Rerun::All,
            Verdict::Fail => rerun == Rerun::Incomplete,
            Verdict::Incomplete => false,
        };
        // One that is for another device wouldn't be used, as it wasn't before.
        let is_usable = |it: &&_| earlier.fits(it);
        stands
            && earlier.inputs == self.inputs
            && self
                .baseline
                .as_ref()
                .filter(is_usable)
                .is_none_or(|it| earlier.was_compared_with(it))
            && earlier.untracked.iter().all(|name| self.untracked.contains(name))
    }
}
