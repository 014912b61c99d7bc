//! Finds the dependencies that a CMake file declares, without running it.

mod declaration;
mod download;
mod syntax;
mod variables;

use super::written::Unreadable;
pub(super) use declaration::Declaration;

/// The commands, in lower case, that declare a dependency.
const DECLARING: [&str; 6] = [
    "fetchcontent_declare",
    "fetchcontent_populate",
    "externalproject_add",
    "cpmaddpackage",
    "cpmfindpackage",
    "cpmdeclarepackage",
];

/// A quick test, for searching many files.
pub(super) fn may_declare(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    DECLARING.iter().any(|command| text.contains(command))
}

pub(super) fn declarations(text: &str) -> Result<Vec<Declaration>, Unreadable> {
    let commands = syntax::commands(text)?;
    let mut variables = variables::Variables::new(text, &commands);
    let mut found = Vec::new();
    for command in commands {
        match DECLARING.contains(&&*command.name) {
            true => found.extend(Declaration::read(text, &command, &variables)),
            false => variables.follow(&command)?,
        }
    }
    Ok(found)
}
