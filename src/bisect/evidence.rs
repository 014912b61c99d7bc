//! How each run of a search ended, in order. It is stored, so that a later search goes on from it.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::belief::RunTally;
use super::bounds::PinCommits;
use super::search::NumberedRun;
use crate::base::{Result, disk};
use crate::gate::CellResult;

/// How one run ended.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Sample {
    Pass,
    Fail,
    /// A cell failed, where what is sought is a build that fails.
    OnlyBuilds,
}

/// By cell, and then by name.
pub type Speeds = IndexMap<String, IndexMap<String, f64>>;

/// The runs of the same cells under the same conditions, by this search and earlier ones.
#[derive(Default, Serialize, Deserialize)]
pub struct Evidence {
    #[serde(skip)]
    file: PathBuf,
    runs: Vec<(PinCommits, Sample)>,
    /// The cells that failed, in the last run in which any did.
    failed_cells: Vec<(PinCommits, Vec<CellResult>)>,
    /// Of the last run that passed there.
    #[serde(default)]
    speeds: Vec<(PinCommits, Speeds)>,
}

impl Evidence {
    pub fn open(file: PathBuf) -> Evidence {
        // Without the stored runs the search only takes longer.
        let stored: Evidence = disk::read_json(&file).ok().flatten().unwrap_or_default();
        Evidence { file, ..stored }
    }

    pub fn add(
        &mut self,
        pins: &PinCommits,
        samples: &[Sample],
        failed: Vec<CellResult>,
    ) -> Result<()> {
        self.runs.extend(samples.iter().map(|&sample| (pins.clone(), sample)));
        if !failed.is_empty() {
            self.failed_cells.retain(|(tested, _)| tested != pins);
            self.failed_cells.push((pins.clone(), failed));
        }
        disk::write_json(&self.file, self)
    }

    /// They are stored with the next run that is added.
    pub fn note_speeds<'a>(
        &mut self,
        pins: &PinCommits,
        cells: impl Iterator<Item = &'a CellResult>,
    ) {
        let mut speeds = Speeds::new();
        for cell in cells {
            for (name, metric) in cell.metrics.iter().filter(|(_, it)| it.unit == "tok/s") {
                speeds.entry(cell.name.clone()).or_default().insert(name.clone(), metric.value);
            }
        }
        if !speeds.is_empty() {
            self.speeds.retain(|(tested, _)| tested != pins);
            self.speeds.push((pins.clone(), speeds));
        }
    }

    /// Those at `pins`, of the speeds that `failures` have lost.
    pub fn speeds_of(&self, pins: &PinCommits, failures: &[CellResult]) -> Speeds {
        let found = self.speeds.iter().find(|(tested, _)| tested == pins);
        let mut speeds = found.map(|(_, speeds)| speeds.clone()).unwrap_or_default();
        speeds.retain(|cell, values| {
            let failure = failures.iter().find(|it| it.name == *cell);
            // A private cell doesn't say which of its speeds failed.
            values
                .retain(|name, _| failure.is_some_and(|it| it.private || it.failed.contains(name)));
            !values.is_empty()
        });
        speeds
    }

    pub fn runs_at(&self, pins: &PinCommits) -> Vec<NumberedRun> {
        let here = self.runs.iter().enumerate().filter(|(_, (tested, _))| tested == pins);
        here.map(|(number, &(_, sample))| NumberedRun {
            number,
            has_failed: sample == Sample::Fail,
        })
        .collect()
    }

    pub fn tally(&self, pins: &PinCommits) -> RunTally {
        let mut tally = RunTally::default();
        for run in self.runs_at(pins) {
            if run.has_failed {
                tally.failures += 1;
            } else {
                tally.passes += 1;
            }
        }
        tally
    }

    /// Whether it builds, but no run has passed.
    pub fn only_builds(&self, pins: &PinCommits) -> bool {
        let has =
            |wanted| self.runs.iter().any(|(tested, sample)| tested == pins && *sample == wanted);
        has(Sample::OnlyBuilds) && !has(Sample::Pass)
    }

    pub fn failed_cells(&self, pins: &PinCommits) -> &[CellResult] {
        self.failed_cells.iter().find(|(tested, _)| tested == pins).map_or(&[], |(_, cells)| cells)
    }

    pub fn all_failed_cells(&self) -> impl Iterator<Item = &CellResult> {
        self.failed_cells.iter().flat_map(|(_, cells)| cells)
    }
}
