//! How each run of a search ended, in order. It is stored, so that a later search goes on from it.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::belief::Tally;
use crate::base::{Result, disk};
use crate::gate::CellResult;
use crate::git::Id;

/// A commit for each pin that the change moves.
pub type State = IndexMap<String, Id>;

/// How one run ended.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Sample {
    Pass,
    Fail,
    /// A cell failed, where what is sought is a build that fails.
    OtherFailure,
}

/// The runs of the same cells under the same conditions, by this search and earlier ones.
#[derive(Default, Serialize, Deserialize)]
pub struct Evidence {
    #[serde(skip)]
    file: PathBuf,
    runs: Vec<(State, Sample)>,
    /// The cells that failed, in the last run in which any did.
    failed_cells: Vec<(State, Vec<CellResult>)>,
}

impl Evidence {
    pub fn open(file: PathBuf) -> Evidence {
        // Without the stored runs the search only takes longer.
        let stored: Evidence = disk::read_json(&file).ok().flatten().unwrap_or_default();
        Evidence { file, ..stored }
    }

    pub fn add(
        &mut self,
        state: &State,
        samples: &[Sample],
        failed: Vec<CellResult>,
    ) -> Result<()> {
        self.runs.extend(samples.iter().map(|&sample| (state.clone(), sample)));
        if !failed.is_empty() {
            self.failed_cells.retain(|(pins, _)| pins != state);
            self.failed_cells.push((state.clone(), failed));
        }
        disk::write_json(&self.file, self)
    }

    /// The runs at `state`, each with its number among all runs.
    pub fn at<'a>(&'a self, state: &'a State) -> impl Iterator<Item = (usize, Sample)> + 'a {
        let numbered = self.runs.iter().enumerate();
        numbered.filter(move |(_, (pins, _))| pins == state).map(|(number, run)| (number, run.1))
    }

    pub fn tally(&self, state: &State) -> Tally {
        let mut tally = Tally::default();
        self.at(state).for_each(|(_, sample)| tally.add(sample == Sample::Fail));
        tally
    }

    /// Whether it builds, but no run has passed.
    pub fn only_builds(&self, state: &State) -> bool {
        let has = |wanted| self.at(state).any(|(_, sample)| sample == wanted);
        has(Sample::OtherFailure) && !has(Sample::Pass)
    }

    pub fn failed_cells(&self, state: &State) -> &[CellResult] {
        self.failed_cells.iter().find(|(pins, _)| pins == state).map_or(&[], |it| &it.1)
    }
}
