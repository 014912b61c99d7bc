//! A `pins.toml` that `init` and its presets are putting together.

use std::collections::HashSet;

use crate::pins::Pin;

/// The tables so far, and the submodules that are left.
pub(super) struct Draft {
    pub tables: Vec<String>,
    /// The submodules that have no table yet.
    pub unlisted: Vec<Pin>,
    pub names: HashSet<String>,
    pub notes: Vec<String>,
}
