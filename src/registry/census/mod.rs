//! `registry census`: counts the Hub's models by architecture, and compares that with the registry.

mod counts;
mod coverage;
mod prospects;
mod saved;

use std::path::PathBuf;

use serde::Serialize;

use self::counts::Counts;
use self::coverage::Checked;
pub use self::coverage::{Coverage, LISTED};
use self::prospects::Sources;
pub use self::prospects::{Gain, Prospect, Prospects};
use self::saved::{CensusFile, Saved};
use super::{OutFile, RegistryFile};
use crate::base::text::count;
use crate::base::{Error, Exit, Kind, Result, clock, disk, progress};
use crate::forge::hub::Hub;
use crate::git::Snapshot;
use crate::pins::Project;

/// With `config`, the list has each model's architecture, so no model is asked for by itself.
const QUERY: &str = "/api/models?pipeline_tag=text-generation&config=true&limit=1000";

/// The files that the command line names.
pub struct CensusFiles {
    /// A saved census, whose counts stand in for the Hub.
    pub from: Option<PathBuf>,
    /// In place of `census.json` beside the registry.
    pub out: Option<PathBuf>,
}

/// The result of `registry census`.
#[derive(Serialize)]
pub struct Census {
    pub path: String,
    pub written: bool,
    /// When the models were counted.
    pub date: String,
    pub complete: bool,
    /// Why the count is incomplete.
    pub error: Option<Error>,
    pub coverage: Coverage,
    #[serde(flatten)]
    pub prospects: Prospects,
    /// Whether this run was meant to read what `unread` lists.
    #[serde(skip)]
    needs_sources: bool,
}

impl Census {
    pub fn take(
        project: &Project,
        index: &Snapshot,
        files: &CensusFiles,
        out_file: &impl OutFile,
    ) -> Result<Census> {
        // A fault in these shows before the count, which takes minutes.
        let registry = RegistryFile::new(project, index, None)?.read()?;
        let checked = read_checked(project, index)?;
        let pins = project.pins(index)?;
        let file = CensusFile::open(project, index, files.out.as_deref(), out_file)?;

        let (mut saved, error) = match &files.from {
            Some(path) => with_defect(Saved::read(path)?),
            None if project.options.offline => with_defect(file.saved()?),
            None => fetch_counts(project)?,
        };
        saved.raw.sort();
        let coverage = Coverage::of(&saved.raw, &registry, &checked);
        let written = file.update(&saved, &coverage, out_file)?;

        let sources = Sources { cache: project.cache()?, pins: &pins, index, registry: &registry };
        let unmapped = coverage::unmapped(&saved.raw, &registry).collect();
        Ok(Census {
            path: file.name(),
            written,
            complete: saved.raw.complete,
            error,
            prospects: Prospects::fetch(&sources, unmapped, coverage.with_architecture),
            date: saved.date,
            coverage,
            needs_sources: !project.options.offline && pins.config.registry.is_some(),
        })
    }

    pub fn exit(&self) -> Exit {
        let lacks_sources = self.needs_sources && !self.prospects.unread.is_empty();
        if !self.complete || lacks_sources { Exit::CannotTell } else { Exit::Fine }
    }
}

fn read_checked(project: &Project, index: &Snapshot) -> Result<Checked> {
    let path = project.config()?.gate.clone().unwrap_or_default().checked_path();
    index.read_working(&path)?.map_or(Ok(Checked::default()), |it| disk::parse_json(&path, &it))
}

/// Saved counts, and the error that says so if they are incomplete.
fn with_defect(saved: Saved) -> (Saved, Option<Error>) {
    let error = (!saved.raw.complete).then(|| {
        Error::invalid("the saved count is incomplete")
            .hint("run `registry census` with no option, to count again")
    });
    (saved, error)
}

/// Today's counts, and what cut them short. It fails if nothing at all was counted.
fn fetch_counts(project: &Project) -> Result<(Saved, Option<Error>)> {
    let date = clock::now()?.strftime("%Y-%m-%d").to_string();
    let mut raw = Counts::default();
    let hub = Hub::connect(project.cache()?.transport())?;
    let listed = hub.pages(QUERY)?.try_for_each(|page| {
        raw.add_page(&page?);
        if raw.pages.is_multiple_of(50) {
            progress::note(&format!("counted {} models so far", raw.total));
        }
        Ok::<(), Error>(())
    });
    raw.complete = listed.is_ok();
    let error = match listed {
        Ok(()) if raw.counts.is_empty() => {
            return Err(Error::new(
                Kind::Unreachable,
                "the Hub listed no model with an architecture",
            )
            .hint("check HF_ENDPOINT, or try again later"));
        }
        Ok(()) => None,
        Err(error) if raw.total == 0 => return Err(error.cannot_tell()),
        Err(error) => {
            let pages = count(raw.pages as usize, "page");
            Some(error.about(format!("the count is incomplete, after {pages}")))
        }
    };
    Ok((Saved::new(date, raw), error))
}
