//! An object id.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result};

/// The SHA-1 of a git object.
#[derive(Clone, Copy, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Id(pub(super) git2::Oid);

/// Spares a call into libgit2, which a walk would make several times for each commit.
impl PartialEq for Id {
    fn eq(&self, other: &Id) -> bool {
        self.0.as_bytes() == other.0.as_bytes()
    }
}

/// An id is already a hash, so a part of it spreads as well as the whole, and is quicker to hash.
impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&self.0.as_bytes()[..7]);
    }
}

impl Id {
    /// As in git, it stands for no object.
    pub const ZERO: Id = Id(git2::Oid::ZERO_SHA1);

    /// Only the full, lower-case form: it is the one that compares equal as text everywhere.
    pub fn parse(text: &str) -> Option<Id> {
        let full = text.len() == 40 && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
        full.then(|| text.parse().ok().map(Id)).flatten()
    }

    pub(super) fn from_git(output: &str) -> Result<Id> {
        Id::parse(output.trim()).ok_or_else(|| {
            Error::invalid(format!("git gave `{}` where a SHA-1 id belongs", output.trim()))
                .hint("SHA-256 repositories are not supported")
        })
    }

    pub fn of_blob(content: &[u8]) -> Result<Id> {
        let hashed = git2::Oid::hash_object(git2::ObjectType::Blob, content);
        hashed.map(Id).map_err(|cause| Error::system(format!("cannot hash a file: {cause}")))
    }

    pub fn short(self) -> String {
        format!("{:.12}", self.to_string())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.short())
    }
}

impl From<Id> for String {
    fn from(id: Id) -> String {
        id.to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Id, String> {
        Id::parse(&text)
            .ok_or(format!("expected a commit id of 40 lower-case hex digits, not `{text}`"))
    }
}
