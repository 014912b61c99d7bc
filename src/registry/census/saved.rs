//! `census.json`: reading its counts, and writing it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::counts::Counts;
use super::coverage::Coverage;
use crate::base::text::with_line_ends_of;
use crate::base::{Error, Result, disk};
use crate::git::Snapshot;
use crate::pins::Project;
use crate::registry::{OutFile, python_json};

const FILE_NAME: &str = "census.json";
const COUNT_AGAIN: &str = "run `registry census` with no option, to count the Hub's models";

/// All of a census file that isn't computed.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
pub struct Saved {
    pub date: String,
    pub raw: Counts,
    /// Keys that another program has added.
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl Saved {
    pub fn new(date: String, raw: Counts) -> Saved {
        Saved { date, raw, other: Map::new() }
    }

    pub fn read(path: &Path) -> Result<Saved> {
        Saved::parse(&path.display().to_string(), disk::read(path)?.as_deref())
    }

    fn parse(name: &str, text: Option<&str>) -> Result<Saved> {
        let missing = || Error::invalid(format!("there is no {name} to take the counts from"));
        let parsed = text.ok_or_else(missing).and_then(|text| disk::parse_json(name, text));
        let mut saved: Saved = parsed.map_err(|error| error.hint(COUNT_AGAIN))?;
        if !saved.raw.add_up() {
            return Err(Error::invalid(format!("{name}: the counts add up to more than `total`"))
                .hint(COUNT_AGAIN));
        }
        saved.other.retain(|key, _| key != "coverage");
        Ok(saved)
    }

    fn to_text(&self, coverage: &Coverage) -> Result<String> {
        #[derive(Serialize)]
        struct Document<'a> {
            date: &'a str,
            coverage: &'a Coverage,
            raw: &'a Counts,
            #[serde(flatten)]
            other: &'a Map<String, Value>,
        }
        python_json(&Document { date: &self.date, coverage, raw: &self.raw, other: &self.other })
    }
}

/// The file that a census writes: the repository's own, or the one that `--out` names.
pub struct CensusFile<'a> {
    index: &'a Snapshot,
    /// The repository's own, from its root.
    own: String,
    out: Option<PathBuf>,
    /// What the file has now.
    text: Option<String>,
}

impl<'a> CensusFile<'a> {
    pub fn open(
        project: &Project,
        index: &'a Snapshot,
        out: Option<&Path>,
        out_file: &impl OutFile,
    ) -> Result<CensusFile<'a>> {
        let registry = project.config()?.registry.clone().unwrap_or_default().path;
        let own = Path::new(&*registry).with_file_name(FILE_NAME).display().to_string();
        let text = match out {
            Some(out) if out_file.has_content(out) => disk::read(out)?,
            Some(_) => None,
            None => index.read_working(&own)?,
        };
        // `mktemp` leaves an empty file.
        let text = text.filter(|text| !text.is_empty());
        Ok(CensusFile { index, own, out: out.map(Path::to_owned), text })
    }

    pub fn name(&self) -> String {
        self.out.as_ref().map_or(self.own.clone(), |out| out.display().to_string())
    }

    /// Its counts or, for a new copy, those of the repository's own file.
    pub fn saved(&self) -> Result<Saved> {
        match &self.text {
            Some(text) => Saved::parse(&self.name(), Some(text)),
            None => Saved::parse(&self.own, self.index.read_working(&self.own)?.as_deref()),
        }
    }

    /// Returns whether it wrote. An incomplete count replaces only another incomplete one.
    pub fn update(
        &self,
        new: &Saved,
        coverage: &Coverage,
        out_file: &impl OutFile,
    ) -> Result<bool> {
        let is_incomplete = || self.saved().is_ok_and(|old| !old.raw.complete);
        if !new.raw.complete && self.text.is_some() && !is_incomplete() {
            return Ok(false);
        }
        let old = self.text.as_deref().unwrap_or_default();
        let text = with_line_ends_of(old, &new.to_text(coverage)?);
        if text == old {
            return Ok(false);
        }
        match &self.out {
            Some(out) => out_file.write(out, &text)?,
            None => disk::write(&self.index.repo().file(&self.own)?, text)?,
        }
        Ok(true)
    }
}
