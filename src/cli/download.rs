use std::path::PathBuf;

use super::Context;
use crate::base::{Exit, Result};
use crate::pins::download::{Download, Mode};

/// Fetch a model's files as they are at its pin, and verify each one
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins download acme/router models/router")]
pub struct Args {
    /// A pin, or a table with `each`, whose entries get a folder each
    name: String,
    /// Where the files go
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Only compare the files in DIR with the pin; uses no network
    #[arg(long)]
    check: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let mut project = context.settled_project()?;
        project.options.offline |= self.check;
        let mode = if self.check { Mode::Compare } else { Mode::Fetch };
        context.show(&Download::run(&project, &self.name, &self.folder, mode)?)
    }
}
