//! One way in which this repository relies on a pin.

use super::finding::Finding;
use super::ours::OurFiles;
use super::tree::Tree;
use crate::base::{Result, Visibility};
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
    /// The name of the folder that the pin is likely to be in.
    pub fn folder(&self) -> &str {
        let Pin { location, name, .. } = self.pin;
        let path: &str = if location.is_gitlink() { location.path() } else { name };
        path.rsplit('/').next().unwrap_or(path)
    }

    /// Whether the policy lets this file of ours count as a user of the pin.
    pub fn is_user(&self, path: &str) -> bool {
        let users = &self.pin.rules.impact.users;
        users.is_empty() || users.matches(path)
    }

    /// Whether a folder of this file of ours is named after another pin, and none after this one.
    /// Forks of one project take the same patches and options, so nothing else tells them apart.
    pub fn is_anothers(&self, path: &str) -> bool {
        let pins =
            self.ours.pin_names.get_or_init(|| self.pins.pins.iter().map(plain_name).collect());
        let folders = || path.rsplit('/').skip(1).map(letters);
        folders().any(|folder| pins.contains(&folder))
            && folders().all(|folder| folder != plain_name(self.pin))
            && !self.pin.rules.impact.users.matches(path)
    }
}

fn plain_name(pin: &Pin) -> String {
    letters(pin.name.rsplit('/').next().unwrap_or_default())
}

/// So that `a-b` and `A.b` are one name.
fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase()).collect()
}

/// It knows what we use of the old tree, and can be asked about any later one. The commit that
/// caused a finding is found by asking it about those between the two ends.
pub(super) trait Probe {
    fn findings(&self, tree: &Tree) -> Result<Vec<Finding>>;

    /// Whether some commit of the move is to blame for each finding.
    fn is_upstreams_doing(&self) -> bool {
        true
    }

    /// Of what it reads besides the moving pin and our own files.
    fn visibility(&self) -> Visibility {
        Visibility::Public
    }
}
