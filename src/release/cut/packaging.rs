//! Runs the `package` commands, in the gate's tested build or else in a new tree of the commit.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::packages::Output;
use crate::base::text::{clip, shell_word};
use crate::base::{Error, Result, Visibility, disk, progress};
use crate::config::{Config, PackageCommand, template};
use crate::exec::program::{self, Finished};
use crate::exec::{self, Contents, Invocation, ReadableSources, Tree, environment};
use crate::gate::{self, Workspace};
use crate::git::{Id, Mode, Snapshot};
use crate::pins::{Pins, Project};

const DEFAULT_TIMEOUT: Duration = Duration::from_hours(1);

/// Commands that follow each other, and that share a tree and a build.
pub struct Batch {
    /// `None` where the gate builds nothing for them.
    build: Option<String>,
    commands: Vec<PackageCommand>,
}

/// A build of the gate that packages were made from.
#[derive(Serialize)]
pub struct PackagedBuild {
    pub name: String,
    /// False if the files that had passed were still there.
    pub tested_again: bool,
}

/// What all the commands of one release share.
pub struct Packager<'a> {
    /// Under the commit's policy.
    pub project: &'a Project,
    pub workspace: &'a Workspace,
    pub pins: &'a Pins,
    pub snapshot: &'a Snapshot,
    pub commit: Id,
    pub tag: &'a str,
    pub version: &'a str,
    pub logs: PathBuf,
}

/// Where the commands of a batch run.
struct Place<'a> {
    source: PathBuf,
    build: PathBuf,
    build_name: Option<&'a str>,
    visibility: &'a dyn Fn() -> Visibility,
}

impl Batch {
    pub fn all_of(config: &Config) -> Vec<Batch> {
        let mut batches: Vec<Batch> = Vec::new();
        for command in config.release.iter().flat_map(|release| &release.package) {
            let build = config.gate.as_ref().and_then(|gate| {
                let name = command.build_in(gate)?;
                let has_steps = !gate.builds.get(name)?.steps.is_empty();
                has_steps.then(|| name.to_owned())
            });
            match batches.last_mut().filter(|batch| batch.build == build) {
                Some(batch) => batch.commands.push(command.clone()),
                None => batches.push(Batch { build, commands: vec![command.clone()] }),
            }
        }
        batches
    }

    /// Fails for a program that is neither on this machine nor in the commit.
    pub fn ensure_programs_exist(&self, snapshot: &Snapshot) -> Result<()> {
        for (index, command) in self.commands.iter().enumerate() {
            let Some(program) = command.run.first() else { continue };
            let path = program.trim_start_matches("{source}/").trim_start_matches("./");
            let may_be_made = self.build.is_some() || index > 0;
            let exists = if path.contains('{') {
                true
            } else if program.contains('/') && !program.starts_with('/') {
                may_be_in(snapshot, path)? || may_be_made && is_in_new_folder(snapshot, path)
            } else {
                Invocation::default().locate(program).is_some()
            };
            if !exists {
                return Err(Error::invalid(format!(
                    "the `package` program {program} is missing, or is not executable"
                ))
                .hint("install or commit it, or fix `run` under [release] in pins.toml"));
            }
        }
        Ok(())
    }
}

/// What a link or a submodule leads to is known only in a tree.
fn may_be_in(snapshot: &Snapshot, path: &str) -> Result<bool> {
    for part in Path::new(path).ancestors().filter_map(Path::to_str) {
        if let Some(entry) = snapshot.entry(part)? {
            return Ok(entry.mode != Mode::File);
        }
    }
    Ok(false)
}

fn is_in_new_folder(snapshot: &Snapshot, path: &str) -> bool {
    let folder = Path::new(path).parent().unwrap_or(Path::new(""));
    !snapshot.entries().any(|(tracked, _)| Path::new(tracked).starts_with(folder))
}

impl Packager<'_> {
    pub fn run(&self, batch: &Batch, output: &mut Output) -> Result<Option<PackagedBuild>> {
        match &batch.build {
            Some(name) => self.run_on_build(name, &batch.commands, output).map(Some),
            None => self.run_on_sources(&batch.commands, output).map(|()| None),
        }
    }

    fn run_on_build(
        &self,
        name: &str,
        commands: &[PackageCommand],
        output: &mut Output,
    ) -> Result<PackagedBuild> {
        gate::with_tested_build(self.project, self.workspace, self.commit, name, |mut build| {
            build.prepare(self.snapshot)?;
            if commands.len() > 1 {
                build.back_up()?;
            }
            let visibility = build.visibility();
            let place = Place {
                source: build.source().to_owned(),
                build: build.folder(),
                build_name: Some(name),
                visibility: &|| visibility,
            };
            for command in commands {
                build.undo_edits()?;
                self.run_one(command, &place, output)?;
            }
            Ok(PackagedBuild { name: name.to_owned(), tested_again: build.is_tested_again })
        })
    }

    fn run_on_sources(&self, commands: &[PackageCommand], output: &mut Output) -> Result<()> {
        let cache = self.project.cache()?;
        let (submodules, file_pins): (Vec<_>, Vec<_>) =
            self.pins.pins.iter().partition(|pin| pin.location.is_gitlink());
        let contents = Contents {
            cache,
            snapshot: self.snapshot.clone(),
            head: Some(self.commit),
            submodules: submodules.into_iter().cloned().collect(),
            required: Vec::new(),
            recursive: true,
        };
        // Outside the repository, where no tool finds the user's files by looking upward.
        let folder = cache.temp_dir()?;
        let tree = Tree::make(&folder.path().join("source"), contents)?;
        let readable = ReadableSources { tree: &tree, file_pins };
        let place = Place {
            source: tree.repo().root().to_owned(),
            build: folder.path().join("build"),
            build_name: None,
            visibility: &|| exec::fetch_visibility_of(cache, &readable),
        };
        disk::create_dir(&place.build)?;
        commands.iter().try_for_each(|command| self.run_one(command, &place, output))
    }

    fn run_one(
        &self,
        command: &PackageCommand,
        place: &Place<'_>,
        output: &mut Output,
    ) -> Result<()> {
        let path = |path: &Path| path.to_string_lossy().into_owned();
        let values = BTreeMap::from([
            ("source", path(&place.source)),
            ("build", path(&place.build)),
            ("out", path(output.folder())),
            ("version", self.version.to_owned()),
            ("tag", self.tag.to_owned()),
        ]);
        let fill = |word: &String| template::fill(word, |name| values.get(name).cloned());
        let time = self.project.repo.committed_at(self.commit)?;
        let invocation = Invocation {
            argv: command.run.iter().map(fill).collect(),
            env: [("SOURCE_DATE_EPOCH".to_owned(), time.to_string())].into(),
            pass_env: vec![command.pass_env.clone()],
            folder: place.source.clone(),
            timeout: command.timeout.map_or(DEFAULT_TIMEOUT, |span| span.0),
            ..Invocation::default()
        };
        let name = shown(command);
        let of_build = place.build_name.map(|it| format!(" the build {it}")).unwrap_or_default();
        progress::note(&format!("packaging{of_build} with {name}"));
        let _task = progress::task("packaging");
        let log = format!("package-{}", output.commands_run() + 1);
        let finished = program::run(&invocation, &self.logs, &log).map_err(|error| {
            error.hint("check the disk, and `run` under [release] in pins.toml")
        })?;
        let outcome =
            self.ensure_success(&finished).and_then(|()| output.note_command(&invocation));
        // The detail is what the command printed, or a name that it gave to a file.
        outcome.map_err(|mut error| {
            error.detail = error.detail.map(|said| (place.visibility)().text(said.reveal()));
            error.about(format!("the `package` command {name}"))
        })
    }

    fn ensure_success(&self, finished: &Finished) -> Result<()> {
        if finished.succeeded() {
            return Ok(());
        }
        let message = format!("it failed ({})", finished.describe());
        let logs = self.logs.display();
        let error = match finished.timed_out() {
            true => Error::system(message).hint("if it needs longer, give it a `timeout`"),
            false => Error::refused(message)
                .hint(format!("its whole output is in {logs}; {}", environment::HINT)),
        };
        Err(match finished.logs.last_lines() {
            Some(lines) => error.detail(Visibility::Private.text(lines)),
            None => error,
        })
    }
}

fn shown(command: &PackageCommand) -> String {
    let words = Vec::from_iter(command.run.iter().map(|word| shell_word(word)));
    format!("`{}`", clip(&words.join(" "), 200))
}
