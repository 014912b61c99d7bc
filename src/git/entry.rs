//! The entries of trees and indexes.

use serde::{Deserialize, Serialize};

use super::Id;
use crate::base::Result;

/// What kind of thing a path is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    File,
    Executable,
    Symlink,
    Gitlink,
    Folder,
}

impl Mode {
    pub(super) fn from_bits(bits: u32) -> Mode {
        match bits & 0o170_000 {
            0o160_000 => Mode::Gitlink,
            0o120_000 => Mode::Symlink,
            0o040_000 => Mode::Folder,
            _ if bits & 0o100 != 0 => Mode::Executable,
            _ => Mode::File,
        }
    }

    pub fn octal(self) -> &'static str {
        match self {
            Mode::File => "100644",
            Mode::Executable => "100755",
            Mode::Symlink => "120000",
            Mode::Gitlink => "160000",
            Mode::Folder => "040000",
        }
    }

    pub fn is_file(self) -> bool {
        matches!(self, Mode::File | Mode::Executable)
    }
}

/// What a tree or an index has at one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub mode: Mode,
    pub id: Id,
}

impl Entry {
    /// `None` for the zero mode by which a raw diff says "absent".
    pub(super) fn parse(mode: &str, id: &str) -> Result<Option<Entry>> {
        match u32::from_str_radix(mode, 8) {
            Ok(0) | Err(_) => Ok(None),
            Ok(bits) => Ok(Some(Entry { mode: Mode::from_bits(bits), id: Id::from_git(id)? })),
        }
    }

    pub fn gitlink(self) -> Option<Id> {
        (self.mode == Mode::Gitlink).then_some(self.id)
    }
}

/// One path that differs between two trees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeChange {
    pub path: String,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl TreeChange {
    pub fn blobs(&self) -> impl Iterator<Item = Id> {
        let sides = self.old.into_iter().chain(self.new);
        sides.filter(|entry| entry.mode != Mode::Gitlink).map(|entry| entry.id)
    }
}
