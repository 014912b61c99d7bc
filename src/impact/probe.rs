//! One way in which this repository relies on a pin.

use super::finding::Finding;
use super::ours::OurFiles;
use super::tree::Tree;
use crate::base::Result;
use crate::pins::{Pin, Pins};

/// What a probe is made from.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub pins: &'a Pins,
    pub pin: &'a Pin,
    pub ours: &'a OurFiles<'a>,
    /// Our files before the change that makes the move, if there is such a change.
    pub earlier: Option<&'a OurFiles<'a>>,
    pub old: &'a Tree,
    pub new: &'a Tree,
}

impl Subject<'_> {
    /// Whether the policy lets this file of ours count as a user of the pin.
    pub fn is_user(&self, path: &str) -> bool {
        let users = &self.pin.rules.impact.users;
        users.is_empty() || users.matches(path)
    }
}

/// It knows what we use of the old tree, and can be asked about any later one. The commit that
/// caused a finding is found by asking it about those between the two ends.
pub(super) trait Probe {
    fn findings(&self, tree: &Tree) -> Result<Vec<Finding>>;
}
