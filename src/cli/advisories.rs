use super::Context;
use crate::base::{Exit, Result};
use crate::pins::advisories::Listing;
use crate::pins::undeclared::Undeclared;
use crate::setup;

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
        let mut project = context.settled_project()?;
        let unmanageable = setup::assume_file_pins(&mut project)?;
        let mut listing = Listing::read(&project, self.source)?;
        let name = |it: Undeclared| if it.name.is_empty() { it.path } else { it.name };
        listing.unchecked.extend(unmanageable.into_iter().map(name));
        context.show(&listing)
    }
}
