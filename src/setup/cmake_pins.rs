//! The `[pins]` tables for the dependencies that CMake files declare.

use super::new_policy::NewPolicy;
use crate::base::text::count;
use crate::config::Config;
use crate::config::edit::{key, quoted};
use crate::git::Snapshot;
use crate::pins::undeclared::{self, Undeclared};

/// Adds a table for each that `config` doesn't list, and returns those that can't be managed.
pub fn add(draft: &mut NewPolicy, config: &Config, index: &Snapshot) -> Vec<Undeclared> {
    let (usable, unusable): (Vec<_>, Vec<_>) =
        undeclared::find(config, index).into_iter().partition(|it| it.error.is_none());
    let mut names = Vec::new();
    for Undeclared { name: declared, path, .. } in &usable {
        let folder = path.trim_end_matches("CMakeLists.txt").trim_end_matches(".cmake");
        let name = draft.free_name(declared, folder.trim_end_matches('/').rsplit('/').next());
        draft.tables.push(format!(
            "[pins.{}]\nfile = {{ path = {}, cmake = {} }}\n{}",
            key(&name),
            quoted(path),
            quoted(declared),
            draft.cmake_keys
        ));
        names.push(name);
    }
    if !names.is_empty() {
        let found = count(names.len(), "pin");
        draft.notes.push(format!("Found {found} in CMake files: {}.", names.join(", ")));
    }
    unusable
}
