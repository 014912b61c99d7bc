//! The stored form of a receipt, which only ever gains optional keys.

use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{CellResult, Verdict, upgrade};
use crate::base::{Error, Result, disk};
use crate::gate::matrix::{Cell, Scope};
use crate::git::Id;

const VERSION: u32 = 1;
const SIZE_LIMIT: u64 = 64 << 20;

/// Safe to publish: a private build's cells have their outcome and their numbers, and no text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub version: u32,
    /// SHA-256 of the tested content.
    pub key: String,
    /// HEAD at the time. Any other commit with this key is covered as well.
    pub commit: Option<Id>,
    pub pins: IndexMap<String, Id>,
    /// The whole matrix, in order, whether or not a cell has run.
    pub cells: Vec<CellResult>,
}

impl Receipt {
    pub fn new(
        key: String,
        commit: Option<Id>,
        pins: IndexMap<String, Id>,
        cells: Vec<CellResult>,
    ) -> Receipt {
        Receipt { version: VERSION, key, commit, pins, cells }
    }

    pub fn parse(name: &str, text: &str) -> Result<Receipt> {
        #[derive(Deserialize)]
        #[serde(expecting = "a receipt")]
        struct Versioned {
            version: u32,
        }
        let parsed = disk::parse_json::<Receipt>(name, text);
        // A later version may not parse as this one, and its number is then the better message.
        let version = match &parsed {
            Ok(receipt) => receipt.version,
            Err(_) => disk::parse_json::<Versioned>(name, text)?.version,
        };
        match version {
            VERSION => parsed.map(Receipt::upgraded),
            other => Err(Error::invalid(format!("{name} is a receipt of version {other}"))
                .hint("upgrade onebit-pins")),
        }
    }

    fn upgraded(mut self) -> Receipt {
        self.cells.iter_mut().for_each(upgrade::to_current);
        self
    }

    /// Takes out of a receipt of `cells` those that `scope` doesn't need and that have no result.
    pub fn narrow_to(&mut self, scope: &Scope, cells: &[Cell<'_>]) {
        let mut needs = scope.needs(cells).into_iter();
        self.cells.retain(|cell| needs.next().unwrap_or(true) || cell.is_conclusive());
    }

    pub fn read(path: &Path) -> Result<Option<Receipt>> {
        if path.metadata().is_ok_and(|file| file.len() > SIZE_LIMIT) {
            return Err(Error::invalid(format!(
                "{} is over the limit of 64 MiB for a receipt",
                path.display()
            )));
        }
        disk::read(path)?.map(|text| Receipt::parse(&path.display().to_string(), &text)).transpose()
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(&self.cells)
    }

    pub fn cell(&self, name: &str) -> Option<&CellResult> {
        self.cells.iter().find(|cell| cell.name == name)
    }

    pub fn short_key(&self) -> String {
        self.key.chars().take(12).collect()
    }
}
