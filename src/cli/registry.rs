use std::path::{Path, PathBuf};

use super::Context;
use crate::base::{Error, Exit, Result, disk};
use crate::config::RegistryConfig;
use crate::git::{Repo, Snapshot};
use crate::pins::Project;
use crate::registry::{self, Built, Diff, Registry, Reviewed, Version};
use crate::report::registry::{Build, GapCheck, RecordedPins};
use crate::report::{Report, Terminal, out_file};

/// Build and check the list of the model architectures that each backend accepts
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  registry build\n  registry explain LlamaForCausalLM\n\n\
                        With no command, it builds.")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// The same as `build --check`
    #[arg(long, group = "spelling")]
    check: bool,
    /// The same as `check-pins`
    #[arg(long, group = "spelling")]
    check_pins: bool,
    /// The same as `check-gaps`
    #[arg(long, group = "spelling")]
    check_gaps: bool,
    /// Write or check this file instead of the configured one
    #[arg(long, value_name = "FILE", global = true)]
    out: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write the registry from the pinned sources
    #[command(after_help = "Example:\n  registry build --check")]
    Build {
        /// Write nothing; exit 1 if the file is not what the sources give
        #[arg(long)]
        check: bool,
    },
    /// Check that the registry records the pins of the index; needs no network
    #[command(after_help = "Example:\n  registry check-pins")]
    CheckPins,
    /// Check that no class reviewed as "no alias" has a row without a reason; needs no network
    #[command(after_help = "Example:\n  registry check-gaps")]
    CheckGaps,
    /// Show what changed between two registries
    #[command(after_help = "Example:\n  registry diff HEAD~1")]
    Diff {
        /// A revision of this repository, or a registry file
        #[arg(value_name = "A")]
        old: String,
        /// The same [default: the file as it is now]
        #[arg(value_name = "B")]
        new: Option<String>,
    },
    /// Show where an architecture's row comes from, and why each backend is on or off
    #[command(after_help = "Example:\n  registry explain LlamaForCausalLM")]
    Explain {
        #[arg(value_name = "ARCH")]
        architecture: String,
    },
}

/// The registry file that a command is about.
struct File<'a> {
    project: &'a Project,
    config: RegistryConfig,
    out: Option<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let command = match (self.command, self.check, self.check_pins, self.check_gaps) {
            (Some(command), false, false, false) => command,
            (Some(_), ..) => {
                return Err(Error::invalid(
                    "--check, --check-pins and --check-gaps each stand for a command",
                )
                .hint("give one or the other"));
            }
            (None, _, true, _) => Command::CheckPins,
            (None, _, _, true) => Command::CheckGaps,
            (None, check, ..) => Command::Build { check },
        };
        let index = Repo::discover_with_index(Path::new("."))?;
        let mut project = context.settled(index.repo().clone())?;
        if !project.config_path().exists() {
            project.default_policy = crate::setup::default_registry_policy(&project.repo)?;
        }
        let config = project.config()?;
        let file = File {
            project: &project,
            config: config.registry.clone().unwrap_or_default(),
            out: self.out,
        };
        match command {
            Command::Build { check } => {
                context.show(&file.build(&index, check, &context.terminal)?)
            }
            Command::CheckPins => {
                registry::configured(&config)?;
                context.show(&file.checked(&index, &[&file.config.path], |version| {
                    let registry = file.parsed(&index, version)?;
                    Ok(RecordedPins {
                        sources: registry::recorded_pins(&config, &index, &registry)?,
                    })
                })?)
            }
            Command::CheckGaps => {
                let paths = [&*file.config.path, &*file.config.significant];
                context.show(&file.checked(&index, &paths, |version| {
                    let found =
                        file.reviewed(&index, version)?.gaps_in(&file.parsed(&index, version)?);
                    Ok(GapCheck { significant: file.config.significant.to_string(), found })
                })?)
            }
            Command::Diff { old, new } => {
                let new = new.map_or_else(
                    || file.parsed(&index, Version::Working),
                    |new| file.named(&new),
                )?;
                context.show(&Diff::between(&file.named(&old)?, &new))
            }
            Command::Explain { architecture } => {
                context.show(&file.built(&index, None)?.explain(&architecture)?)
            }
        }
    }
}

impl File<'_> {
    fn name(&self) -> String {
        self.out.as_ref().map_or(self.config.path.to_string(), |out| out.display().to_string())
    }

    /// A file that `--out` names is no part of a commit.
    fn checked<R: Report>(
        &self,
        index: &Snapshot,
        paths: &[&str],
        check: impl Fn(Version) -> Result<R>,
    ) -> Result<R> {
        let paths = if self.out.is_some() { &[] } else { paths };
        registry::check_for_commit(index, paths, check, |report| report.exit() == Exit::Fine)
    }

    fn text(&self, index: &Snapshot, version: Version) -> Result<Option<String>> {
        self.out
            .as_ref()
            .map_or_else(|| version.read(index, &self.config.path), |out| disk::read(out))
    }

    fn parsed(&self, index: &Snapshot, version: Version) -> Result<Registry> {
        let missing =
            || Error::invalid(format!("there is no {}", self.name())).hint("run `registry build`");
        Registry::parse(&self.name(), &self.text(index, version)?.ok_or_else(missing)?)
    }

    fn reviewed(&self, index: &Snapshot, version: Version) -> Result<Reviewed> {
        Reviewed::parse(
            &self.config.significant,
            version.read(index, &self.config.significant)?.as_deref(),
        )
    }

    /// The registry in a file, or at a revision. One from before the file existed is empty.
    fn named(&self, name: &str) -> Result<Registry> {
        if Path::new(name).is_file() {
            return Registry::parse(name, &disk::read(Path::new(name))?.unwrap_or_default());
        }
        let (repo, path) = (&self.project.repo, &self.config.path);
        let text = repo.at(repo.resolve(name)?)?.read(path)?;
        text.map_or(Ok(Registry::default()), |text| {
            Registry::parse(&format!("{name}:{path}"), &text)
        })
    }

    fn built(&self, index: &Snapshot, about: Option<&str>) -> Result<Built> {
        let (cache, pins) = (self.project.cache()?, self.project.pins(index)?);
        cache.retry_if_damaged(|| registry::build(cache, &pins, index, about))
    }

    fn build(&self, index: &Snapshot, only_check: bool, terminal: &Terminal) -> Result<Build> {
        let existing = match &self.out {
            Some(out) if !only_check && !out_file::has_content(out) => None,
            _ => self.text(index, Version::Working)?,
        };
        let reviewed = self.reviewed(index, Version::Working)?;
        let mut about = existing
            .as_deref()
            // As `mktemp` leaves it.
            .filter(|text| !text.is_empty())
            .map(|text| Registry::about_in(&self.name(), text))
            .transpose()?
            .flatten();
        if about.is_none() && self.out.is_some() {
            // A copy written elsewhere is the same file, "about" and all.
            about = index
                .read_working(&self.config.path)?
                .and_then(|text| Registry::about_in(&self.config.path, &text).ok()?);
        }
        let built = self.built(index, about.as_deref())?;
        let up_to_date =
            existing.as_deref().map_or(Ok(false), |text| built.registry.is_saved_as(text))?;
        let text = built.registry.to_text()?;
        let written = !only_check && existing.as_ref() != Some(&text);
        if written {
            match &self.out {
                Some(out) => terminal.write_out(out, &text)?,
                None => disk::write(&self.project.repo.file(&self.config.path)?, text)?,
            }
        }
        let before =
            existing.and_then(|text| Registry::parse(&self.name(), &text).ok()).unwrap_or_default();
        Ok(Build {
            path: self.name(),
            up_to_date,
            written,
            diff: Diff::between(&before, &built.registry),
            warnings: built.warnings(|_| true),
            gaps: reviewed.gaps_in(&built.registry).gaps,
            counts: built.registry.counts,
        })
    }
}
