//! Whether passes of the right content also answer the question that is asked now.
//!
//! A receipt's key names neither the base that a run was compared with, nor untracked files.

use std::sync::Arc;

use super::receipt::{content_key, earlier_key};
use super::run::copied;
use super::{CellResult, Coverage, Verdict, Workspace, configured, plan};
use crate::base::{Kind, Result};
use crate::forge::CiEnvironment;
use crate::git::Id;
use crate::pins::{Pins, Project};

impl Coverage {
    /// Withdraws the passes whose speeds, replies or cases were judged against none of `bases`.
    pub fn against(mut self, project: &Project, pins: &Pins, bases: &[Id]) -> Result<Coverage> {
        let gate = configured(&pins.config)?;
        let depends_on_base = |cell: &CellResult| {
            let kind = gate.checks.get(&cell.check).map(|check| &check.kind);
            // Earlier releases named a base only where they had a baseline.
            let is_recorded = cell.conditions.machine.is_some() || cell.baseline.is_some();
            cell.outcome.worked() && is_recorded && kind.is_some_and(plan::compares_with_base)
        };
        let Some(first) = bases.first().filter(|_| self.verdict != Verdict::Fail) else {
            return Ok(self);
        };
        let mut keys = Vec::new();
        let is_open = |cell: &CellResult, keys: &[String]| {
            depends_on_base(cell) && !keys.iter().any(|key| cell.judged_against() == Some(key))
        };
        for &base in bases {
            if !self.receipt.cells.iter().any(|cell| is_open(cell, &keys)) {
                break;
            }
            match keys_of(project, pins, base) {
                Ok(found) if found.contains(&self.key) => return Ok(self),
                Ok(found) => keys.extend(found),
                // No run can use this base, so a pass is against one that a person chose instead.
                Err(error) if matches!(error.kind, Kind::Invalid | Kind::Refused | Kind::Gone) => {
                    return Ok(self);
                }
                Err(error) => return Err(error.about("the base")),
            }
        }
        let doubt = format!("the run was not judged against the base {}", first.short());
        self.withdraw(|cell| is_open(cell, &keys).then(|| doubt.clone()));
        Ok(self)
    }

    /// Withdraws this machine's passes that were given other untracked files than it has now.
    pub fn with_todays_files(mut self, project: &Project, pins: &Pins) -> Result<Coverage> {
        if self.verdict != Verdict::Fail && !CiEnvironment::get().is_ci {
            let workspace = Workspace::new(&project.repo, None, None)?;
            let gate = configured(&pins.config)?;
            let changed = copied::changed_since(project, gate, &workspace, &self.key)?;
            self.withdraw(|cell| {
                let path = changed.get(cell.conditions.inputs.as_ref()?)?;
                Some(format!("the untracked file {path} has changed since the run"))
            });
        }
        Ok(self)
    }
}

/// The keys that runs under the policy of `pins` have for the content of `commit`.
fn keys_of(project: &Project, pins: &Pins, commit: Id) -> Result<Vec<String>> {
    let cache = project.cache()?;
    let snapshot = project.repo.at(commit)?;
    let pins =
        Pins::load(Arc::clone(&pins.config), &snapshot)?.with_local_settings(&project.repo)?;
    let mut keys = vec![content_key(cache, &pins, &snapshot)?];
    keys.extend(earlier_key(cache, &pins, &snapshot));
    Ok(keys)
}
