//! Removes the logs of trials that no result cites. The gate leaves that to the bisection.

use std::path::{Path, PathBuf};

use crate::base::{Result, disk};
use crate::gate::CellResult;

/// The log folders that searches have made. Those of the user's own runs are never among them.
pub struct TrialLogs {
    /// The gate's folder.
    work: PathBuf,
    /// Relative to `work`.
    folders: Vec<PathBuf>,
}

const LIST: &str = "trial-logs.json";

impl TrialLogs {
    pub fn open(work: &Path) -> TrialLogs {
        // Without the list, the gate removes those folders when they are old.
        let listed: Vec<PathBuf> =
            disk::read_json(&work.join(LIST)).ok().flatten().unwrap_or_default();
        let is_log =
            |it: &PathBuf| it.parent() == Some(Path::new("logs")) && it.file_name().is_some();
        TrialLogs { work: work.to_owned(), folders: listed.into_iter().filter(is_log).collect() }
    }

    pub fn add(&mut self, folder: &Path) -> Result<()> {
        if let Ok(relative) = folder.strip_prefix(&self.work) {
            self.folders.push(relative.to_owned());
        }
        self.save()
    }

    pub fn keep_only<'a>(&mut self, cited: impl IntoIterator<Item = &'a CellResult>) -> Result<()> {
        let logs: Vec<&String> = cited.into_iter().filter_map(|cell| cell.log.as_ref()).collect();
        let mut kept = Vec::new();
        for folder in std::mem::take(&mut self.folders) {
            let is_cited = logs.iter().any(|log| Path::new(log).starts_with(&folder));
            // A folder that can't be removed stays listed, so that it is tried again.
            if is_cited || disk::remove(&self.work.join(&folder)).is_err() {
                kept.push(folder);
            }
        }
        self.folders = kept;
        self.save()
    }

    fn save(&self) -> Result<()> {
        disk::write_json(&self.work.join(LIST), &self.folders)
    }
}
