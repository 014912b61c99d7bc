use super::Context;
use crate::base::{Exit, Result};
use crate::setup::{self, Initialised, Preset};

/// Write pins.toml from .gitmodules and the CMake files; never overwrites
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins init --preset engine")]
pub struct Args {
    /// Start from a known project's policy, fitted to the submodules that are here
    #[arg(long)]
    preset: Option<Preset>,
    /// Append the pins in CMake files that an existing pins.toml doesn't list
    #[arg(long, conflicts_with = "preset")]
    add: bool,
    /// Also write the GitHub workflows for bumps, checks and the gate; works with an existing pins.toml
    #[arg(long)]
    workflows: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.project()?;
        let has_policy = self.preset.is_none() && project.config_path().exists();
        let mut done = match self.add {
            true => setup::add(&project)?,
            false if self.workflows && has_policy => Initialised::default(),
            false => setup::init(&project, self.preset)?,
        };
        if self.workflows {
            done = setup::add_workflows(&project, done)?;
        }
        context.show(&done)
    }
}
