//! Narrows a cell to what failed in it, for a bisection: some ops, tests or speeds.

use std::path::Path;

use indexmap::{IndexMap, IndexSet};

use super::{Cell, CellResult, Workspace, matrix};
use crate::base::Result;
use crate::config::{CheckKind, GateConfig};

/// By cell, the cases or speeds to look at. A focused run says nothing of the others.
pub type Focus = IndexMap<String, Vec<String>>;

/// Leaves out the cells that can't be narrowed.
pub fn focus_on(gate: &GateConfig, workspace: &Workspace, failed: &[CellResult]) -> Result<Focus> {
    let mut focus = Focus::new();
    for cell in matrix::expand(gate)? {
        let Some(result) = failed.iter().find(|it| it.name == cell.name) else { continue };
        let is_speed = cell.check.kind == CheckKind::Bench;
        // A private build doesn't say which of its speeds failed.
        let names = match is_speed && result.failed.is_empty() {
            true => result.metrics.keys().cloned().collect(),
            false => result.failed.clone(),
        };
        let argv = |cell: &Cell<'_>| workspace.commands(gate, cell, false).program.argv;
        if !names.is_empty() && (is_speed || argv(&cell) != argv(&cell.focused_on(&names))) {
            focus.insert(cell.name, names);
        }
    }
    Ok(focus)
}

/// The ops of test-backend-ops' cases, each once.
pub fn ops_of(cases: &[String]) -> Vec<&str> {
    let ops: IndexSet<&str> = cases.iter().filter_map(|it| Some(it.split_once('(')?.0)).collect();
    ops.into_iter().collect()
}

/// Makes the program run only `cases`, if its command line is one that we know.
pub(super) fn narrow(argv: &mut Vec<String>, kind: CheckKind, cases: &[String]) {
    let ops = ops_of(cases);
    let (program, option, value) = match kind {
        CheckKind::Ops if !ops.is_empty() => ("test-backend-ops", "-o", ops.join(",")),
        CheckKind::Ctest if !cases.is_empty() => {
            let names: Vec<String> = cases.iter().map(|name| regex::escape(name)).collect();
            ("ctest", "-R", format!("^({})$", names.join("|")))
        }
        _ => return,
    };
    let is_program = |word: &String| Path::new(word).file_name().is_some_and(|it| it == program);
    let runs_program = argv.iter().any(is_program);
    // A script may pass the option on, or have one of its own by that name.
    let lists_them = |list: &str| ops.iter().all(|op| list.split(',').any(|it| it == *op));
    let is_ours = |pair: &[String]| {
        pair[0] == option && (runs_program || kind == CheckKind::Ops && lists_them(&pair[1]))
    };
    match argv.windows(2).rposition(is_ours) {
        Some(at) => argv[at + 1] = value,
        None if runs_program => argv.extend([option.to_owned(), value]),
        None => {}
    }
}
