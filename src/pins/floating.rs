//! The inputs of a build that nothing pins: a branch, or a download with no hash.

use std::sync::Arc;

use serde::Serialize;

use super::Pins;
use crate::base::Result;
use crate::base::text::clip;
use crate::files::{Fetch, Format, Survey, is_shortened_id, reason_beside};
use crate::git::Snapshot;

/// How an input floats.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Float {
    Branch,
    /// A name with a number in it. Only its remote can tell whether that is a tag or a branch.
    Name,
    NoHash,
}

/// One such input.
#[derive(Clone, Serialize)]
pub struct Floating {
    pub position: String,
    pub name: String,
    pub kind: Float,
    /// The comment that says why.
    pub reason: Option<String>,
    #[serde(skip)]
    pub fetch: Arc<Fetch>,
}

impl Floating {
    pub fn describe(&self) -> String {
        let Floating { position, name, .. } = self;
        match (self.kind, self.fetch.revision_text()) {
            (Float::NoHash, _) => format!("{position}: the download of {name} has no hash"),
            (_, "") => format!("{position}: {name} is cloned at its default branch"),
            (_, branch) => {
                format!("{position}: {name} is cloned at the branch `{}`", clip(branch, 60))
            }
        }
    }
}

/// It needs no network.
pub fn find(pins: &Pins, snapshot: &Snapshot) -> Result<Vec<Floating>> {
    // Their hashes are where pins.toml says.
    let hashed: Vec<_> = pins
        .pins
        .iter()
        .filter(|pin| pin.rules.downloads.iter().any(|it| it.hash.is_some()))
        .collect();
    let mut found = Vec::new();
    for fetch in Survey::of(snapshot).fetches()? {
        let is_input = fetch.is_command
            && fetch.overridden_by.is_none()
            && Format::of(fetch.statement.path()) != Some(Format::Workflow);
        let Some(kind) = float_of(fetch).filter(|_| is_input) else { continue };
        let is_hashed =
            fetch.repository.iter().any(|url| hashed.iter().any(|pin| pin.is_from(url)));
        if kind == Float::NoHash && is_hashed {
            continue;
        }
        // Most inputs are tags, and a line's number takes long to count.
        let is_sure = kind != Float::Name;
        found.push(Floating {
            position: if is_sure { fetch.statement.position() } else { String::new() },
            name: fetch.title(),
            kind,
            reason: is_sure.then(|| reason_for(fetch)).flatten(),
            fetch: Arc::clone(fetch),
        });
    }
    Ok(found)
}

impl Floating {
    /// For a name that has turned out to be a branch.
    pub fn as_branch(&self) -> Floating {
        let position = self.fetch.statement.position();
        Floating { position, kind: Float::Branch, reason: reason_for(&self.fetch), ..self.clone() }
    }
}

/// The reason stands beside the command, or beside the variable that has the branch or the address.
pub fn reason_for(fetch: &Fetch) -> Option<String> {
    let values = fetch.revision.iter().chain(fetch.addresses.first()).flat_map(|it| it.spots());
    let reason = [&fetch.statement].into_iter().chain(values).find_map(reason_beside)?;
    Some(clip(&reason, 200))
}

fn float_of(fetch: &Fetch) -> Option<Float> {
    if !fetch.addresses.is_empty() {
        return (fetch.hash.is_none() && !fetch.is_checked).then_some(Float::NoHash);
    }
    let revision = fetch.revision_text();
    if fetch.repository.is_none() || fetch.fault.is_some() || is_shortened_id(revision) {
        return None;
    }
    match fetch.namespaces.first().map(|namespace| namespace.text.ends_with("tags/")) {
        Some(true) => None,
        // Such as the head of a pull request.
        None if revision.starts_with("refs/") => Some(Float::Branch),
        None if revision.contains(|c: char| c.is_ascii_digit()) => Some(Float::Name),
        _ => Some(Float::Branch),
    }
}
