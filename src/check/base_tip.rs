//! What the base did after the change branched off.
//!
//! The merge base says what a change touches. But its author picks it, and an old one has fewer
//! rules and older pins, so a change that moves a pin answers to the base as it is now.

use super::Change;
use super::change::{Places, with_new_submodules};
use crate::base::Result;
use crate::config::FILE_NAME;
use crate::git::Snapshot;
use crate::pins::{Pins, Place};

pub(super) struct BaseTip {
    pub snapshot: Snapshot,
    pub pins: Pins,
}

impl Change<'_> {
    pub(super) fn answer_to(&mut self, tip: &BaseTip, keeps_own_policy: bool) -> Result<()> {
        if !keeps_own_policy {
            self.policy = with_new_submodules(&tip.pins, &self.policy);
            self.has_newer_policy = tip.snapshot.entry(FILE_NAME)? != self.base.entry(FILE_NAME)?;
        }
        let at_tip = Places::of(&tip.pins);
        for pin in &self.policy.pins {
            let now = at_tip.get(&pin.place).and_then(|theirs| {
                Some((theirs.source.clone(), theirs.place.commit_in(&tip.snapshot).ok()??))
            });
            let is_this = |place: &Place| place.identity() == pin.place.identity();
            match (self.moved.iter_mut().find(|moved| is_this(&moved.pin.place)), now) {
                (Some(moved), Some(now)) => (moved.pin, moved.from) = (pin.clone(), Some(now)),
                (None, Some((_, commit))) => {
                    // A file that only the base has yet is nothing for this change to agree with.
                    if let Ok(edit) = pin.edit(&self.landed, commit) {
                        self.landed.apply(&edit)?;
                    }
                }
                (_, None) => {}
            }
        }
        Ok(())
    }
}
