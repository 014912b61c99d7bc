use super::Context;
use crate::base::{Exit, Result};
use crate::pins::advisories::Listing;

/// List the known vulnerabilities of each pin, and the bump that fixes each; exit 1 if there is one
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins advisories --source ../osv-records")]
pub struct Args {
    /// Read this folder of OSV records [default: the source in pins.toml, else ask osv.dev]
    #[arg(long, value_name = "DIR")]
    source: Option<std::path::PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        context.show(&Listing::read(&context.settled_project()?, self.source)?)
    }
}
