//! Where things are on this machine, and the exact commands that follow from that.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;

use super::Cell;
use super::job::Invocation;
use crate::base::{Error, Result, disk};
use crate::config::{Build, GateConfig, template};
use crate::git::Repo;

const STEP_TIMEOUT: Duration = Duration::from_hours(4);
const CHECK_TIMEOUT: Duration = Duration::from_mins(30);

/// The folders that a run of the gate uses on this machine.
#[derive(Clone)]
pub struct Workspace {
    pub source: PathBuf,
    /// Builds, logs and receipts.
    pub work: PathBuf,
    pub models: Option<PathBuf>,
    pub private: Option<PathBuf>,
    /// Whether `source` is a tree of the gate's own, and not the user's.
    pub is_isolated: bool,
}

impl Workspace {
    pub fn new(repo: &Repo, models: Option<&Path>, private: Option<&Path>) -> Result<Workspace> {
        let absolute =
            |path: &Path| std::path::absolute(path).map_err(|cause| Error::io("find", path, cause));
        // Inside .git, where no clean-up of the work tree takes a twenty-minute build away.
        let work = match std::env::var_os("ONEBIT_PINS_GATE_DIR").filter(|path| !path.is_empty()) {
            Some(path) => absolute(Path::new(&path))?,
            None => repo.git_dir().join("onebit-pins/gate"),
        };
        Ok(Workspace {
            source: repo.root().to_owned(),
            work,
            models: models.map(absolute).transpose()?,
            private: private.map(absolute).transpose()?,
            is_isolated: false,
        })
    }

    pub fn isolated_if(self, is_isolated: bool) -> Workspace {
        match is_isolated {
            true => Workspace { source: self.work.join("source"), is_isolated, ..self },
            false => self,
        }
    }

    /// Folders of its own, so that a search leaves the gate's builds and receipts alone.
    pub fn for_bisection(&self) -> Result<Workspace> {
        let workspace =
            Workspace { work: self.work.join("bisect"), ..self.clone() }.isolated_if(true);
        // The first release made this tree without a stamp.
        disk::write(&workspace.source.with_added_extension("json"), "{}\n").map(|()| workspace)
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
            folder: self.source.clone(),
            timeout: build.timeout.map_or(STEP_TIMEOUT, |span| span.0),
            incomplete_exits: [&*gate.incomplete_exits, &build.incomplete_exits].concat(),
            watches_devices: false,
        };
        build.steps.iter().map(step).collect()
    }

    /// The cell's own command, and the wrapper that goes before it.
    pub fn command(&self, gate: &GateConfig, cell: &Cell<'_>) -> (Invocation, Vec<String>) {
        let value = |name: &str| match name {
            "cell" => Some(cell.name.clone()),
            "device" if !cell.axes.contains_key(name) => cell.device(),
            _ => cell
                .axes
                .get(name)
                .map(|value| value.joined())
                .or_else(|| self.value(&cell.build, name)),
        };
        let fill = |word: &String| template::fill(word, value);
        // An axis that stands alone is spread over as many arguments as it has.
        let spread = |word: &String| {
            let axis =
                word.strip_prefix('{').and_then(|rest| cell.axes.get(rest.strip_suffix('}')?));
            axis.map_or_else(|| vec![fill(word)], |value| value.as_slice().to_vec())
        };
        let invocation = Invocation {
            argv: cell.check.run.iter().flat_map(spread).collect(),
            env: environment([&gate.env, &cell.check.env], fill),
            folder: self.source.clone(),
            timeout: cell.check.timeout.map_or(CHECK_TIMEOUT, |span| span.0),
            incomplete_exits: [&*gate.incomplete_exits, &cell.check.incomplete_exits].concat(),
            watches_devices: cell.check.prove_device,
        };
        (
            invocation,
            cell.check.wrapper.as_ref().unwrap_or(&gate.wrapper).iter().flat_map(spread).collect(),
        )
    }

    /// What follows each `{models}` in the cell's command, wrapper and environment.
    pub fn model_references(&self, gate: &GateConfig, cell: &Cell<'_>) -> Vec<String> {
        let (invocation, wrapper) = Workspace { models: None, ..self.clone() }.command(gate, cell);
        let words = invocation.argv.iter().chain(invocation.env.values()).chain(&wrapper);
        words.flat_map(|word| word.split("{models}").skip(1)).map(str::to_owned).collect()
    }
}

/// The file beside a folder that says what the gate made there. It is written before the folder is.
pub fn stamp_file(folder: &Path) -> Result<PathBuf> {
    let stamp = folder.with_added_extension("json");
    if !stamp.exists() && folder.read_dir().is_ok_and(|mut files| files.next().is_some()) {
        return Err(Error::invalid(format!(
            "{} has files that the gate didn't make",
            folder.display()
        ))
        .hint("move them away, or set ONEBIT_PINS_GATE_DIR to a folder of the gate's own"));
    }
    Ok(stamp)
}

fn environment(
    layers: [&IndexMap<String, String>; 2],
    fill: impl Fn(&String) -> String,
) -> IndexMap<String, String> {
    layers.into_iter().flatten().map(|(name, value)| (name.clone(), fill(value))).collect()
}
