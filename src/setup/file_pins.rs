//! The tables for the dependencies that a repository's files name.

use indexmap::IndexMap;

use super::new_policy::NewPolicy;
use crate::base::Result;
use crate::base::text::count;
use crate::config::FILE_NAME;
use crate::config::edit::{key, quoted};
use crate::git::Snapshot;
use crate::pins::undeclared::{self, Undeclared};
use crate::pins::{Pins, Project};

/// Where there is no policy, gives `project` the pins in files that `init` would list. It returns
/// those that can't be managed.
pub fn assume_file_pins(project: &mut Project) -> Result<Vec<Undeclared>> {
    let index = project.repo.index()?;
    if project.config_path().exists() || index.entry(FILE_NAME)?.is_some() {
        return Ok(Vec::new());
    }
    let mut draft = NewPolicy::default();
    draft.names.extend(index.gitlink_paths().map(String::from));
    let unmanageable = add(&mut draft, &project.pins(&index)?, &index)?;
    project.found_tables = draft.tables.join("\n");
    Ok(unmanageable)
}

/// Adds a table for each that `pins` lacks, and returns those that can't be managed.
pub fn add(draft: &mut NewPolicy, pins: &Pins, index: &Snapshot) -> Result<Vec<Undeclared>> {
    let found = undeclared::find(pins, &undeclared::checked_out(index))?;
    let mut names: IndexMap<usize, String> = IndexMap::new();
    let mut groups: IndexMap<usize, Vec<String>> = IndexMap::new();
    for (index, pin) in found.iter().enumerate().filter(|(_, pin)| pin.error.is_none()) {
        let name = draft.free_name(&pin.name, qualifier_of(&pin.path));
        draft.tables.push(format!("[pins.{}]\n{}{}", key(&name), pin.keys, draft.file_keys));
        if let Some((first, other)) = pin.moves_with.and_then(|at| names.get_key_value(&at)) {
            groups.entry(*first).or_insert_with(|| vec![quoted(other)]).push(quoted(&name));
        }
        names.insert(index, name);
    }
    for (first, members) in groups {
        let name = draft.free_name(&format!("{}-group", names[&first]), None);
        draft.tables.push(format!(
            "# These share a variable, so they can only move together.\n[groups.{}]\npins = [{}]\n",
            key(&name),
            members.join(", ")
        ));
    }
    if !names.is_empty() {
        let number = count(names.len(), "pin");
        let names = Vec::from_iter(names.into_values()).join(", ");
        draft.notes.push(format!("Found {number} in files: {names}."));
    }
    Ok(found.into_iter().filter(|pin| pin.error.is_some()).collect())
}

/// What tells two pins of one name apart: the file's own name, or its folder's if that is a usual one.
fn qualifier_of(path: &str) -> Option<&str> {
    let mut parts = path.rsplit('/');
    let name = parts.next()?;
    let stem = name.split('.').next()?;
    let usual = ["CMakeLists", "Makefile", "Dockerfile", "install", "build"];
    if usual.contains(&stem) { parts.next() } else { Some(stem) }
}
