//! Whether a receipt covers some content.

use serde::Serialize;

use super::key::content_key;
use super::receipt::DRIFT;
use super::{
    Cell, CellResult, Flaky, Outcome, Receipt, Scope, Verdict, Workspace, matrix, shared_store,
    store,
};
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
    pub flaky: Vec<Flaky>,
    /// How many cells are only for pins that didn't move, and are left out of `receipt`.
    pub not_needed: usize,
    /// Its cells are those of the policy, whatever the stored one lists.
    pub receipt: Receipt,
}

impl Coverage {
    /// By the receipt that is kept for this content, if any is.
    pub fn find(
        project: &Project,
        pins: &Pins,
        snapshot: &Snapshot,
        scope: &Scope,
    ) -> Result<Coverage> {
        match CiEnvironment::get().is_ci {
            true => Coverage::by(project, pins, snapshot, scope, |key| {
                Ok(Vec::from_iter(shared_store::find(project, key)?))
            }),
            false => Coverage::advice(project, pins, snapshot, scope),
        }
    }

    /// Also accepts a receipt from this machine, which CI doesn't trust.
    pub fn advice(
        project: &Project,
        pins: &Pins,
        snapshot: &Snapshot,
        scope: &Scope,
    ) -> Result<Coverage> {
        let workspace = Workspace::new(&project.repo, None, None)?;
        Coverage::by(project, pins, snapshot, scope, |key| {
            let published = shared_store::find(project, key).ok().flatten();
            Ok(published.into_iter().chain(store::local(&workspace, key)?).collect())
        })
    }

    /// Recomputes the key and the list of cells, and believes the receipts for their results only.
    pub fn by(
        project: &Project,
        pins: &Pins,
        snapshot: &Snapshot,
        scope: &Scope,
        find: impl FnOnce(&str) -> Result<Vec<Receipt>>,
    ) -> Result<Coverage> {
        let matrix = matrix::expand(matrix::configured(&pins.config)?)?;
        let key = content_key(project.cache()?, pins, snapshot)?;
        // Read first, so that a large receipt's text is freed before the cells are made.
        let found = find(&key)?;
        let cells = matrix.iter().map(Cell::not_run).collect();
        let mut receipt = Receipt::new(key.clone(), None, indexmap::IndexMap::new(), cells);
        found.into_iter().filter(|it| it.key == key).for_each(|it| receipt.absorb(it));
        scope.narrow(&mut receipt, &matrix);
        let (verdict, not_needed) = (receipt.verdict(), matrix.len() - receipt.cells.len());
        Ok(Coverage {
            covered: verdict == Verdict::Pass,
            verdict,
            key,
            not_needed,
            flaky: receipt.flaky(),
            receipt,
        })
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
        let others = (self.not_needed > 0)
            .then(|| format!("; {} for other pins", count(self.not_needed, "more cell")));
        format!(
            "receipt {}{tested}: {}{}",
            self.receipt.short_key(),
            self.receipt.tally(),
            others.unwrap_or_default()
        )
    }
}

impl Receipt {
    /// "8 cells: 6 pass, 1 refused, 1 known failure".
    pub fn tally(&self) -> String {
        let mut counts: indexmap::IndexMap<&str, usize> = indexmap::IndexMap::new();
        self.cells.iter().for_each(|cell| *counts.entry(cell.outcome.name()).or_default() += 1);
        let counts: Vec<String> =
            counts.iter().map(|(outcome, cells)| format!("{cells} {outcome}")).collect();
        format!("{}: {}{}", count(self.cells.len(), "cell"), counts.join(", "), self.flaky_tally())
    }

    /// ", 2 of them flaky", or nothing.
    pub fn flaky_tally(&self) -> String {
        match self.flaky().len() {
            0 => String::new(),
            cells => format!(", {cells} of them flaky"),
        }
    }

    /// What its passes don't prove, a sentence each.
    pub fn caveats(&self) -> Vec<String> {
        let flaky =
            self.flaky().into_iter().map(|it| format!("{} is flaky: {}", it.cell, it.describe()));
        let retried = self.cells.iter().filter(|it| it.outcome.worked() && !it.retried.is_empty());
        let retried = retried.map(|it| {
            format!(
                "{} is flaky: {} passed only on a retry",
                it.name,
                count(it.retried.len(), "case")
            )
        });
        let unjudged = self.cells.iter().filter_map(|cell| {
            Some(format!("the speed of {} was not judged: {}", cell.name, cell.unjudged_speeds()?))
        });
        let untracked = Some(self.untracked()).filter(|paths| !paths.is_empty()).map(|paths| {
            format!(
                "the run could read untracked files, which a fresh clone lacks: {}",
                paths.join(", ")
            )
        });
        let drift = self.cells.iter().filter(|cell| cell.unjudged_drift().is_some());
        let drift =
            drift.map(|cell| format!("the drift of {} was not judged: no baseline", cell.name));
        flaky.chain(retried).chain(unjudged).chain(drift).chain(untracked).collect()
    }

    pub fn untracked(&self) -> Vec<&str> {
        let paths = self.cells.iter().flat_map(|cell| &cell.untracked).map(String::as_str);
        paths.collect::<indexmap::IndexSet<_>>().into_iter().collect()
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

impl CellResult {
    pub fn unjudged_drift(&self) -> Option<String> {
        (self.outcome.worked() && self.unjudged == [DRIFT]).then(|| "no baseline".to_owned())
    }

    /// Says which of a passing cell's speeds nothing judged, if there are any.
    pub fn unjudged_speeds(&self) -> Option<String> {
        let names = match self.unjudged.is_empty() {
            false if self.metrics.is_empty() => return None,
            false => self.unjudged.join(", "),
            // The first release kept this in the summary alone.
            true => self.summary.split_once(" not judged (no floor or baseline)")?.0.to_owned(),
        };
        let lacks = if self.baseline.is_some() { "no usable baseline" } else { "no baseline" };
        self.outcome.worked().then(|| format!("no floor and {lacks} for {names}"))
    }
}
