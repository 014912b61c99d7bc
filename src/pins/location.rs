//! Where a pin is written down, and what is written there.

use std::sync::Arc;

use crate::base::{Error, Result};
use crate::config::{PinConfig, Place};
use crate::files::{Document, Written, is_plain_name, not_an_id};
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
    /// A tag, a branch or a shortened id.
    Name(RefName),
}

impl Revision {
    pub fn of(document: &Document, written: &Written) -> Result<Revision> {
        let value = &written.value;
        let is_name = is_plain_name(value) && Id::parse(&value.to_ascii_lowercase()).is_none();
        let name = value.parse().ok().filter(|_| is_name).map(Revision::Name);
        (written.commit().map(Revision::Commit).or(name))
            .ok_or_else(|| not_an_id(&document.position(written.offset), value))
    }
}

impl Location {
    pub fn of(name: &str, rules: &PinConfig) -> Result<Location> {
        match (&rules.file, &rules.path) {
            (Some(file), _) => Ok(Location::File(file.path.clone(), file.place())),
            (None, Some(path)) => Ok(Location::Gitlink(path.clone())),
            (None, None) => name.parse().map(Location::Gitlink).map_err(Error::invalid),
        }
    }

    pub fn absent(&self, name: &str) -> Error {
        Error::invalid(format!("git has nothing at {}, where `{name}` is pinned", self.path()))
            .hint("add and commit it, or fix the path in pins.toml")
    }

    pub fn path(&self) -> &RepoPath {
        match self {
            Location::Gitlink(path) | Location::File(path, _) => path,
        }
    }

    pub fn place(&self) -> Option<&Place> {
        if let Location::File(_, place) = self { Some(place) } else { None }
    }

    /// `None` for a gitlink, and when the snapshot doesn't have the file.
    pub fn written_in(&self, snapshot: &Snapshot) -> Result<Option<(Arc<Document>, Written)>> {
        let Location::File(path, place) = self else { return Ok(None) };
        let find = |document: Arc<Document>| document.require(place).map(|it| (document, it));
        Document::read(snapshot, path)?.map(find).transpose()
    }

    /// Puts `revision` there as it is, with no care for comments and hashes.
    pub fn edit_to(&self, snapshot: &Snapshot, revision: &Revision) -> Option<Edit> {
        let in_file = |value: &str| {
            let document = Document::read(snapshot, self.path()).ok()??;
            Some(Content::Text(document.with_value(self.place()?, value, Vec::new()).ok()?.text))
        };
        let content = match (self, revision) {
            (Location::Gitlink(_), Revision::Commit(commit)) => Content::Gitlink(*commit),
            (_, Revision::Commit(commit)) => in_file(&commit.to_string())?,
            (_, Revision::Name(name)) => in_file(name)?,
        };
        Some(Edit { path: self.path().clone(), content })
    }

    /// `None` when the snapshot doesn't have this pin.
    pub fn revision_in(&self, snapshot: &Snapshot) -> Result<Option<Revision>> {
        match self {
            Location::Gitlink(path) => Ok(snapshot.gitlink(path)?.map(Revision::Commit)),
            Location::File(..) => self
                .written_in(snapshot)?
                .map(|(it, written)| Revision::of(&it, &written))
                .transpose(),
        }
    }
}
