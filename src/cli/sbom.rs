use std::path::PathBuf;

use super::Context;
use crate::base::{Error, Exit, Result, disk, progress};
use crate::config::FILE_NAME;
use crate::release::inventory::Inventory;
use crate::release::notices::{self, Checked};
use crate::release::sbom::{self, Format};
use crate::report::sbom::{Document, Written};

/// Write a software bill of materials: every public pin, with its version, digest and licence
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins sbom --format spdx --out app.spdx.json")]
pub struct SbomArgs {
    /// The document's format
    #[arg(long, value_name = "FORMAT", default_value = "cyclonedx")]
    format: Format,
    #[command(flatten)]
    common: Common,
}

/// Write the licence texts and copyright lines of every public pin, or check a NOTICE file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins notices --check NOTICE")]
pub struct NoticesArgs {
    /// Write nothing, and exit 1 if FILE lacks a pin or names another version of it
    #[arg(long, value_name = "FILE", conflicts_with = "out")]
    check: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    /// The revision to describe
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    rev: String,
    /// Write to FILE instead of stdout
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl SbomArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let inventory = self.common.inventory(context)?;
        let document = Document::Sbom(sbom::text(&inventory, self.format));
        self.common.write(context, &inventory, document)
    }
}

impl NoticesArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Some(path) = &self.check else {
            let inventory = self.common.inventory(context)?;
            let document = Document::Notices(notices::text(&inventory));
            return self.common.write(context, &inventory, document);
        };
        let name = path.display().to_string();
        let text = disk::read(path)?.ok_or_else(|| {
            Error::invalid(format!("there is no file {name}"))
                .hint("check --check, or write one with `onebit-pins notices --out FILE`")
        })?;
        context.show(&Checked::of(&self.common.inventory(context)?, name, &text))
    }
}

impl Common {
    fn inventory(&self, context: &Context) -> Result<Inventory> {
        let project = context.project()?;
        let repo = &project.repo;
        let commit = repo.resolve(&self.rev)?;
        if project.options.config.is_none()
            && commit == repo.head()?
            && let Some(policy) = repo.at(commit)?.entry(FILE_NAME)?
            && !repo.working_file_is(FILE_NAME, Some(policy.id))?
        {
            progress::warn("this describes the commit, without your edits of pins.toml");
        }
        Inventory::at(&project, commit, None)
    }

    fn write(self, context: &Context, inventory: &Inventory, document: Document) -> Result<Exit> {
        match &self.out {
            Some(path) => context.terminal.write_out(path, document.text())?,
            None if context.terminal.is_json() => {}
            None => drop(context.terminal.raw(document.text().as_bytes())?),
        }
        context.show(&Written::of(inventory, document, self.out))
    }
}
