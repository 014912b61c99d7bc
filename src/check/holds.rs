//! *holds*: a held pin is where its hold says, no member of its pair runs ahead of it, and no move
//! brings in a known-bad change.

use std::collections::HashSet;

use super::locations::Locations;
use super::{Change, Finding, FindingBuilder, Landing, held_partner};
use crate::base::Result;
use crate::base::text::clip;
use crate::config::CommitNote;
use crate::files::Fetch;
use crate::pins::{Pin, Ties};

pub fn judge(change: &Change<'_>) -> Finding {
    let mut finding = FindingBuilder::new("holds", "restriction");
    let sides =
        [Some(&change.base_pins), change.head_pins.as_ref().ok()].map(|it| it.map(Locations::of));
    for pin in &change.policy.pins {
        // A hold that the change itself adds counts too: it can only be stricter.
        let [inherited, own] =
            sides.each_ref().map(|side| side.as_ref()?.get(&pin.location)?.hold.as_ref());
        let added = own.filter(|_| own != inherited);
        let Some(hold) = pin.hold.as_ref().or(added) else { continue };
        finding.attempt_for(pin, |finding| {
            let Some(commit) = pin.fetch_pinned(change.cache, &change.landed)? else {
                return Ok(());
            };
            let held = format!("{} is held at {}", pin.name, hold.commit.short());
            let fix = format!("pin it there, or lift the hold: onebit-pins unhold {}", pin.name);
            finding.compared(1);
            match (commit == hold.commit, change.moves(&pin.name)) {
                (true, _) => finding.note(format!("{held}: {}", hold.why)),
                (false, true) => finding
                    .fail(format!("{held}, but moves to {}: {}", commit.short(), hold.why), fix),
                (false, false) => finding.fail(
                    format!("{held}, but pinned at {}: the hold is stale", commit.short()),
                    fix,
                ),
            }
            if commit == hold.commit && change.edits_build_files() {
                judge_new_fetches(finding, change, pin, hold)?;
            }
            Ok(())
        });
    }
    add_moves(&mut finding, &change.landing());
    finding.finish("no hold or known-bad commit applies")
}

/// A hold is about a repository, so a second declaration or a clone of it is no way round.
fn judge_new_fetches(
    finding: &mut FindingBuilder,
    change: &Change<'_>,
    pin: &Pin,
    hold: &CommitNote,
) -> Result<()> {
    let head_pins = change.head_pins.as_ref().unwrap_or(&change.policy);
    let mut fetches = Ties::new(head_pins, &change.head).candidates(pin)?.related;
    let is_in_force = |it: &Fetch| it.overridden_by.is_none() && it.fault.is_none();
    fetches.retain(|it| is_in_force(it) && it.repository.iter().any(|url| pin.is_from(url)));
    if fetches.is_empty() {
        return Ok(());
    }
    let before = Ties::new(&change.base_pins, &change.base);
    let known: HashSet<String> = before.survey().fetches()?.map(|it| it.signature()).collect();
    for fetch in fetches.iter().filter(|it| !known.contains(&it.signature())) {
        let revision = fetch.revision_text();
        if pin.facts_at(change.cache, hold.commit, None)?.is_named(revision) {
            continue;
        }
        let position = fetch.statement.position();
        let name = &pin.name;
        let held = hold.commit.short();
        let other = match revision {
            "" => "its default branch".to_owned(),
            revision => format!("`{}`", clip(revision, 60)),
        };
        finding.fail(
            format!("{position}: {name} is held at {held}, but this fetches {other}: {}", hold.why),
            format!("fetch the held commit, or lift the hold: onebit-pins unhold {name}"),
        );
    }
    Ok(())
}

/// The part of the rule that is about the pins that move.
pub(super) fn judge_moves(landing: &Landing<'_>) -> Finding {
    let mut finding = FindingBuilder::new("holds", "restriction");
    add_moves(&mut finding, landing);
    finding.finish("")
}

fn add_moves(finding: &mut FindingBuilder, landing: &Landing<'_>) {
    for (moved, to) in landing.arrivals() {
        let pin = &moved.pin;
        let from = moved.from.as_ref().map(|&(_, id)| id);
        finding.attempt_for(pin, |finding| {
            if let Some(bad) = pin.fetch_known_bad_in(landing.cache, from, to)? {
                let fix = "pin an earlier commit, or name the fix as `fixed_by` in pins.toml";
                finding.fail(format!("{} {} {}", pin.name, to.short(), bad.describe()), fix);
            }
            finding.compared(pin.rules.known_bad.len());
            from.map_or(Ok(()), |from| held_partner::judge(finding, landing, pin, from, to))
        });
    }
}
