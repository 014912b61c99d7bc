//! What this machine gives the cells of one content: their conditions, and their builds.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::build::{Builder, Built};
use super::fetched;
use super::models::{self, Models};
use super::outside::{self, OutsideFiles};
use super::pinned_models::PinnedModels;
use super::request::{Reuse, RunContext};
use super::sources::{SourceTrees, Tested};
use super::toolchain::Toolchain;
use crate::base::{Error, Result, Visibility, disk};
use crate::config::GateConfig;
use crate::exec::Invocation;
use crate::gate::matrix::{Cell, CommandPurpose, Commands};
use crate::gate::{CellResult, Conditions, Measurement, Outcome, Workspace, digest_of};
use crate::git::Cache;

/// What all the cells of one content share.
pub struct Machine<'a> {
    pub cache: &'a Cache,
    pub gate: &'a GateConfig,
    pub tested: &'a Tested,
    pub workspace: Workspace,
    pub sources: SourceTrees<'a>,
    pub purpose: CommandPurpose,
    /// See [`Conditions::machine`].
    name: String,
    /// Of all that any build could read.
    pub visibility: Visibility,
    toolchain: Toolchain,
    pinned_models: PinnedModels<'a>,
    /// By build.
    recipes: HashMap<String, Recipe>,
}

/// A build's commands, and what they would run with.
struct Recipe {
    steps: Vec<Invocation>,
    /// A digest of its compilers, their flags, and the files outside the tree that it reads.
    toolchain: String,
}

/// A cell that has all that it needs from the machine.
pub struct Ready<'a> {
    pub cell: &'a Cell<'a>,
    pub commands: Commands,
    pub conditions: Conditions,
    pub is_private: bool,
}

impl Ready<'_> {
    /// The whole of it, which for a private build must not be shown.
    pub fn result(&self, mut measurement: Measurement) -> CellResult {
        let flaky = &self.cell.check.flaky;
        let failed = &measurement.failed;
        let are_listed = !failed.is_empty() && failed.iter().all(|case| flaky.names(case));
        measurement.known_flaky =
            measurement.outcome == Outcome::Fail && (flaky.is_all() || are_listed);
        CellResult {
            private: self.is_private,
            measurement,
            conditions: self.conditions.clone(),
            ..CellResult::not_run(self.cell)
        }
    }
}

impl<'a> Machine<'a> {
    /// Puts `tested` in the gate's tree. `logs` takes the answers of the `toolchain` commands.
    pub fn open(
        context: &RunContext<'a>,
        tested: &'a Tested,
        workspace: &Workspace,
        logs: &Path,
        purpose: CommandPurpose,
    ) -> Result<Machine<'a>> {
        let cache = context.project.cache()?;
        let gate = context.gate;
        let sources = SourceTrees::open(context, workspace, tested).map_err(Error::cannot_tell)?;
        let private = sources.private().ok().flatten().map(|(folder, _)| folder.to_owned());
        let workspace = workspace.with_private(private);
        let toolchain = Toolchain::ask(gate, &workspace, logs);
        let linked = outside::digest_of_targets(&workspace, &sources.links())?;
        let mut recipes = HashMap::new();
        for (name, build) in gate.all_builds() {
            let steps = workspace.steps(gate, &name, &build);
            let outside = OutsideFiles::of(&workspace, &name).changes()? + &linked;
            let digest = digest_of(&(toolchain.fingerprint(&steps, &workspace)?, outside))?;
            recipes.insert(name, Recipe { steps, toolchain: digest });
        }
        Ok(Machine {
            name: name_of(&workspace)?,
            visibility: sources.fetch_visibility(cache, gate, &tested.pins),
            pinned_models: PinnedModels::of(cache, &tested.pins, &tested.snapshot),
            cache,
            gate,
            tested,
            workspace,
            sources,
            purpose,
            toolchain,
            recipes,
        })
    }

    pub fn models(&self, cell: &Cell<'_>) -> Result<Models> {
        let mut references = self.workspace.model_references(self.gate, cell, self.purpose);
        if self.purpose == CommandPurpose::Record {
            let outputs = self.recorded_models(cell);
            references
                .retain(|rest| !outputs.iter().any(|name| rest.starts_with(&format!("/{name}"))));
        }
        let folder = self.workspace.models.as_deref();
        Models::read(self.cache.root(), self.gate, &self.pinned_models, folder, &references)
    }

    /// The files in the models folder that the cell's `record` command writes.
    pub fn recorded_models(&self, cell: &Cell<'_>) -> Vec<String> {
        let writes = cell.check.record.iter().flat_map(|record| &record.writes);
        let names = writes.filter_map(|it| it.strip_prefix("{models}/"));
        names.map(|name| self.workspace.fill(cell, name)).collect()
    }

    /// An error says what the cell lacks.
    pub fn prepare(&self, cell: &'a Cell<'a>) -> Result<Ready<'a>> {
        let recipe = &self.recipes[&cell.build];
        let private = if cell.is_private { self.sources.private()? } else { None };
        let commands = self.workspace.commands(self.gate, cell, self.purpose);
        self.ensure_programs_exist(&recipe.steps, &commands)?;
        let models = self.models(cell)?;
        for (placeholder, flag) in [("{private}", "--private"), ("{models}", "--models")] {
            if commands.words().any(|word| word.contains(placeholder)) {
                return Err(Error::invalid(format!("the command needs {flag} DIR")));
            }
        }
        let is_private = cell.is_private
            || !self.declares_privacy(cell) && self.visibility == Visibility::Private;
        let programs = recipe.steps.iter().chain(commands.invocations());
        let variables = Vec::from_iter(programs.map(Invocation::input_variables));
        let mut conditions = Conditions {
            device: cell.device(),
            toolchain: self.toolchain.lines.clone(),
            models: models.digests.clone(),
            private_commit: private.map(|(_, commit)| commit),
            inputs: None,
            machine: Some(self.name.clone()),
            toolchain_digest: Some(recipe.toolchain.clone()),
            environment_digest: Some(digest_of(&variables)?),
            untracked: self.sources.untracked.names(),
            recursive: self.gate.is_recursive(),
        };
        conditions.inputs = Some(digest_of(&(
            &self.tested.key,
            &conditions,
            Vec::from_iter(commands.words()),
            &models,
            self.sources.untracked.digests(),
            self.outside_digests(&commands),
            is_private,
        ))?);
        Ok(Ready { cell, commands, conditions, is_private })
    }

    /// Whether the cell's build has a `private` key, which overrides what we would find.
    fn declares_privacy(&self, cell: &Cell<'_>) -> bool {
        self.gate.builds.get(&cell.build).is_some_and(|build| build.private.is_some())
    }

    /// A program can check out a submodule by itself, and what it printed is then not to be shown.
    pub fn ensure_nothing_private_was_read(&self, ready: &Ready<'_>) -> Result<()> {
        if ready.is_private || self.declares_privacy(ready.cell) {
            return Ok(());
        }
        let pins = self.tested.pins.pins.iter();
        let submodules: Vec<_> = pins.filter(|pin| pin.location.is_gitlink()).collect();
        let Some(pin) =
            crate::exec::fetch_private_among(self.cache, &self.sources.tree, &submodules)
        else {
            return Ok(());
        };
        let fault = format!(
            "a program checked out private source in {}, so its output is withheld",
            pin.name
        );
        Err(Error::invalid(fault)
            .about(&ready.cell.name)
            .hint("list that pin in the gate's `sources`, or set `private = true` on the build"))
    }

    fn ensure_programs_exist(&self, steps: &[Invocation], commands: &Commands) -> Result<()> {
        let wrapped = commands.wrapped();
        let all = steps.iter().chain([&wrapped]).chain(commands.invocations());
        for (index, (command, program)) in
            all.filter_map(|it| Some((it, it.argv.first()?))).enumerate()
        {
            // A later step or the check may run what an earlier step makes.
            let may_be_made = index > 0
                && !steps.is_empty()
                && program.contains('/')
                && self.workspace.contains(&command.folder.join(program));
            if !may_be_made && command.locate(program).is_none() {
                return Err(Error::invalid(format!(
                    "the program {program} is missing, or is not executable"
                )));
            }
        }
        Ok(())
    }

    /// Of the programs and arguments that are outside the key's reach.
    fn outside_digests(&self, commands: &Commands) -> Vec<Option<String>> {
        let programs = commands.invocations().filter_map(|it| it.locate(it.argv.first()?));
        let arguments = commands.words().map(|word| self.workspace.source.join(word));
        let files =
            programs.chain(arguments).filter(|it| it.is_file() && !self.workspace.contains(it));
        files.map(|file: PathBuf| models::of_file(self.cache.root(), &file).ok()).collect()
    }

    /// Builds what `ready` runs on.
    pub fn build(&self, ready: &Ready<'_>, reuse: Reuse, logs: &Path) -> Result<Built> {
        disk::create_dir(logs)?;
        let ensure_as_keyed = |folder: &Path| {
            fetched::ensure_names_unmoved(self.cache, self.gate, self.tested)?;
            fetched::ensure_checkouts_as_keyed(self.cache, self.gate, self.tested, folder)
        };
        self.builder(ready.cell, reuse)?.build(&self.sources, logs, &ensure_as_keyed)
    }

    pub fn builder<'b>(&'b self, cell: &'b Cell<'_>, reuse: Reuse) -> Result<Builder<'b>> {
        let name = &cell.build;
        let Recipe { steps, toolchain } = &self.recipes[name];
        let untracked = self.sources.untracked.digests();
        let private = if cell.is_private { self.sources.private()? } else { None };
        let private_commit = private.map(|(_, commit)| commit);
        let history = self.sources.history(Visibility::private_if(cell.is_private))?;
        let content = digest_of(&(&self.tested.key, private_commit, untracked, history))?;
        Ok(Builder { name, workspace: &self.workspace, steps, content, toolchain, reuse })
    }
}

/// Random, so that a public receipt says nothing of the machine.
fn name_of(workspace: &Workspace) -> Result<String> {
    let file = workspace.work.join("machine");
    if let Some(name) = disk::read(&file)? {
        return Ok(name);
    }
    let name =
        format!("{:016x}", std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0));
    disk::write(&file, &name).map(|()| name)
}
