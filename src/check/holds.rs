//! *holds*: a held pin is where its hold says, no member of its pair runs ahead of it, and no move
//! brings in a known-bad change.

use super::locations::Locations;
use super::{Change, Finding, FindingBuilder, Landing, held_partner};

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
            Ok(())
        });
    }
    add_moves(&mut finding, &change.landing());
    finding.finish("no hold or known-bad commit applies")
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
