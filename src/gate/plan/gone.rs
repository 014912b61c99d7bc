//! Judges the cases and speeds that ran at the base, and that a program no longer mentions.
//!
//! Upstream renames and removes a few as a matter of course, so only losing half of them fails.

use crate::base::text::{clip, count};
use crate::config::Cases;
use crate::gate::receipt::{Baseline, CaseSet, Measurement, Outcome};

/// As many as a judge keeps of the cases that failed.
const NAMED: usize = 100;

/// Those that ran `then`, and `now` neither run nor are skipped.
pub(super) fn cases(now: &Measurement, then: &Measurement) -> CaseSet {
    let mut mentioned = now.ran.clone();
    now.skipped_names.iter().for_each(|name| mentioned.insert(name));
    then.ran.without(&mentioned)
}

pub(super) fn judge_cases(now: Measurement, then: &Measurement, may_skip: &Cases) -> Measurement {
    let gone = cases(&now, then);
    let mut allowed = CaseSet::default();
    let mut names = Vec::new();
    for name in then.ran_names.iter().filter(|name| gone.contains(name)) {
        if may_skip.includes(name) {
            allowed.insert(name);
        } else if !names.contains(name) {
            names.push(name.clone());
        }
    }
    let gone = gone.without(&allowed).len();
    conclude(Measurement { gone, gone_names: names, ..now }, then.ran.len())
}

pub(super) fn judge_speeds(now: &Measurement, baseline: &Baseline) -> Measurement {
    let missing = baseline.metrics.keys().filter(|name| !now.metrics.contains_key(*name));
    let names = Vec::from_iter(missing.cloned());
    let now = Measurement { gone: names.len(), gone_names: names, ..now.clone() };
    conclude(now, baseline.metrics.len())
}

fn conclude(mut now: Measurement, at_base: usize) -> Measurement {
    now.gone_names.truncate(NAMED);
    if now.gone == 0 || now.gone * 2 < at_base {
        return now;
    }
    let mut summary = format!(
        "it no longer has {} of the {} that ran at the base",
        now.gone,
        count(at_base, "case")
    );
    if let Some(first) = now.gone_names.first() {
        summary += &format!(", such as {first}");
    }
    let failed = std::mem::take(&mut now.gone_names);
    Measurement { outcome: Outcome::Fail, summary: clip(&summary, 200), failed, ..now }
}
