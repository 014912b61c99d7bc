//! A `pins.toml` that `init` and its presets are putting together.

use std::collections::{HashMap, HashSet};

use crate::pins::Pin;

/// The tables so far, and the submodules that are left.
#[derive(Default)]
pub(super) struct Draft {
    pub tables: Vec<String>,
    /// The submodules that have no table yet.
    pub unlisted: Vec<Pin>,
    /// Lines for the tables of unlisted submodules, by path.
    pub more_keys: HashMap<String, String>,
    pub names: HashSet<String>,
    pub notes: Vec<String>,
}
