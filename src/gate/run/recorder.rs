//! The one place where results enter a receipt. It saves as it goes, so that a kill loses little.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::Reuse;
use super::request::RunContext;
use super::sources::Tested;
use crate::base::{Result, Visibility};
use crate::gate::receipt::{Keep, adopt_set_asides, store, withheld};
use crate::gate::{CellResult, Receipt, Workspace};

/// Each save writes every cell, so a bigger matrix than this saves sub-second cells in batches.
const QUICK_SAVES: usize = 100;
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

/// The receipt of one content.
pub struct Recorder<'a> {
    workspace: &'a Workspace,
    receipt: Receipt,
    positions: HashMap<&'a str, usize>,
    /// This run's incomplete results, which the receipt may not take.
    incomplete: Vec<CellResult>,
    /// A focused run has only some of the cases, which must not replace the whole list.
    is_focused: bool,
    unsaved: usize,
    saved_at: Instant,
}

impl<'a> Recorder<'a> {
    /// Starts from what this machine has stored.
    pub fn open(context: &RunContext<'a>, tested: &Tested) -> Result<Recorder<'a>> {
        let workspace = context.workspace;
        let cells = context.cells.iter().map(CellResult::not_run).collect();
        let mut receipt = Receipt::new(tested.key.clone(), None, IndexMap::new(), cells);
        if context.request.reuse == Reuse::Incremental {
            // No content has such a key, so this receipt covers nothing wherever it is taken.
            receipt.key = format!("incremental-{}", tested.key);
        } else {
            for stored in store::local(workspace, &tested.key)? {
                receipt.absorb(stored);
            }
            adopt_set_asides(context.project, &mut receipt);
        }
        receipt.commit = tested.head;
        receipt.pins = tested.commits(context.project.cache()?, context.gate);
        let positions =
            context.cells.iter().enumerate().map(|(at, cell)| (&*cell.name, at)).collect();
        Ok(Recorder {
            workspace,
            receipt,
            positions,
            incomplete: Vec::new(),
            is_focused: !context.request.focus.is_empty(),
            unsaved: 0,
            saved_at: Instant::now(),
        })
    }

    /// Of a cell of the matrix.
    pub fn position(&self, cell: &str) -> usize {
        self.positions[cell]
    }

    pub fn stored(&self, cell: &str) -> &CellResult {
        &self.receipt.cells[self.position(cell)]
    }

    /// What is stored, unless this run left the cell incomplete.
    pub fn latest(&self, cell: &str) -> &CellResult {
        self.incomplete.iter().find(|it| it.name == cell).unwrap_or(self.stored(cell))
    }

    /// Returns the result as it may be shown.
    pub fn record(&mut self, whole: CellResult) -> Result<CellResult> {
        if whole.private && !self.is_focused {
            withheld::save(self.workspace, &self.receipt.key, &whole)?;
        }
        let mut result = Visibility::private_if(whole.private).view(whole);
        result.measurement.skipped_names = Vec::new();
        match result.conditions.private_commit {
            _ if !result.is_conclusive() => self.incomplete.push(result.clone()),
            Some(commit) => self.receipt.retire_passes_except_at(commit),
            None => {}
        }
        let at = self.position(&result.name);
        self.receipt.cells[at].absorb(result.clone());
        self.unsaved += 1;
        let per_save = self.receipt.cells.len().div_ceil(QUICK_SAVES);
        if self.unsaved >= per_save || self.saved_at.elapsed() >= SAVE_INTERVAL {
            self.save()?;
        }
        Ok(result)
    }

    pub fn save(&mut self) -> Result<()> {
        self.unsaved = 0;
        self.saved_at = Instant::now();
        store::save(self.workspace, &self.receipt)
    }

    pub fn into_receipt(self) -> Receipt {
        self.receipt
    }

    /// Saves the receipt. Returns it with this run's incomplete results in it, and the names of the
    /// cells for which the stored one keeps an earlier pass or failure.
    pub fn finish(mut self) -> Result<(Receipt, Vec<String>)> {
        self.save()?;
        let mut kept = Vec::new();
        for result in self.incomplete {
            let cell = &mut self.receipt.cells[self.positions[&*result.name]];
            if cell.is_conclusive() {
                kept.push(cell.name.clone());
            }
            cell.join(result, Keep::Theirs);
        }
        Ok((self.receipt, kept))
    }
}
