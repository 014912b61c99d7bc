//! *impact*: nothing that the change's own files use is broken by the pins that it moves.

use super::{Change, Finding, FindingBuilder, RuleOutcome};
use crate::base::text::count;
use crate::gate::{Coverage, Verdict};
use crate::impact::{Impact, Impacts, Level, OurFiles, Question};
use crate::pins::Move;

const LISTED: usize = 20;

/// The finding is `None` unless there is something to say.
pub fn judge(
    change: &Change<'_>,
    moves: &[Move],
    coverage: Option<&Coverage>,
) -> (Option<Finding>, Impacts) {
    let mut finding = FindingBuilder::new("impact", "pin");
    let mut impacts = Impacts::default();
    let ours = OurFiles::of(&change.head);
    let earlier = OurFiles::of(&change.base);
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
                && gate.is_some_and(|it| !it.builds.is_empty() && it.gates(&pin.name)),
        };
        finding.attempt_for(pin, |finding| {
            let impact = Impact::of(&question)?;
            report(finding, &impact);
            impacts.0.push(impact);
            Ok(())
        });
    }
    let finding = Some(finding.finish(""))
        .filter(|it| it.outcome != RuleOutcome::NotApplicable || !it.details.is_empty());
    (finding, impacts)
}

fn report(finding: &mut FindingBuilder, impact: &Impact) {
    let pin = &impact.pin;
    let back = impact
        .last_safe
        .map(|commit| format!("; or take less, with `onebit-pins bump {pin} --to {commit}`"));
    let fix = format!(
        "change those lines on this branch{}; a name that doesn't matter goes under `impact.ignore` in pins.toml",
        back.unwrap_or_default()
    );
    if impact.breaks + impact.looks > 0 {
        finding.compared(1);
    }
    let mut breaks = impact.breaks;
    let mut looks = impact.looks;
    for found in impact.findings.iter().take(LISTED) {
        let line = format!("{pin}: {}", found.describe_with_commit());
        if found.level == Level::Breaks {
            breaks -= 1;
            finding.fail(line, &fix);
        } else {
            looks -= 1;
            finding.waive(line);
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
