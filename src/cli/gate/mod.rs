//! `gate`: a file per command, and what they share.

mod bisect;
mod plan;
mod propose;
mod report;
mod run;
mod set_aside;
mod status;

use std::path::{Path, PathBuf};

use super::Context;
use crate::base::{Exit, Result};
use crate::check::gate::receipt_at;
use crate::ci::{Markdown, Published};
use crate::gate::{Receipt, Workspace};
use crate::pins::Project;
use crate::report::ForgeMarkdown;
use crate::report::actions::Actions;

/// Build and test the pinned sources on real hardware, and keep a receipt
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins gate run --models ~/models")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Plan(plan::Args),
    Run(run::Args),
    Report(report::Args),
    Status(status::Args),
    SetAside(set_aside::Args),
    Bisect(bisect::Args),
    Propose(propose::Args),
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self.command {
            Command::Plan(args) => args.run(context),
            Command::Run(args) => args.run(context),
            Command::Report(args) => args.run(context),
            Command::Bisect(args) => args.run(context),
            Command::Propose(args) => args.run(context),
            Command::SetAside(args) => args.run(context),
            Command::Status(args) => args.run(context),
        }
    }
}

#[derive(clap::Args)]
pub struct WorkspaceArgs {
    /// Only the cells, builds or checks that match; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub only: Vec<String>,
    /// The folder that {models} stands for
    #[arg(long, value_name = "DIR", env = "ONEBIT_PINS_MODELS")]
    models: Option<PathBuf>,
    /// The checkout that {private} stands for [default: the private pin, fetched]
    #[arg(long, value_name = "DIR", env = "ONEBIT_PINS_PRIVATE")]
    private: Option<PathBuf>,
    /// Leave out the untracked files that `isolated = false` in pins.toml asks for
    #[arg(long)]
    pub isolated: bool,
}

impl WorkspaceArgs {
    pub fn workspace(&self, project: &Project) -> Result<Workspace> {
        Workspace::new(&project.repo, self.models.as_deref(), self.private.as_deref())
    }
}

fn baseline(context: &Context, name: &str) -> Result<Receipt> {
    let from_file =
        Path::new(name).is_file().then(|| Receipt::read(Path::new(name))).transpose()?.flatten();
    from_file
        .map_or_else(|| receipt_at(&context.project()?, Some(name)), Ok)
        .map_err(|error| error.about("--baseline"))
}

/// Puts what was published in the job's summary. Fails if the gate couldn't be judged.
fn summarise(markdown: &ForgeMarkdown, published: &Published) -> Result<()> {
    let state = published.state.name().to_owned();
    Actions::summary(Some(markdown.gate(published))).with_output("state", state).emit()?;
    published.error.clone().map_or(Ok(()), Err)
}
