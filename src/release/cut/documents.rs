//! The files that every release has beside its packages: the source, and what describes it.

use std::path::Path;

use super::naming::portable;
use super::plan::Plan;
use crate::base::{Result, disk};
use crate::pins::Project;
use crate::release::checksums::{self, Checksum};
use crate::release::inventory::Inventory;
use crate::release::notes::{self, Audience, EarlierTags, Notes, NotesRequest, PrivateNames};
use crate::release::publish::Publisher;
use crate::release::sbom::{self, Format};
use crate::release::statement::{self, Statement};
use crate::release::{archive, label, notices, signature};

const CYCLONEDX: &str = "sbom.cdx.json";
const SPDX: &str = "sbom.spdx.json";
const NOTICES: &str = "THIRD-PARTY-NOTICES.txt";

/// Writes them into `folder`.
pub struct Documents<'a> {
    pub project: &'a Project,
    pub plan: &'a Plan,
    pub folder: &'a Path,
}

impl Documents<'_> {
    /// With those that this release lacks, since a package must not pass for one of them.
    pub fn names(plan: &Plan) -> Vec<String> {
        let names = [
            &*archive_name(plan),
            CYCLONEDX,
            SPDX,
            NOTICES,
            notes::FILE_NAME,
            label::FILE_NAME,
            statement::FILE_NAME,
            checksums::FILE_NAME,
            signature::FILE_NAME,
        ];
        names.map(String::from).into()
    }

    /// Returns a sentence for each public source that it lacks.
    pub fn write_archive(&self) -> Result<Vec<String>> {
        let Plan { commit, version, .. } = self.plan;
        let file = self.folder.join(archive_name(self.plan));
        let archive = archive::write(self.project, *commit, Some(version), &file)
            .map_err(|error| error.about("the source archive"))?;
        let lacking = archive.left_out.iter().map(|it| format!("{}: {}", it.name, it.why));
        Ok(lacking
            .map(|what| format!("that the source archive is whole; it lacks {what}"))
            .collect())
    }

    pub fn write_inventory(&self) -> Result<()> {
        let inventory = Inventory::at(self.project, self.plan.commit, Some(&self.plan.tag))
            .and_then(Inventory::whole)
            .map_err(|error| error.about("the SBOM"))?;
        disk::write(&self.folder.join(CYCLONEDX), sbom::text(&inventory, Format::Cyclonedx))?;
        disk::write(&self.folder.join(SPDX), sbom::text(&inventory, Format::Spdx))?;
        disk::write(&self.folder.join(NOTICES), notices::text(&inventory))
    }

    pub fn write_notes(&self, publisher: Option<&Publisher<'_>>) -> Result<()> {
        let plan = self.plan;
        let published = &publisher.map(Publisher::published_tags).unwrap_or_default();
        let request = NotesRequest {
            from: None,
            to: plan.commit,
            tag: Some(&plan.tag),
            earlier: EarlierTags { all: &plan.tags, published },
            receipt: plan.receipt.as_ref(),
            audience: Audience::Users,
        };
        let notes = Notes::gather(self.project, &request)?;
        notes.ensure_complete()?;
        disk::write(&self.folder.join(notes::FILE_NAME), notes.markdown())?;
        disk::write(&self.folder.join(label::FILE_NAME), notes.json()?)
    }

    /// It is about all that is in the folder by now.
    pub fn write_statement(&self) -> Result<()> {
        let Plan { tag, commit, receipt: Some(receipt), .. } = self.plan else { return Ok(()) };
        let files = Checksum::all_in(self.folder)?;
        let private = PrivateNames::at(self.project, *commit)?;
        let statement = Statement::new(receipt, &files, tag, *commit, &private);
        disk::write_json(&self.folder.join(statement::FILE_NAME), &statement)
    }
}

/// The project's name is left to its packages.
fn archive_name(plan: &Plan) -> String {
    portable(&format!("source-{}.tar.gz", plan.version))
}
