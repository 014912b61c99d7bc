//! The commands that describe the tool: `completions`, `man` and `schema`.

use std::path::PathBuf;

use clap::CommandFactory;

use super::{Cli, Context, RegistryCli};
use crate::base::{Error, Exit, Result, disk};
use crate::config::Config;
use crate::report::manual::ManPages;

/// Print shell completions for onebit-pins and registry
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins completions bash")]
pub struct CompletionsArgs {
    shell: clap_complete::Shell,
}

/// Write a man page for every command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins man ~/.local/share/man/man1")]
pub struct ManArgs {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

/// Print the JSON Schema of pins.toml
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins schema")]
pub struct SchemaArgs {}

impl CompletionsArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "onebit-pins", &mut script);
        clap_complete::generate(self.shell, &mut RegistryCli::command(), "registry", &mut script);
        context.terminal.raw(&script)
    }
}

impl ManArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        disk::create_dir(&self.folder)?;
        for command in [Cli::command(), RegistryCli::command()] {
            clap_mangen::generate_to(command, &self.folder)
                .map_err(|cause| Error::io("write to", &self.folder, cause))?;
        }
        context.show(&ManPages { folder: self.folder })
    }
}

impl SchemaArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        context.terminal.raw(format!("{:#}\n", schemars::schema_for!(Config).as_value()).as_bytes())
    }
}
