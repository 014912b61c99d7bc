//! Narrows a cell to what failed in it, for a bisection: some ops, tests or speeds.

use indexmap::IndexMap;

use super::{Cell, CommandPurpose, Workspace, expand};
use crate::base::Result;
use crate::config::{CheckKind, GateConfig};
use crate::gate::CellResult;

/// By cell, the cases or speeds to look at. A focused run says nothing of the others.
pub type Focus = IndexMap<String, Vec<String>>;

/// Leaves out the cells that can't be narrowed.
pub fn focus_on(gate: &GateConfig, workspace: &Workspace, failed: &[CellResult]) -> Result<Focus> {
    let mut focus = Focus::new();
    for cell in expand(gate)? {
        let Some(result) = failed.iter().find(|it| it.name == cell.name) else { continue };
        let is_speed = matches!(cell.check.kind, CheckKind::Bench(_));
        // A private build doesn't say which of its speeds failed.
        let names = match is_speed && result.failed.is_empty() {
            true => result.metrics.keys().cloned().collect(),
            false => result.failed.clone(),
        };
        let argv =
            |cell: &Cell<'_>| workspace.commands(gate, cell, CommandPurpose::Judge).program.argv;
        if !names.is_empty() && (is_speed || argv(&cell) != argv(&cell.focused_on(&names))) {
            focus.insert(cell.name, names);
        }
    }
    Ok(focus)
}
