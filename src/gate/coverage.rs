//! Whether a receipt covers some content.

use serde::Serialize;

use super::key::content_key;
use super::{Cell, Outcome, Receipt, Verdict, Workspace, matrix, shared_store, store};
use crate::base::Result;
use crate::base::text::count;
use crate::forge::CiEnvironment;
use crate::git::Snapshot;
use crate::pins::{Pins, Project};

/// What the stored receipts say of some content.
#[derive(Serialize)]
pub struct Coverage {
    pub covered: bool,
    pub verdict: Verdict,
    pub key: String,
    /// Its cells are those of the policy, whatever the stored one lists.
    pub receipt: Receipt,
}

impl Coverage {
    /// By the receipt that is kept for this content, if any is.
    pub fn find(project: &Project, pins: &Pins, snapshot: &Snapshot) -> Result<Coverage> {
        match CiEnvironment::get().is_ci {
            true => Coverage::by(project, pins, snapshot, |key| shared_store::find(project, key)),
            false => Coverage::advice(project, pins, snapshot),
        }
    }

    /// Also accepts a receipt from this machine, which CI doesn't trust.
    pub fn advice(project: &Project, pins: &Pins, snapshot: &Snapshot) -> Result<Coverage> {
        let workspace = Workspace::new(&project.repo, None, None)?;
        Coverage::by(project, pins, snapshot, |key| match store::local(&workspace, key)? {
            Some(local) if local.verdict() != Verdict::Incomplete => Ok(Some(local)),
            local => Ok(shared_store::find(project, key).ok().flatten().or(local)),
        })
    }

    /// Recomputes the key and the list of cells, and believes the receipt for their results only.
    pub fn by(
        project: &Project,
        pins: &Pins,
        snapshot: &Snapshot,
        find: impl FnOnce(&str) -> Result<Option<Receipt>>,
    ) -> Result<Coverage> {
        let cells =
            matrix::expand(matrix::configured(&pins.config)?)?.iter().map(Cell::not_run).collect();
        let key = content_key(project.cache()?, pins, snapshot)?;
        let mut receipt = Receipt::new(key.clone(), None, indexmap::IndexMap::new(), cells);
        if let Some(found) = find(&key)?.filter(|found| found.key == key) {
            receipt.adopt(&found);
            (receipt.commit, receipt.pins) = (found.commit, found.pins);
        }
        let verdict = receipt.verdict();
        Ok(Coverage { covered: verdict == Verdict::Pass, verdict, key, receipt })
    }

    /// Saves working out a key, which can need the network, where no receipt could match it.
    pub fn may_exist(project: &Project) -> Result<bool> {
        let is_local = !CiEnvironment::get().is_ci
            && store::has_any_local(&Workspace::new(&project.repo, None, None)?);
        Ok(is_local || shared_store::tip(project)?.is_some())
    }

    pub fn has_run(&self) -> bool {
        self.receipt.cells.iter().any(|cell| cell.outcome != Outcome::NotRun)
    }

    pub fn describe(&self) -> String {
        if !self.has_run() {
            return format!("no receipt covers this content (key {})", self.receipt.short_key());
        }
        let tested = self
            .receipt
            .commit
            .map(|commit| format!(", run at {}", commit.short()))
            .unwrap_or_default();
        format!("receipt {}{tested}: {}", self.receipt.short_key(), self.receipt.tally())
    }
}

impl Receipt {
    /// "8 cells: 6 pass, 1 refused, 1 known failure".
    pub fn tally(&self) -> String {
        let mut counts: indexmap::IndexMap<&str, usize> = indexmap::IndexMap::new();
        self.cells.iter().for_each(|cell| *counts.entry(cell.outcome.name()).or_default() += 1);
        let counts: Vec<String> =
            counts.iter().map(|(outcome, cells)| format!("{cells} {outcome}")).collect();
        format!("{}: {}", count(self.cells.len(), "cell"), counts.join(", "))
    }

    /// Whether each of these checks really passed. A known failure doesn't vouch for a pin.
    pub fn passed(&self, checks: &[String]) -> bool {
        checks.iter().all(|check| {
            let mut cells = self
                .cells
                .iter()
                .filter(|cell| cell.check == *check && cell.outcome != Outcome::Refused)
                .peekable();
            cells.peek().is_some() && cells.all(|cell| cell.outcome.worked())
        })
    }
}
