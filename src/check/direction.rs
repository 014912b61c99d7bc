//! *direction*: no move loses commits.

use super::change::Unreadable;
use super::locations::Locations;
use super::{Change, Finding, FindingBuilder};
use crate::base::parallel;
use crate::pins::Move;

const LISTED: usize = 20;

pub fn judge(change: &Change<'_>, allow_rollback: bool) -> (Finding, Vec<Move>) {
    let classified = parallel::map(&change.moved, |moved| {
        let ((source, from), to) = (moved.from.as_ref()?, moved.to?);
        // The tip brings the history at once. Ignore its error: the fetch by id reports it.
        let _ = moved.pin.source.fetch_tip(change.cache);
        let step = Move::fetch_between(
            change.cache,
            &moved.pin.name,
            (source, *from),
            (&moved.pin.source, to),
        );
        Some(step.and_then(|step| {
            let step = step.with_tags(change.cache, &moved.pin, &change.base, Some(&change.head));
            let step = step.with_files(change.cache, &moved.pin);
            step.with_listed(change.cache, &moved.pin, &change.head)
                .with_taken(change.cache, &moved.pin)
        }))
    });
    let mut finding = FindingBuilder::new("direction", "pin");
    let mut moves = Vec::new();
    let at_head = change.head_pins.as_ref().ok().map(Locations::of);
    for (moved, classified) in change.moved.iter().zip(classified) {
        let name = &moved.pin.name;
        let before = moved.from.as_ref().map(|(source, _)| &source.url);
        let declared = at_head.as_ref().and_then(|pins| pins.get(&moved.pin.location));
        if let Some((before, now)) =
            before.zip(declared.map(|pin| &pin.source.url)).filter(|(before, now)| before != now)
        {
            let waiting = match moved.pin.source.url == *now {
                true => "",
                false => {
                    "; until --allow-policy-change allows that, it is looked for at the old URL"
                }
            };
            finding.note(format!("{name} is repointed from {before} to {now}{waiting}"));
        }
        finding.attempt_for(&moved.pin, |finding| {
            match (classified.transpose()?, moved.to) {
                (Some(step), _) => {
                    judge_move(finding, &step, allow_rollback);
                    moves.push(step);
                }
                (None, Some(to)) => finding.note(format!("{name} is added at {}", to.short())),
                (None, None) => finding.note(format!("{name} is removed")),
            }
            finding.compared(1);
            Ok(())
        });
    }
    for unreadable in &change.unreadable {
        match unreadable {
            Unreadable::Failed(error) => finding.error(error.clone()),
            Unreadable::Excused { pin, .. } => finding.excuse(pin),
        }
    }
    let idle = match change.is_empty() {
        true => "nothing differs from the base; --base REV names an earlier one",
        false => "no pin moved",
    };
    (finding.finish(idle), moves)
}

fn judge_move(finding: &mut FindingBuilder, step: &Move, allow_rollback: bool) {
    if step.loss_allowed {
        finding.note(format!(
            "{} (a higher version, which `allow_diverged` permits)",
            step.headline()
        ));
    } else if step.is_forward() {
        finding.note(step.headline());
    } else if allow_rollback {
        finding.waive(format!("{} (allowed as a rollback)", step.headline()));
    } else {
        let fix = format!(
            "onebit-pins bump {}, or if it is meant, --allow-rollback (on a pull request, the label `pin rollback`)",
            step.pin
        );
        finding.fail(step.headline(), fix);
    }
    for nested in &step.nested {
        finding.note(format!("  its submodule {}", nested.describe()));
    }
    for (verb, commits) in [("loses", &step.lost), ("carries", &step.carried)] {
        for commit in commits.iter().take(LISTED) {
            finding.note(format!("  {verb} {} {}", commit.id.short(), commit.subject));
        }
        if commits.len() > LISTED {
            finding.note(format!("  and {} more, which --json lists", commits.len() - LISTED));
        }
    }
}
