//! Where a pin is written down, and what is written there. Only this tells a gitlink from a file.

use crate::base::{Error, Result};
use crate::config::{PinConfig, Place};
use crate::files::{Document, Replacement, Written, is_plain_name, not_an_id, replaced};
use crate::git::{Content, Edit, Id, RefName, RepoPath, Snapshot};

/// Where a pin is stored. It tells pins apart even when they are renamed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Gitlink(RepoPath),
    File(RepoPath, Place),
}

/// What a pin says, before the remote is asked.
#[derive(Clone, Debug, PartialEq)]
pub enum Revision {
    Commit(Id),
    /// A tag, its version, a branch or a shortened id.
    Name(RefName),
}

impl Revision {
    pub fn of(written: &Written) -> Result<Revision> {
        let value = &written.value;
        let is_name = is_plain_name(value) && Id::parse(&value.to_ascii_lowercase()).is_none();
        let name = value.parse().ok().filter(|_| is_name).map(Revision::Name);
        (written.commit().map(Revision::Commit).or(name))
            .ok_or_else(|| not_an_id(&written.position(), value))
    }
}

impl Location {
    pub fn of(name: &str, rules: &PinConfig) -> Result<Location> {
        if rules.each.is_some() {
            return Err(Error::invalid(format!("`{name}` has `each`, and so is not one pin")));
        }
        match (&rules.file, &rules.path) {
            (Some(file), _) => Ok(Location::File(file.path.clone(), file.place())),
            (None, Some(path)) => Ok(Location::Gitlink(path.clone())),
            (None, None) => name.parse().map(Location::Gitlink).map_err(Error::invalid),
        }
    }

    pub fn absent(&self, name: &str) -> Error {
        if let Some(Place::Entry(_)) = self.place() {
            return Error::invalid(format!("{} has no entry for `{name}`", self.path()))
                .hint("add and commit it");
        }
        Error::invalid(format!("git has nothing at {}, where `{name}` is pinned", self.path()))
            .hint("add and commit it, or fix the path in pins.toml")
    }

    pub fn path(&self) -> &RepoPath {
        match self {
            Location::Gitlink(path) | Location::File(path, _) => path,
        }
    }

    /// `None` for a gitlink.
    pub fn place(&self) -> Option<&Place> {
        if let Location::File(_, place) = self { Some(place) } else { None }
    }

    pub fn is_gitlink(&self) -> bool {
        self.place().is_none()
    }

    /// `None` for a gitlink, and when the snapshot doesn't have the file.
    pub fn written_in(&self, snapshot: &Snapshot) -> Result<Option<Written>> {
        self.place().map_or(Ok(None), |place| Written::read(snapshot, self.path(), place))
    }

    /// What moves a gitlink. A file's value is moved with the pin's other mentions.
    pub fn link_to(&self, commit: Id) -> Option<Edit> {
        let content = Content::Gitlink(commit);
        self.is_gitlink().then(|| Edit { path: self.path().clone(), content })
    }

    /// Puts `revision` there as it is, with no care for comments, hashes and other mentions.
    pub fn edits_to(&self, snapshot: &Snapshot, revision: &Revision) -> Option<Vec<Edit>> {
        let value = match revision {
            Revision::Commit(commit) if self.is_gitlink() => {
                return Some(vec![self.link_to(*commit)?]);
            }
            Revision::Commit(commit) => commit.to_string(),
            Revision::Name(name) => name.to_string(),
        };
        let values = self.written_in(snapshot).ok()??.values;
        let replacements: Option<Vec<_>> = values.iter().map(|it| it.put(&value)).collect();
        edits_of(&replacements?.concat()).ok()
    }

    /// `None` when the snapshot doesn't have this pin.
    pub fn revision_in(&self, snapshot: &Snapshot) -> Result<Option<Revision>> {
        if self.is_gitlink() {
            return Ok(snapshot.gitlink(self.path())?.map(Revision::Commit));
        }
        self.written_in(snapshot)?.as_ref().map(Revision::of).transpose()
    }
}

pub(super) fn edits_of(replacements: &[Replacement]) -> Result<Vec<Edit>> {
    let edit = |document: &std::sync::Arc<Document>| {
        let path = document.path.parse().map_err(Error::invalid)?;
        Ok(Edit { path, content: Content::Text(document.text.clone()) })
    };
    replaced(replacements)?.iter().map(edit).collect()
}
