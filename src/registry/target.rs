//! The registry file that a command is about: reading it, checking it and rebuilding it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use super::staged::{FileCopy, check_for_commit, preloaded};
use super::{BuiltRegistry, Diff, Explanation, Gaps, RecordedSource, Registry, Reviewed, Warning};
use super::{build, configured, recorded_pins};
use crate::base::{Error, Result, disk, parallel};
use crate::config::{Config, RegistryConfig};
use crate::git::{GITMODULES, Snapshot};
use crate::pins::Project;

/// The configured registry file, or the one that `--out` names, with the index to compare it to.
pub struct RegistryFile<'a> {
    project: &'a Project,
    index: &'a Snapshot,
    policy: Arc<Config>,
    config: RegistryConfig,
    out: Option<PathBuf>,
}

/// Access to a file that `--out` names, which may be the caller's own stdout or a pipe.
pub trait OutFile {
    /// Whether there is earlier content to read.
    fn has_content(&self, path: &Path) -> bool;
    fn write(&self, path: &Path, text: &str) -> Result<()>;
}

/// Whether `registry build` may write the file.
#[derive(Clone, Copy, PartialEq)]
pub enum BuildMode {
    Check,
    Write,
}

/// What `registry build` found, and whether it wrote the file.
#[derive(Serialize)]
pub struct BuildSummary {
    pub path: String,
    pub up_to_date: bool,
    pub written: bool,
    pub counts: IndexMap<String, usize>,
    pub diff: Diff,
    pub warnings: Vec<Warning>,
    pub gaps: Vec<String>,
}

/// What `registry check-pins` found for each source.
#[derive(Serialize)]
pub struct PinCheck {
    pub sources: Vec<RecordedSource>,
}

/// What `registry check-gaps` found.
#[derive(Serialize)]
pub struct GapCheck {
    /// The path of the file of reviewed classes.
    pub significant: String,
    #[serde(flatten)]
    pub found: Gaps,
}

impl PinCheck {
    pub fn passes(&self) -> bool {
        self.sources.iter().all(|source| source.matches)
    }
}

impl GapCheck {
    pub fn passes(&self) -> bool {
        self.found.gaps.is_empty()
    }
}

impl<'a> RegistryFile<'a> {
    pub fn new(project: &'a Project, index: &'a Snapshot, out: Option<PathBuf>) -> Result<Self> {
        let policy = project.config()?;
        let config = policy.registry.clone().unwrap_or_default();
        Ok(RegistryFile { project, index, policy, config, out })
    }

    /// Builds the registry from the pins, and writes it if it differs and `mode` allows.
    pub fn build(&self, mode: BuildMode, out_file: &impl OutFile) -> Result<BuildSummary> {
        let existing = match &self.out {
            Some(out) if mode == BuildMode::Write && !out_file.has_content(out) => None,
            _ => self.text(FileCopy::Working)?,
        };
        let reviewed = self.reviewed(FileCopy::Working)?;
        let built = self.built(self.about(existing.as_deref())?.as_deref())?;
        let text = built.registry.to_text()?;
        let is_identical = existing.as_ref() == Some(&text);
        let written = mode == BuildMode::Write && !is_identical;
        if written {
            match &self.out {
                Some(out) => out_file.write(out, &text)?,
                None => disk::write(&self.project.repo.file(&self.config.path)?, text)?,
            }
        }
        let up_to_date = match &existing {
            Some(old) => is_identical || built.registry.is_saved_as(old)?,
            None => false,
        };
        let diff = if is_identical {
            Diff::between(&built.registry, &built.registry)
        } else {
            let before = existing.and_then(|old| Registry::parse(&self.name(), &old).ok());
            Diff::between(&before.unwrap_or_default(), &built.registry)
        };
        Ok(BuildSummary {
            path: self.name(),
            up_to_date,
            written,
            diff,
            warnings: built.warnings(|_| true),
            gaps: reviewed.gaps_in(&built.registry).gaps,
            counts: built.registry.counts,
        })
    }

    pub fn check_pins(&self) -> Result<PinCheck> {
        configured(&self.policy)?;
        let check = |copy| {
            let project = self.project;
            let index = self.index;
            let resolve =
                |pin: &str| project.pins(index)?.pin(pin)?.require_pinned(project.cache()?, index);
            let sources = recorded_pins(&self.policy, index, &self.parsed(copy)?, resolve)?;
            Ok(PinCheck { sources })
        };
        check_for_commit(self.index, self.committed(&[&self.config.path]), check, PinCheck::passes)
    }

    pub fn check_gaps(&self) -> Result<GapCheck> {
        let check = |copy| {
            let found = self.reviewed(copy)?.gaps_in(&self.parsed(copy)?);
            Ok(GapCheck { significant: self.config.significant.to_string(), found })
        };
        let paths = [&*self.config.path, &*self.config.significant];
        check_for_commit(self.index, self.committed(&paths), check, GapCheck::passes)
    }

    /// Each side is a file or a revision. `new` defaults to the file as it is now.
    pub fn diff(&self, old: &str, new: Option<&str>) -> Result<Diff> {
        let new = new.map_or_else(|| self.parsed(FileCopy::Working), |new| self.named(new))?;
        Ok(Diff::between(&self.named(old)?, &new))
    }

    pub fn explain(&self, architecture: &str) -> Result<Explanation> {
        self.built(None)?.explain(architecture)
    }

    /// The registry as it is in the work tree.
    pub(super) fn read(&self) -> Result<Registry> {
        self.parsed(FileCopy::Working)
    }

    fn name(&self) -> String {
        self.out.as_ref().map_or(self.config.path.to_string(), |out| out.display().to_string())
    }

    /// A file that `--out` names is no part of a commit.
    fn committed<'p>(&self, paths: &'p [&'p str]) -> &'p [&'p str] {
        if self.out.is_some() { &[] } else { paths }
    }

    fn text(&self, copy: FileCopy) -> Result<Option<String>> {
        match &self.out {
            Some(out) => disk::read(out),
            None => copy.read(self.index, &self.config.path),
        }
    }

    fn parsed(&self, copy: FileCopy) -> Result<Registry> {
        let missing =
            || Error::invalid(format!("there is no {}", self.name())).hint("run `registry build`");
        Registry::parse(&self.name(), &self.text(copy)?.ok_or_else(missing)?)
    }

    fn reviewed(&self, copy: FileCopy) -> Result<Reviewed> {
        let path = &self.config.significant;
        Reviewed::parse(path, copy.read(self.index, path)?.as_deref())
    }

    /// The registry in a file, or at a revision. One from before the file existed is empty.
    fn named(&self, name: &str) -> Result<Registry> {
        if Path::new(name).is_file() {
            return Registry::parse(name, &disk::read(Path::new(name))?.unwrap_or_default());
        }
        let repo = &self.project.repo;
        let path = &self.config.path;
        let text = repo.at(repo.resolve(name)?)?.read(path)?;
        text.map_or(Ok(Registry::default()), |text| {
            Registry::parse(&format!("{name}:{path}"), &text)
        })
    }

    /// The `about` text to keep: the existing file's or, for a copy, the configured file's.
    fn about(&self, existing: Option<&str>) -> Result<Option<String>> {
        // `mktemp` leaves an empty file.
        let existing = existing.filter(|text| !text.is_empty());
        let own = existing.map_or(Ok(None), |text| Registry::about_in(&self.name(), text))?;
        if own.is_some() || self.out.is_none() {
            return Ok(own);
        }
        let path = &self.config.path;
        Ok(self.index.read_working(path)?.and_then(|text| Registry::about_in(path, &text).ok()?))
    }

    fn built(&self, about: Option<&str>) -> Result<BuiltRegistry> {
        let load_pins =
            || self.project.pins(preloaded(self.index, GITMODULES).as_ref().unwrap_or(self.index));
        // Each waits for a git process of its own.
        let (cache, pins) = parallel::join(|| self.project.cache(), load_pins);
        let cache = cache?;
        let pins = pins?;
        cache.retry_if_damaged(|| build(cache, &pins, self.index, about))
    }
}
