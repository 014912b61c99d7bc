//! The tags that a bump was made for, which upstream may move or delete while it is open.

use serde::{Deserialize, Serialize};

use crate::base::{Result, Visibility};
use crate::bump::Plan;
use crate::git::{Cache, Id};
use crate::pins::Pins;

/// A tag, as it was when its bump was proposed.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct SeenTag {
    pin: String,
    /// `None` for a private pin.
    name: Option<String>,
    commit: Id,
}

/// What has become of a tag.
#[derive(PartialEq)]
pub(super) enum Fate {
    Stays,
    Moved(Id),
    Gone,
}

impl SeenTag {
    /// One for each move of a pin that follows tags, unless it goes to a commit that has none.
    pub fn all_of(cache: &Cache, pins: &Pins, plan: &Plan) -> Result<Vec<SeenTag>> {
        let mut seen = Vec::new();
        for step in &plan.moves {
            let pin = pins.pin(&step.pin)?;
            let followed = pin.source.tags(cache)?.unwrap_or_default();
            if let Some(tag) = followed.into_iter().find(|tag| tag.id == step.to) {
                let name = (pin.visibility(cache) == Visibility::Public).then_some(tag.name);
                seen.push(SeenTag { pin: pin.name.clone(), name, commit: step.to });
            }
        }
        Ok(seen)
    }

    pub fn fetch_fate(&self, cache: &Cache, pins: &Pins) -> Result<Fate> {
        let Ok(pin) = pins.pin(&self.pin) else { return Ok(Fate::Stays) };
        let listed = pin.remote(cache).tags()?;
        let found = listed.iter().find(|tag| match &self.name {
            Some(name) => tag.name == *name,
            None => tag.id == self.commit,
        });
        Ok(match found {
            Some(tag) if tag.id == self.commit => Fate::Stays,
            Some(tag) => Fate::Moved(tag.id),
            None => Fate::Gone,
        })
    }

    /// Whether `newer` is this tag at another commit. Without the names, it may be.
    pub fn may_have_become(&self, newer: &SeenTag) -> bool {
        self.pin == newer.pin && self.name == newer.name && self.commit != newer.commit
    }

    /// `None` if it stays.
    pub fn describe(&self, fate: &Fate) -> Option<String> {
        let pin = &self.pin;
        let was = self.commit.short();
        match (fate, &self.name) {
            (Fate::Stays, _) => None,
            (_, None) => Some(format!("upstream has moved or deleted the tag of {pin} {was}")),
            (Fate::Gone, Some(name)) => {
                Some(format!("upstream has deleted the tag {name} of {pin}"))
            }
            (Fate::Moved(now), Some(name)) => Some(format!(
                "upstream has moved the tag {name} of {pin} from {was} to {}",
                now.short()
            )),
        }
    }
}
