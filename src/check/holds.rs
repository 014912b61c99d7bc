//! *holds*: a held pin is where its hold says, and no move brings in a known-bad commit.

use super::places::Places;
use super::{Change, Finding, FindingBuilder};

pub fn judge(change: &Change<'_>) -> Finding {
    let mut tally = FindingBuilder::new("holds", "restriction");
    let sides =
        [Some(&change.base_pins), change.head_pins.as_ref().ok()].map(|it| it.map(Places::of));
    for pin in &change.policy.pins {
        // A hold that the change itself adds counts too: it can only be stricter.
        let [inherited, own] =
            sides.each_ref().map(|side| side.as_ref()?.get(&pin.place)?.hold.as_ref());
        let added = own.filter(|_| own != inherited);
        let Some(hold) = pin.hold.as_ref().or(added) else { continue };
        tally.attempt_for(pin, |tally| {
            let Some(commit) = pin.place.commit_in(&change.landed)? else { return Ok(()) };
            let held = format!("{} is held at {}", pin.name, hold.commit.short());
            let mend = format!("pin it there, or lift the hold: onebit-pins unhold {}", pin.name);
            tally.compared(1);
            match (commit == hold.commit, change.moves(&pin.name)) {
                (true, _) => tally.note(format!("{held}: {}", hold.why)),
                (false, true) => tally
                    .fail(format!("{held}, but moves to {}: {}", commit.short(), hold.why), mend),
                (false, false) => tally.fail(
                    format!("{held}, but pinned at {}: the hold is stale", commit.short()),
                    mend,
                ),
            }
            Ok(())
        });
    }
    for (moved, to) in change.arrivals() {
        let (pin, from) = (&moved.pin, moved.from.as_ref().map(|&(_, id)| id));
        tally.attempt_for(pin, |tally| {
            if let Some(bad) = pin.fetch_known_bad_in(change.cache, from, to)? {
                let mend = "pin an earlier commit, or name the fix as `fixed_by` in pins.toml";
                tally.fail(format!("{} {} {}", pin.name, to.short(), bad.describe()), mend);
            }
            tally.compared(pin.rules.known_bad.len());
            Ok(())
        });
    }
    tally.finish("no hold or known-bad commit applies")
}
