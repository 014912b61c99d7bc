//! *impact*: nothing that our files use, once the change has landed, is broken by the pins that it moves.

use super::{Change, Finding, FindingBuilder, RuleOutcome};
use crate::base::Result;
use crate::base::text::count;
use crate::gate::{Coverage, Verdict};
use crate::git::Snapshot;
use crate::impact::{Impact, Impacts, Level, OurFiles, Question, Retreat, Stage};
use crate::pins::Move;

const LISTED: usize = 10;

/// The finding is `None` unless there is something to say.
pub fn judge(
    change: &Change<'_>,
    moves: &[Move],
    coverage: Option<&Coverage>,
) -> (Option<Finding>, Impacts) {
    let mut finding = FindingBuilder::new("impact", "pin");
    let mut impacts = Impacts::default();
    let merge = merge_of(change, moves).unwrap_or_else(|error| {
        finding.error(error);
        None
    });
    let before = merge.as_ref().map_or(&change.base, |merge| &merge.tip);
    let ours = OurFiles::of(merge.as_ref().map_or(&change.head, |merge| &merge.merged));
    let earlier = OurFiles::of(before);
    let gate = change.policy.config.gate.as_ref();
    let has_passed = coverage.is_some_and(|it| it.covered && it.verdict == Verdict::Pass);
    for step in moves {
        let Some(moved) = change.moved.iter().find(|moved| moved.pin.name == step.pin) else {
            continue;
        };
        let pin = &moved.pin;
        let question = Question {
            cache: change.cache,
            pins: &change.policy,
            pin,
            left: moved.from.as_ref().map(|(source, _)| source),
            step,
            ours: &ours,
            earlier: Some(&earlier),
            is_built: has_passed
                && gate.is_some_and(|it| !it.builds.is_empty() && pin.is_gated_by(it)),
            with_pins: None,
        };
        finding.attempt_for(pin, |_| {
            impacts.0.push(Impact::of(&question)?);
            Ok(())
        });
    }
    let retreat =
        Retreat { cache: change.cache, pins: &change.policy, before, stage: Stage::AfterBump };
    retreat.add_commands(&mut impacts);
    for impact in &impacts.0 {
        report(&mut finding, impact);
    }
    let finding = Some(finding.finish(""))
        .filter(|it| it.outcome != RuleOutcome::NotApplicable || !it.details.is_empty());
    (finding, impacts)
}

/// The base's tip, and the change merged with it.
struct Merge {
    tip: Snapshot,
    merged: Snapshot,
}

/// `None` unless the base has moved on. A change that conflicts with it can't land as it is.
fn merge_of(change: &Change<'_>, moves: &[Move]) -> Result<Option<Merge>> {
    let Some(tip) = change.overtaken_by.filter(|_| !moves.is_empty()) else { return Ok(None) };
    let repo = change.head.repo();
    let Some(merged) = repo.merged(&change.head, &change.heads, tip)? else { return Ok(None) };
    Ok(Some(Merge { tip: repo.at(tip)?, merged }))
}

fn report(finding: &mut FindingBuilder, impact: &Impact) {
    let pin = &impact.pin;
    let back = impact.command.as_ref().map(|command| format!("; or take less, with `{command}`"));
    let fix = format!(
        "change those lines on this branch{}; a name that doesn't matter goes under `impact.ignore` in pins.toml",
        back.unwrap_or_default()
    );
    if impact.breaks + impact.looks > 0 {
        finding.compared(1);
    }
    let mut breaks = impact.breaks;
    let mut looks = impact.looks;
    for found in impact.foremost(LISTED) {
        let line = format!("{pin}: {}", found.describe_with_commit());
        if found.level == Level::Breaks {
            breaks -= 1;
            finding.fail(line, &fix);
        } else {
            looks -= 1;
            finding.waive(format!("{line}; look at it"));
        }
    }
    // A private pin has only these counts.
    let more = if impact.findings.is_empty() { "thing" } else { "more thing" };
    if breaks > 0 {
        finding.fail(format!("{pin} breaks {} that we use", count(breaks, more)), &fix);
    }
    if looks > 0 {
        finding.waive(format!("{pin} has {} to look at", count(looks, more)));
    }
}
