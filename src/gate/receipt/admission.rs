//! Whether a stored pass shows all that the policy asks for.
//!
//! The key doesn't say what a default was, nor whether a key was `false` or unset. So a pass that
//! an earlier release or a looser policy gave is judged again, by what it recorded.

use super::{CellResult, Keep, Measurement, Outcome};
use crate::config::{CheckKind, GateConfig};
use crate::gate::matrix::Cell;

/// `has_nested` says whether any source has submodules of its own. It may need the network.
pub(super) fn admit(
    result: &mut CellResult,
    cell: &Cell<'_>,
    gate: &GateConfig,
    has_nested: &dyn Fn() -> bool,
) {
    if !result.outcome.worked() && result.outcome != Outcome::KnownFailure {
        return;
    }
    if let Some(doubt) = doubt_about(result, cell, gate, has_nested) {
        withdraw(result, doubt);
    }
}

/// Leaves the cell without a result. Its attempts stay.
pub(super) fn withdraw(result: &mut CellResult, doubt: &str) {
    let open = CellResult {
        measurement: Measurement::incomplete(format!("it must run again: {doubt}")),
        conditions: result.conditions.clone(),
        private: result.private,
        ..CellResult::default()
    };
    result.join(open, Keep::Theirs);
}

fn doubt_about(
    result: &CellResult,
    cell: &Cell<'_>,
    gate: &GateConfig,
    has_nested: &dyn Fn() -> bool,
) -> Option<&'static str> {
    let conditions = &result.conditions;
    let is_allowed = |path: &String| gate.isolated == Some(false) || gate.untracked.matches(path);
    if cell.must_prove_device() && result.devices_opened.is_empty() {
        return Some("it was not seen to open an accelerator");
    }
    // The last name may only say how many more there were.
    if !conditions.untracked.iter().filter(|it| !it.starts_with("and ")).all(is_allowed) {
        return Some("it could read untracked files");
    }
    if !conditions.recursive && gate.recursive.is_none() && has_nested() {
        return Some("its tree had no nested submodules");
    }
    if conditions.machine.is_some() {
        return None;
    }
    match &cell.check.kind {
        CheckKind::Bench(rules) if rules.max_slowdown.is_none() => {
            let before = &result.baseline.as_ref()?.metrics;
            let is_slower = |name: &String, speed: f64| {
                before.get(name).is_some_and(|it| it.value > speed * rules.allowed_slowdown())
            };
            let has_slowed = result.metrics.iter().any(|(name, now)| is_slower(name, now.value));
            has_slowed.then_some("it was over 10 % slower than its baseline")
        }
        CheckKind::Ops(_) | CheckKind::Ctest(_) if result.skipped > 0 => {
            Some("its skipped cases were not compared with the base's")
        }
        _ => None,
    }
}
