//! Where things are on this machine, and the exact commands that follow from that.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;

use super::job::Commands;
use super::key::digest_of;
use super::{Cell, case_filter};
use crate::base::{Error, Result, disk};
use crate::config::{Build, CheckKind, GateConfig, template};
use crate::exec::Invocation;
use crate::git::{Cache, Repo};

/// The folder of isolated trees, in the cache.
const TREES: &str = "trees";
const STEP_TIMEOUT: Duration = Duration::from_hours(4);
const CHECK_TIMEOUT: Duration = Duration::from_mins(30);

/// The folders that a run of the gate uses on this machine.
#[derive(Clone)]
pub struct Workspace {
    pub source: PathBuf,
    /// Builds, logs and, by default, receipts.
    pub work: PathBuf,
    pub receipts: PathBuf,
    pub models: Option<PathBuf>,
    pub private: Option<PathBuf>,
    /// Whether `source` is a tree of the gate's own, and not the user's.
    pub is_isolated: bool,
    /// What `work` is for the repository's other work trees.
    pub siblings: Vec<PathBuf>,
    /// Whether `work` is the default, inside the repository.
    is_in_repository: bool,
}

impl Workspace {
    pub fn new(repo: &Repo, models: Option<&Path>, private: Option<&Path>) -> Result<Workspace> {
        let absolute =
            |path: &Path| std::path::absolute(path).map_err(|cause| Error::io("find", path, cause));
        let chosen = std::env::var_os("ONEBIT_PINS_GATE_DIR").filter(|path| !path.is_empty());
        // Inside .git, where no clean-up of the work tree takes a twenty-minute build away.
        let default = |git_dir: &Path| git_dir.join("onebit-pins/gate");
        let (work, siblings) = match &chosen {
            Some(path) => (absolute(Path::new(path))?, Vec::new()),
            None => (
                default(repo.git_dir()),
                repo.other_git_dirs().iter().map(|it| default(it)).collect(),
            ),
        };
        Ok(Workspace {
            source: repo.root().to_owned(),
            receipts: work.join("receipts"),
            work,
            models: models.map(absolute).transpose()?,
            private: private.map(absolute).transpose()?,
            is_isolated: false,
            siblings,
            is_in_repository: chosen.is_none(),
        })
    }

    pub fn isolated_if(self, is_isolated: bool) -> Result<Workspace> {
        // Many tools search the folders above their own, where they would find the user's files.
        let parent = match (is_isolated, self.is_in_repository) {
            (false, _) => return Ok(self),
            (true, false) => self.work.clone(),
            (true, true) => Cache::default_root()?
                .join(TREES)
                .join(&digest_of(&self.work.to_string_lossy())?[..16]),
        };
        Ok(Workspace { source: parent.join("source"), is_isolated, ..self })
    }

    /// The same tree and builds, for results that must cover nothing.
    pub fn with_receipts_in(&self, receipts: PathBuf) -> Workspace {
        Workspace { receipts, siblings: Vec::new(), ..self.clone() }
    }

    /// With folders that mean the same on anyone's machine.
    pub fn relative(&self) -> Workspace {
        let (source, models) = (".".into(), Some("models".into()));
        Workspace { source, work: PathBuf::new(), models, private: None, ..self.clone() }
    }

    /// Records which repository this isolated tree belongs to, and deletes the cached trees of
    /// repositories that no longer exist.
    pub fn tidy_trees(&self) -> Result<()> {
        let Some(own) = self.source.parent().filter(|_| self.is_isolated && self.is_in_repository)
        else {
            return Ok(());
        };
        disk::write(&own.join("owner"), self.work.to_string_lossy().as_bytes())?;
        for tree in Cache::default_root()?.join(TREES).read_dir().into_iter().flatten().flatten() {
            let owner = disk::read(&tree.path().join("owner")).ok().flatten();
            if tree.path() != own && owner.is_some_and(|work| !Path::new(&work).exists()) {
                // Another run may be removing it too.
                let _ = disk::remove(&tree.path());
            }
        }
        Ok(())
    }

    pub fn with_private(&self, private: Option<PathBuf>) -> Workspace {
        Workspace { private, ..self.clone() }
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        let given = [&self.models, &self.private].into_iter().flatten();
        [&self.work, &self.source].into_iter().chain(given).cloned().collect()
    }

    /// Whether `path` is among the sources or the gate's own files, and so no part of the machine.
    pub fn contains(&self, path: &Path) -> bool {
        [&self.work, &self.source].into_iter().chain(&self.private).any(|it| path.starts_with(it))
    }

    pub fn build_folder(&self, build: &str) -> PathBuf {
        self.work.join("build").join(build)
    }

    fn value(&self, build: &str, name: &str) -> Option<String> {
        let path = match name {
            "source" => self.source.clone(),
            "build" => self.build_folder(build),
            "models" => self.models.clone()?,
            "private" => self.private.clone()?,
            _ => return None,
        };
        Some(path.to_string_lossy().into_owned())
    }

    pub fn steps(&self, gate: &GateConfig, name: &str, build: &Build) -> Vec<Invocation> {
        let fill =
            |word: &String| template::fill(word, |placeholder| self.value(name, placeholder));
        let step = |words: &Vec<String>| Invocation {
            argv: words.iter().map(fill).collect(),
            env: environment([&gate.env, &build.env], fill),
            pass_env: vec![gate.pass_env.clone(), build.pass_env.clone()],
            folder: self.source.clone(),
            timeout: build.timeout.map_or(STEP_TIMEOUT, |span| span.0),
            incomplete_exits: [&*gate.incomplete_exits, &build.incomplete_exits].concat(),
            ..Invocation::default()
        };
        build.steps.iter().map(step).collect()
    }

    fn value_for(&self, cell: &Cell<'_>, name: &str) -> Option<String> {
        match name {
            "cell" => Some(cell.name.clone()),
            "device" if !cell.axes.contains_key(name) => cell.device(),
            _ => {
                cell.axes.get(name).map(|it| it.joined()).or_else(|| self.value(&cell.build, name))
            }
        }
    }

    pub fn fill(&self, cell: &Cell<'_>, word: &str) -> String {
        template::fill(word, |name| self.value_for(cell, name))
    }

    /// `is_recording` takes the check's `record` command in place of the one that is judged.
    pub fn commands(&self, gate: &GateConfig, cell: &Cell<'_>, is_recording: bool) -> Commands {
        let check = cell.check;
        // An axis that stands alone is spread over as many arguments as it has.
        let spread = |word: &String| {
            let axis =
                word.strip_prefix('{').and_then(|rest| cell.axes.get(rest.strip_suffix('}')?));
            axis.map_or_else(|| vec![self.fill(cell, word)], |value| value.as_slice().to_vec())
        };
        let invocation = |words: &[String]| Invocation {
            pass_env: vec![gate.pass_env.clone(), check.pass_env.clone()],
            argv: words.iter().flat_map(spread).collect(),
            env: environment([&gate.env, &check.env], |word| self.fill(cell, word)),
            folder: self.source.clone(),
            timeout: check.timeout.map_or(CHECK_TIMEOUT, |span| span.0),
            incomplete_exits: [&*gate.incomplete_exits, &check.incomplete_exits].concat(),
            watches_devices: check.prove_device,
            is_wrapped: false,
        };
        let record = check.record.as_ref().filter(|_| is_recording).map(|record| &*record.run);
        let (program, client) = match check.kind {
            CheckKind::Served => (&*check.serve, Some(record.unwrap_or(&check.run))),
            CheckKind::Chat => (&*check.run, record),
            _ => (record.unwrap_or(&check.run), None),
        };
        let wrapper =
            check.wrapper.as_ref().unwrap_or(&gate.wrapper).iter().flat_map(spread).collect();
        let mut program = invocation(program);
        case_filter::narrow(&mut program.argv, check.kind, cell.focus);
        Commands { program, wrapper, client: client.map(invocation) }
    }

    /// What follows each `{models}` in the cell's commands and environment.
    pub fn model_references(
        &self,
        gate: &GateConfig,
        cell: &Cell<'_>,
        is_recording: bool,
    ) -> Vec<String> {
        let commands =
            Workspace { models: None, ..self.clone() }.commands(gate, cell, is_recording);
        commands
            .words()
            .flat_map(|word| word.split("{models}").skip(1))
            .map(str::to_owned)
            .collect()
    }
}

/// How long the time-outs let one run of every build and cell take.
pub fn time_allowed(gate: &GateConfig) -> Result<Duration> {
    let steps = gate.builds.values().flat_map(|build| {
        build.steps.iter().map(|_| build.timeout.map_or(STEP_TIMEOUT, |span| span.0))
    });
    let cells = super::matrix::expand(gate)?;
    let checks = cells.iter().map(|cell| cell.check.timeout.map_or(CHECK_TIMEOUT, |span| span.0));
    Ok(steps.chain(checks).fold(Duration::ZERO, Duration::saturating_add))
}

fn environment(
    layers: [&IndexMap<String, String>; 2],
    fill: impl Fn(&String) -> String,
) -> IndexMap<String, String> {
    layers.into_iter().flatten().map(|(name, value)| (name.clone(), fill(value))).collect()
}
