//! The engine's `[headers]` table, from the headers that its files have.

use indexmap::IndexSet;

use super::{list, text_of};
use crate::base::Result;
use crate::config::edit::quoted;
use crate::config::{Config, FILE_NAME};
use crate::files::headers::{self, HeaderState};
use crate::git::{GITMODULES, Snapshot};

const EXEMPT: [&str; 10] = [
    "third_party/*",
    "LICENSE*",
    "NOTICE*",
    "*.json",
    "*.tsv",
    "*.csv",
    "*.cfg",
    "*.patch",
    "patches/*",
    "Cargo.lock",
];

/// The engine's `.gitmodules` carries its licence header like any other file, so that is where
/// the holder and the year come from.
pub fn table(index: &Snapshot) -> Result<Option<String>> {
    let gitmodules = text_of(index, GITMODULES)?;
    let comments = gitmodules.lines().map_while(|line| line.strip_prefix('#'));
    let lines: Vec<&str> = comments.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    let is_last = |line: &&str| line.ends_with("limitations under the License.");
    let Some(end) = lines.iter().position(is_last) else { return Ok(None) };
    let required = ["Copyright", "SPDX-License-Identifier", "Licensed under"]
        .map(|start| lines.iter().find(|line| line.starts_with(start)));
    let required = required.into_iter().flatten().filter_map(|line| line.split(" (the ").next());
    let start = format!(
        "[headers]\ntext = {}\nmust_hold = {}\nonce = true\n",
        quoted(&(lines[..=end].join("\n") + "\n")),
        list(required)
    );
    let render = |commented: &IndexSet<String>, exempt: &IndexSet<String>| {
        format!("{start}exempt = {}\nstyles = {{ \"#\" = {} }}\n", list(exempt), list(commented))
    };
    let mut commented: IndexSet<String> = ["*.service", "*.cmake.in"].map(String::from).into();
    let mut exempt: IndexSet<String> = EXEMPT.map(String::from).into();
    let Some(rule) = Config::parse(FILE_NAME, &render(&commented, &exempt))?.headers else {
        return Ok(None);
    };

    // A file of an unknown type shows for itself whether its type has a header.
    let mut bare = Vec::new();
    for (path, _) in index.entries().filter(|(path, _)| !rule.exempt.matches_file(path)) {
        if headers::judge(&rule, path, b"") != HeaderState::UnknownType {
            continue;
        }
        // What can't be read as text has no header to check.
        let Ok(text) = text_of(index, path) else { continue };
        if headers::judge(&rule, path, text.as_bytes()) == HeaderState::UnknownType {
            match text.lines().take(3).any(|line| line.strip_prefix("# ") == Some(lines[0])) {
                true => drop(commented.insert(type_of(path))),
                false => bare.push(path),
            }
        }
    }
    for path in bare {
        let is_mixed = commented.contains(&type_of(path));
        exempt.insert(if is_mixed { globset::escape(path) } else { type_of(path) });
    }
    Ok(Some(render(&commented, &exempt)))
}

/// A glob for the files with the same extension, or the same name if there is none.
fn type_of(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or(path);
    match name.rsplit_once('.') {
        Some((stem, extension)) if !stem.is_empty() => format!("*.{}", globset::escape(extension)),
        _ => globset::escape(name),
    }
}
