//! *templates*: a model's `template_sha256` is true, and a person sees each changed chat template.

use super::{Change, Finding, FindingBuilder, RuleOutcome};
use crate::base::{Error, Result, Visibility, parallel};
use crate::pins::templates::{Fate, Standing, Templates};
use crate::pins::{Move, Pin};

/// Gives `moves` their templates. The finding is `None` unless there is something to say.
pub fn judge(change: &Change<'_>, moves: &mut [Move]) -> Option<Finding> {
    let mut pins: Vec<&Pin> = change.moved.iter().map(|moved| &moved.pin).collect();
    pins.extend(change.policy.pins.iter().filter(|pin| has_new_claims(change, pin)));
    let found = parallel::map(&pins, |pin| fetch_templates(change, pin));
    let mut finding = FindingBuilder::new("templates", "chat template");
    for (pin, templates) in pins.into_iter().zip(found) {
        finding.attempt_for(pin, |finding| {
            let templates = templates?;
            report(finding, pin, pin.visibility(change.cache), &templates);
            if let Some(step) = moves.iter_mut().find(|step| step.pin == pin.name) {
                step.templates = templates.changes;
            }
            Ok(())
        });
    }
    Some(finding.finish(""))
        .filter(|it| it.outcome != RuleOutcome::NotApplicable || !it.details.is_empty())
}

/// Whether the pin stays, and the change edits what is said of its files.
fn has_new_claims(change: &Change<'_>, pin: &Pin) -> bool {
    let claims = |snapshot| pin.template_claims(snapshot).unwrap_or_default();
    !change.moves(&pin.name)
        && pin.files.iter().any(|path| change.touches(path))
        && claims(&change.base) != claims(&change.head)
}

fn fetch_templates(change: &Change<'_>, pin: &Pin) -> Result<Templates> {
    let at_base = |(source, commit)| Standing { source, commit, snapshot: &change.base };
    let (old, commit) = match change.moved.iter().find(|moved| moved.pin.name == pin.name) {
        Some(moved) => (moved.from.as_ref().map(|(source, id)| at_base((source, *id))), moved.to),
        None => {
            let commit = pin.fetch_pinned(change.cache, &change.head)?;
            (commit.map(|commit| at_base((&pin.source, commit))), commit)
        }
    };
    let Some(commit) = commit else { return Ok(Templates::default()) };
    let new = Standing { source: &pin.source, commit, snapshot: &change.head };
    pin.fetch_templates(change.cache, old, new)
}

fn report(finding: &mut FindingBuilder, pin: &Pin, visibility: Visibility, templates: &Templates) {
    finding.compared(templates.changes.iter().filter(|it| it.change != Fate::Unchecked).count());
    for template in templates.changes.iter().filter(|it| it.needs_person()) {
        finding.waive(format!("{}: {}", pin.name, template.describe()));
    }
    // `null` claims nothing, so it is never wrong.
    for correction in templates.corrections.iter().filter(|it| it.spot.text() != "null") {
        let truth = visibility.text(correction.text.clone());
        let fault = format!("this `template_sha256` is not that of the pinned file, {truth}");
        let error = Error::refused(fault).about(correction.spot.position());
        finding.error(error.hint("read the template's change, and then write that value"));
    }
    for spot in &templates.unconfirmed {
        finding.waive(format!("{}: this `template_sha256` is not verified", spot.position()));
    }
}
