//! Measures the base's build and the change's by turns.
//!
//! A stored baseline is from another day, when the machine may have been cooler or less busy. By
//! turns, both builds have the same machine.

use super::machine::Ready;
use super::session::CellOptions;
use super::side::TestedSide;
use crate::base::Result;
use crate::config::CheckKind;
use crate::gate::judge::speed;
use crate::gate::receipt::{Baseline, Metrics};
use crate::gate::{Measurement, Outcome};

/// With fewer, one busy moment could decide.
const LEAST_ROUNDS: usize = 3;

/// For a slowdown that the base's build can neither confirm nor deny.
pub fn unconfirmed(why: &str) -> Measurement {
    Measurement::incomplete(format!(
        "it seems slower, but the merge base can't be run beside it: {why}"
    ))
}

pub fn measure<'a>(
    base: &mut TestedSide<'a>,
    change: &mut TestedSide<'a>,
    ready: &Ready<'a>,
) -> Result<Measurement> {
    let CheckKind::Bench(rules) = &ready.cell.check.kind else { return Ok(Measurement::default()) };
    let once = || CellOptions { is_single_run: true, ..CellOptions::default() };
    let at_base = match base.prepare(ready.cell) {
        Ok(prepared) => prepared,
        Err(error) => return Ok(unconfirmed(&error.to_string())),
    };
    let mut before: Vec<Metrics> = Vec::new();
    let mut after: Vec<Metrics> = Vec::new();
    let mut seconds = 0.0;
    loop {
        match base.measure(&at_base, once()) {
            Ok(run) if run.metrics.is_empty() && at_base.is_private => {
                return Ok(unconfirmed("it fails"));
            }
            Ok(run) if run.metrics.is_empty() => return Ok(unconfirmed(&run.summary)),
            Ok(run) => before.push(run.metrics),
            Err(error) => return Ok(unconfirmed(&error.to_string())),
        }
        let last = change.measure(ready, once())?;
        if !last.outcome.worked() {
            return Ok(last);
        }
        after.push(last.metrics.clone());
        seconds += last.seconds;

        let of_base = speed::judge(&before, rules, None);
        let judgement = speed::judge(&after, rules, Some(&of_base.measured.metrics));
        let wants_more = after.len() < LEAST_ROUNDS || judgement.is_unsure || of_base.is_unsure;
        if wants_more && after.len() < speed::MOST_RUNS {
            continue;
        }
        let baseline = Baseline {
            key: base.machine.tested.key.clone(),
            device_digest: last.device_digest.clone(),
            metrics: of_base.measured.metrics,
            replies: Vec::new(),
        };
        let Measurement {
            mut outcome, mut summary, failed, unjudged, metrics, may_be_slower, ..
        } = judgement.measured;
        if outcome == Outcome::Pass && may_be_slower {
            outcome = Outcome::Incomplete;
            summary = format!("too noisy to rule out a slowdown: {summary}");
        }
        let baseline = Some(baseline);
        return Ok(Measurement {
            outcome,
            summary,
            failed,
            unjudged,
            metrics,
            baseline,
            seconds,
            ..last
        });
    }
}
