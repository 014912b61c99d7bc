//! Brings a result that an earlier release stored up to date, once, as its receipt is read.

use super::{CellResult, Outcome, device_digest};
use crate::base::PublicView;

pub(super) fn to_current(cell: &mut CellResult) {
    if cell.conditions.machine.is_some() {
        return;
    }
    let measurement = &mut cell.measurement;
    if measurement.device_digest.is_none() {
        measurement.device_digest = measurement.device_description.as_deref().map(device_digest);
    }
    measurement.unbuilt |= measurement.outcome == Outcome::Fail && cell.conditions.inputs.is_none();
    // These two were only in the summary.
    if let Some((names, _)) = measurement.summary.split_once(" not judged (no floor or baseline)")
        && measurement.unjudged.is_empty()
    {
        measurement.unjudged = match names {
            "speed" => measurement.metrics.keys().cloned().collect(),
            _ => names.split(", ").map(str::to_owned).collect(),
        };
    }
    if measurement.skipped == 0 {
        measurement.skipped = skipped_in(&measurement.summary).unwrap_or(0);
    }
    // The digests of a private build's replies must not be published again.
    if cell.private {
        measurement.replies.clear();
        measurement.baseline = measurement.baseline.take().map(PublicView::public_view);
    }
}

/// As in "12/12 on CPU, 3 not supported", or "5/5 passed, 2 skipped".
fn skipped_in(summary: &str) -> Option<usize> {
    summary.split([',', ';']).find_map(|part| {
        let number = part.strip_suffix(" not supported").or(part.strip_suffix(" skipped"))?;
        number.trim().parse().ok()
    })
}
