use std::path::PathBuf;

use super::Context;
use crate::base::{Error, Exit, Result};
use crate::release::archive;

/// Pack the source with its submodules and what CMake fetches, to be built with no network
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins archive --out source.tar.gz")]
pub struct Args {
    /// The file to write
    #[arg(long, value_name = "FILE.tar.gz")]
    out: PathBuf,
    /// The commit to pack
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    rev: String,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let name = self.out.to_string_lossy();
        if ![".tar.gz", ".tgz"].iter().any(|ending| name.ends_with(ending)) {
            return Err(Error::invalid(format!("the archive is a .tar.gz, and {name} is not"))
                .hint("give --out a name that ends in .tar.gz"));
        }
        let project = context.project()?;
        let commit = project.repo.resolve(&self.rev)?;
        context.show(&archive::write(&project, commit, None, &self.out)?)
    }
}
