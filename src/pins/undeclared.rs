//! Finds the pins in CMake files that the policy doesn't list. It needs no network.

use std::collections::HashSet;

use serde::Serialize;

use super::load::url_in;
use super::{Location, Revision};
use crate::base::{Error, Result};
use crate::config::{Config, Place};
use crate::files::Document;
use crate::git::Snapshot;

/// The package managers' own code, which declares whatever it is handed.
const TOOLS: [&str; 3] = ["cpm.cmake", "fetchcontent.cmake", "externalproject.cmake"];

/// A dependency that a CMake file declares.
#[derive(Clone, Serialize)]
pub struct Undeclared {
    /// Empty for a file that doesn't parse.
    pub name: String,
    pub path: String,
    /// Why it can't be managed.
    pub error: Option<Error>,
}

pub fn find(config: &Config, index: &Snapshot) -> Vec<Undeclared> {
    let listed: HashSet<Location> =
        config.pins.iter().filter_map(|(name, pin)| Location::of(name, pin).ok()).collect();
    let mut found = Vec::new();
    for (path, entry) in index.entries().filter(|(path, _)| is_cmake_file(path)) {
        // A sparse, partial clone would fetch each file that isn't checked out.
        if !entry.mode.is_file() || !index.repo().root().join(path).exists() {
            continue;
        }
        let Ok(location) = path.parse() else { continue };
        let undeclared =
            |name: &str, error| Undeclared { name: name.to_owned(), path: path.to_owned(), error };
        let document = match Document::read(index, path) {
            Ok(Some(document)) => document,
            Err(error) if has_declarations(index, path, entry.id) => {
                found.push(undeclared("", Some(error)));
                continue;
            }
            _ => continue,
        };
        let names = document.declared_names().unwrap_or_else(|error| {
            found.push(undeclared("", Some(error)));
            Vec::new()
        });
        for name in names {
            let place = Place::Cmake(name.to_ascii_lowercase());
            let error = ensure_usable(&document, &place, index).err();
            if !listed.contains(&Location::File(Clone::clone(&location), place)) {
                found.push(undeclared(name, error));
            }
        }
    }
    found
}

/// For a file that can't be read as text, which is worth a word only if it has pins.
fn has_declarations(index: &Snapshot, path: &str, blob: crate::git::Id) -> bool {
    let text =
        String::from_utf8_lossy(&index.repo().blob(blob).unwrap_or_default()).replace('\0', "");
    !Document::new(path, text).declared_names().is_ok_and(|names| names.is_empty())
}

fn ensure_usable(document: &Document, place: &Place, index: &Snapshot) -> Result<()> {
    let written = document.require(place)?;
    Revision::of(document, &written)?;
    url_in(document, &written, index.repo()).map(drop)
}

pub fn is_cmake_file(path: &str) -> bool {
    let name = file_name(path);
    (name == "CMakeLists.txt" || name.ends_with(".cmake")) && !is_package_manager(path)
}

pub fn is_package_manager(path: &str) -> bool {
    let name = file_name(path);
    TOOLS.iter().any(|tool| name.eq_ignore_ascii_case(tool)) || name.starts_with("CPM_")
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path).trim_end_matches(".in")
}
