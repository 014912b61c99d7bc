use super::Context;
use crate::base::{Exit, Result};
use crate::config::{CiConfig, ForgeKind};
use crate::setup::{self, Preset};

/// Write pins.toml from .gitmodules and the CMake files; never overwrites your work
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  onebit-pins init --preset engine\n  onebit-pins init --workflows --update"
)]
pub struct Args {
    /// Start from a known project's policy, fitted to the submodules that are here
    #[arg(long)]
    preset: Option<Preset>,
    /// Append the pins in CMake files that an existing pins.toml doesn't list
    #[arg(long, conflicts_with = "preset")]
    add: bool,
    /// Also write the workflows for bumps, checks and the gate; works with an existing pins.toml
    #[arg(long)]
    workflows: bool,
    /// Refresh the workflows that this tool wrote and nobody has edited, and show the difference
    #[arg(long, requires = "workflows")]
    update: bool,
    /// Where the workflows run; kept in pins.toml [default: github]
    #[arg(long, requires = "workflows")]
    forge: Option<ForgeKind>,
    /// The secret that has the bot's token; kept in pins.toml [default: HRX_BUMP_TOKEN]
    #[arg(long, value_name = "NAME", requires = "workflows")]
    secret: Option<String>,
    /// The repository whose releases of this tool the workflows install, or `.` to build this one; kept in pins.toml
    #[arg(long, value_name = "URL", requires = "workflows")]
    install_from: Option<String>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Args { preset, add, update, forge, secret, install_from, .. } = self;
        let workflows = self.workflows.then_some(CiConfig {
            forge,
            secret,
            install_from,
            ..CiConfig::default()
        });
        context.show(&setup::run(
            &context.project()?,
            &setup::InitRequest { preset, add, workflows, update },
        )?)
    }
}
