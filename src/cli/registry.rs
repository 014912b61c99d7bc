use std::path::{Path, PathBuf};

use super::Context;
use crate::base::{Error, Exit, Result};
use crate::git::Repo;
use crate::registry::census::{Census, CensusFiles};
use crate::registry::{BuildMode, RegistryFile, with_default_policy};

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
    /// Count Hugging Face's models by architecture, and say which bump would map the most
    #[command(after_help = "Examples:\n  registry census\n  registry census --offline")]
    Census {
        /// Take the counts from this saved census, not from the Hub
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
    },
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
        let index = Repo::discover(Path::new("."))?.index()?;
        let project = with_default_policy(context.settled(index.repo().clone())?)?;
        let target = RegistryFile::new(&project, &index, self.out.clone())?;
        match command {
            Command::Build { check } => {
                let mode = if check { BuildMode::Check } else { BuildMode::Write };
                context.show(&target.build(mode, &context.terminal)?)
            }
            Command::CheckPins => context.show(&target.check_pins()?),
            Command::CheckGaps => context.show(&target.check_gaps()?),
            Command::Diff { old, new } => context.show(&target.diff(&old, new.as_deref())?),
            Command::Explain { architecture } => context.show(&target.explain(&architecture)?),
            Command::Census { from } => {
                let files = CensusFiles { from, out: self.out };
                context.show(&Census::take(&project, &index, &files, &context.terminal)?)
            }
        }
    }
}
