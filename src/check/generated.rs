//! What `check` would hold against the files that a bump's `after` commands have written.

use std::sync::Arc;

use super::{Change, companions, digests, headers, values};
use crate::base::Error;
use crate::config::Owner;
use crate::git::{Cache, Edit, Snapshot};
use crate::pins::Pins;

/// The work of a bump's `after` commands.
pub struct Generated<'a> {
    /// The content that they started from, which has the pins moved.
    pub before: &'a Snapshot,
    pub after: &'a Snapshot,
    pub edits: &'a [&'a Edit],
    /// The pins that the bump moves.
    pub moved: &'a [&'a str],
}

impl Generated<'_> {
    pub fn faults(&self, cache: &Cache, pins: &Pins) -> Vec<Error> {
        let mut policy = pins.clone();
        // A companion that a person or the gate writes can only follow the bump.
        let mut kept = pins.companions();
        kept.retain(|it| it.written_by == Owner::Bump || !self.moved.contains(&&*it.pin));
        Arc::make_mut(&mut policy.config).companions = kept;
        let change = Change::of_contents(cache, policy, self.before, self.after);
        let mut faults = companions::judge(&change, None).errors;
        faults.extend(values::judge(&change, false).into_iter().flat_map(|it| it.errors));
        faults.extend(digests::judge(&change).into_iter().flat_map(|it| it.errors));
        if let Some(config) = &pins.config.headers {
            faults.extend(headers::judge_edits(config, self.edits).errors);
        }
        faults
    }
}
