//! Fails the cases that ran at the base, and that are now skipped or unsupported.

use crate::base::text::{clip, count};
use crate::config::Cases;
use crate::gate::receipt::{Baseline, CaseSet, Measurement, Outcome};

/// As many as a judge keeps of the cases that failed.
const NAMED: usize = 100;

pub(super) fn judge(
    mut now: Measurement,
    base_key: &str,
    ran_at_base: &CaseSet,
    may_skip: &Cases,
) -> Measurement {
    now.baseline = Some(Baseline { key: base_key.to_owned(), ..Baseline::default() });
    // A program may have two cases of one name, and skip only one.
    let is_lost = |name: &&String| {
        ran_at_base.contains(name) && !now.ran.contains(name) && !may_skip.includes(name)
    };
    let lost: Vec<&String> = now.skipped_names.iter().filter(is_lost).collect();
    let Some(first) = lost.first() else { return now };
    let summary = format!(
        "{} of the {} that ran at the base no longer run, such as {first}",
        lost.len(),
        count(ran_at_base.len(), "case")
    );
    let failed = lost.iter().take(NAMED).map(|name| clip(name, 300)).collect();
    Measurement { outcome: Outcome::Fail, summary: clip(&summary, 200), failed, ..now }
}
