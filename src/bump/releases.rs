//! Passes over a release that lacks a file which the build downloads.

use super::Planner;
use crate::base::{Kind, Result};
use crate::config::{Follow, Pattern, Tags};
use crate::git::Id;
use crate::pins::{Destination, Pin, Purpose, Skipped, Target, Ties};

/// After so many, the file has more likely been renamed than not been uploaded.
const MOST_TRIED: usize = 10;

impl Planner<'_> {
    /// The pin's target, or else the newest release that has all its files.
    pub(super) fn complete_release(&self, pin: &Pin, current: Id) -> Result<Target> {
        let cache = &self.cache;
        let mut target = pin.fetch_target(cache, current)?;
        if target.tag.is_none() || target.commit == current || !self.has_downloads(pin)? {
            return Ok(target);
        }
        let mut skipped = Vec::new();
        let mut first_lack = None;
        let mut older = Pin { source: pin.source.resolved(cache)?, ..pin.clone() };
        for _ in 0..MOST_TRIED {
            let commit = target.commit;
            let Some(tag) = target.tag.clone() else { break };
            if commit == current || pin.is_past(cache, current, commit)? {
                break;
            }
            skipped.append(&mut target.skipped);
            let destination = Destination { pin, commit, name: Some(tag.reveal()) };
            let lack = match self.pins.rewrite(cache, &self.snapshot, &[destination], Purpose::Bump)
            {
                Err(error) if error.kind == Kind::Gone => error,
                // The plan meets any other error again, and reports it.
                _ => return Ok(Target { skipped, ..target }),
            };
            skipped.push(Skipped { commit, why: format!("is {tag}, which lacks a file: {lack}") });
            let lack = first_lack.get_or_insert(lack);
            let followed = match &older.source.follow {
                Some(Follow::Tags(tags)) => Some(tags.clone()),
                // The latest release may be lower than the highest tag.
                _ => Tags::like(tag.reveal())
                    .map(|it| Tags { below: Some(tag.reveal().to_owned()), ..it }),
            };
            let Some(mut followed) = followed else { break };
            followed.exclude.extend(Pattern::try_from(globset::escape(tag.reveal())).ok());
            older.source.follow = Some(Follow::Tags(followed));
            if older.source.fetch_tip(cache)?.is_none() {
                return Err(lack.clone());
            }
            target = older.fetch_target(cache, current)?;
        }
        first_lack.map_or(Ok(target), Err)
    }

    fn has_downloads(&self, pin: &Pin) -> Result<bool> {
        let candidates = Ties::new(self.pins, &self.snapshot).candidates(pin)?;
        Ok(!pin.rules.downloads.is_empty() || candidates.all().any(|it| !it.addresses.is_empty()))
    }
}
