//! Whether a receipt covers some content.

use std::cell::LazyCell;

use serde::Serialize;

use super::attempts::Flaky;
use super::key::{content_key, earlier_key, has_nested_sources};
use super::{CellResult, Outcome, Receipt, Verdict, admission, shared_store, store};
use crate::base::Result;
use crate::base::text::count;
use crate::forge::CiEnvironment;
use crate::gate::matrix::{self, Scope, Workspace};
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
    /// Why passes that the receipt has don't count here.
    #[serde(skip)]
    doubts: Vec<String>,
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
            let published = shared_store::find_if_reachable(project, key)?;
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
        let gate = matrix::configured(&pins.config)?;
        let matrix = matrix::expand(gate)?;
        let cache = project.cache()?;
        let key = content_key(cache, pins, snapshot)?;
        // Read first, so that a large receipt's text is freed before the cells are made.
        let mut found = find(&key)?;
        found.retain(|it| it.key == key);
        if let Some(earlier) = earlier_key(cache, pins, snapshot) {
            found.splice(0..0, trusted(project, &earlier)?);
        }
        let cells = matrix.iter().map(CellResult::not_run).collect();
        let mut receipt = Receipt::new(key.clone(), None, indexmap::IndexMap::new(), cells);
        found.into_iter().for_each(|it| receipt.absorb(it));
        let has_nested =
            LazyCell::new(|| has_nested_sources(cache, pins, snapshot).unwrap_or(true));
        for (result, cell) in receipt.cells.iter_mut().zip(&matrix) {
            admission::admit(result, cell, gate, &|| *has_nested);
        }
        receipt.narrow_to(scope, &matrix);
        let verdict = receipt.verdict();
        let not_needed = matrix.len() - receipt.cells.len();
        Ok(Coverage {
            covered: verdict == Verdict::Pass,
            verdict,
            key,
            not_needed,
            doubts: Vec::new(),
            flaky: receipt.flaky(),
            receipt,
        })
    }

    /// Takes away each pass that `doubt_about` has a reason against.
    pub(in crate::gate) fn withdraw(
        &mut self,
        doubt_about: impl Fn(&CellResult) -> Option<String>,
    ) {
        for result in self.receipt.cells.iter_mut().filter(|it| it.verdict() == Verdict::Pass) {
            let Some(doubt) = doubt_about(result) else { continue };
            admission::withdraw(result, &doubt);
            if !self.doubts.contains(&doubt) {
                self.doubts.push(doubt);
            }
        }
        self.verdict = self.receipt.verdict();
        self.covered = self.verdict == Verdict::Pass;
        self.flaky = self.receipt.flaky();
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
        let doubts: String = self.doubts.iter().map(|doubt| format!("; {doubt}")).collect();
        format!(
            "receipt {}{tested}: {}{}{doubts}",
            self.receipt.short_key(),
            self.receipt.tally(),
            others.unwrap_or_default()
        )
    }
}

/// The published receipt with this key and, outside CI, this machine's.
fn trusted(project: &Project, key: &str) -> Result<Vec<Receipt>> {
    let mut found = Vec::from_iter(shared_store::find_if_reachable(project, key)?);
    if !CiEnvironment::get().is_ci {
        found.extend(store::local(&Workspace::new(&project.repo, None, None)?, key)?);
    }
    found.retain(|it| it.key == key);
    Ok(found)
}
