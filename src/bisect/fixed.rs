//! Known-bad commits that the bump has together with their fixes, and so that can't be its fault.

use std::sync::Arc;

use super::bounds::{Bounds, PinCommits};
use crate::base::Result;
use crate::bump::Planner;
use crate::git::Cache;
use crate::pins::Pin;

/// One entry of `known_bad` with its `fixed_by`.
pub struct FixedFault {
    /// With no other entry, so that questions to it are about this one.
    pin: Pin,
}

impl FixedFault {
    /// Those that the bad end doesn't suffer from.
    pub fn all_between(planner: &Planner<'_>, ends: &Bounds) -> Result<Vec<FixedFault>> {
        let mut faults = Vec::new();
        for name in ends.good.keys() {
            let listing = planner.pins.pin(name)?;
            for entry in listing.rules.known_bad.iter().filter(|it| it.fixed_by.is_some()) {
                let mut pin = listing.clone();
                Arc::make_mut(&mut pin.rules).known_bad = vec![entry.clone()];
                let fault = FixedFault { pin };
                if !fault.is_brought(&planner.cache, &ends.good, &ends.bad)? {
                    faults.push(fault);
                }
            }
        }
        Ok(faults)
    }

    /// Whether `to` has the change without its fix, and `from` doesn't.
    pub fn is_brought(&self, cache: &Cache, from: &PinCommits, to: &PinCommits) -> Result<bool> {
        let name = &self.pin.name;
        Ok(self.pin.fetch_known_bad_in(cache, from[name], to[name])?.is_some())
    }
}
