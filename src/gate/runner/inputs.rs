//! What a cell needs from the machine, and whether any of it changed since the cell last ran.

use std::path::PathBuf;

use super::Rerun;
use crate::base::{Error, Result};
use crate::config::GateConfig;
use crate::gate::job::Invocation;
use crate::gate::key::digest_of;
use crate::gate::models::{self, Models};
use crate::gate::sources::Sources;
use crate::gate::toolchain::Toolchain;
use crate::gate::{Cell, CellResult, Verdict, Workspace, build};
use crate::git::Cache;

/// What all the cells of a run share.
pub struct Machine<'a> {
    pub cache: &'a Cache,
    pub gate: &'a GateConfig,
    pub workspace: Workspace,
    pub sources: Sources<'a>,
    pub toolchain: Toolchain,
    pub key: &'a str,
}

/// A build's commands, and what they would run with.
pub struct Recipe {
    pub steps: Vec<Invocation>,
    pub toolchain: String,
    has_new_tools: bool,
}

/// A cell that has all that it needs from the machine.
pub struct Ready<'a> {
    pub cell: &'a Cell<'a>,
    pub invocation: Invocation,
    pub is_wrapped: bool,
    pub models: Models,
    /// With its inputs filled in.
    pub result: CellResult,
}

impl Machine<'_> {
    pub fn recipe(&self, name: &str) -> Result<Recipe> {
        let rules = self.gate.builds.get(name);
        let steps = rules.map(|it| self.workspace.steps(self.gate, name, it)).unwrap_or_default();
        let toolchain = self.toolchain.fingerprint(&steps, &self.workspace)?;
        Ok(Recipe { steps, toolchain, has_new_tools: build::has_new_tools(&self.workspace, name) })
    }

    pub fn models(&self, cell: &Cell<'_>) -> Result<Models> {
        let references = self.workspace.model_references(self.gate, cell);
        Models::read(self.cache.root(), self.gate, self.workspace.models.as_deref(), &references)
    }

    pub fn prepare<'c>(&self, cell: &'c Cell<'c>, recipe: &Recipe) -> Result<Ready<'c>> {
        let mut result = CellResult {
            toolchain: self.toolchain.lines.clone(),
            untracked: self.sources.untracked_names(),
            ..cell.not_run()
        };
        if cell.is_private {
            result.private_commit = self.sources.private()?.map(|(_, commit)| commit);
        }
        let (mut invocation, wrapper) = self.workspace.command(self.gate, cell);
        let own = wrapper.first().into_iter().chain(invocation.argv.first());
        let steps = recipe.steps.iter().map(|step| (step, &step.argv[0]));
        let build_folder = self.workspace.build_folder(&cell.build);
        for (index, (command, program)) in steps.chain(own.map(|it| (&invocation, it))).enumerate()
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
        if invocation
            .argv
            .iter()
            .chain(invocation.env.values())
            .any(|word| word.contains("{private}"))
        {
            return Err(Error::invalid("the command needs --private DIR"));
        }
        // A program or an argument that is outside the key's reach is an input too.
        let program = invocation.argv.first().and_then(|it| invocation.locate(it));
        let arguments = invocation.argv.iter().map(|word| invocation.folder.join(word));
        let outside = program
            .filter(|path| !self.workspace.contains(path) && !path.starts_with(&build_folder));
        let files = outside
            .into_iter()
            .chain(arguments.filter(|it| it.is_file() && self.sources.is_untracked(it)));
        let digest = |file: PathBuf| models::of_file(self.cache.root(), &file).ok();
        let digests: Vec<_> = files.map(digest).collect();
        let is_wrapped = !wrapper.is_empty();
        invocation.argv.splice(0..0, wrapper);
        let command = (&invocation.argv, &invocation.env, &invocation.folder);
        let inputs =
            (self.key, command, &models, result.private_commit, &recipe.toolchain, digests);
        (result.inputs, result.models) = (Some(digest_of(&inputs)?), models.digests.clone());
        Ok(Ready { cell, invocation, is_wrapped, models, result })
    }
}

impl Ready<'_> {
    /// Whether `earlier` already says what running it would.
    pub fn is_settled_by(&self, earlier: &CellResult, recipe: &Recipe, rerun: Rerun) -> bool {
        let stands = match earlier.outcome.verdict() {
            Verdict::Pass => rerun != Rerun::All,
            Verdict::Fail => rerun == Rerun::Incomplete,
            Verdict::Incomplete => false,
        };
        let planned = &self.result;
        // One that is for another device wouldn't be used, as it wasn't before.
        let is_usable = |it: &&_| earlier.fits(it);
        stands
            && earlier.inputs == planned.inputs
            && !recipe.has_new_tools
            && planned
                .baseline
                .as_ref()
                .filter(is_usable)
                .is_none_or(|it| earlier.baseline.as_ref() == Some(it))
            && earlier.untracked.iter().all(|name| planned.untracked.contains(name))
    }
}
