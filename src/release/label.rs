//! Which release a folder holds, as the first keys of its `changes.json` say.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::checksums;
use crate::git::Id;

pub const FILE_NAME: &str = "changes.json";

/// A release's tag and commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub tag: String,
    pub commit: Id,
}

impl Label {
    /// `None` if the folder has no such file of ours.
    pub fn in_folder(folder: &Path) -> Option<Label> {
        serde_json::from_slice(&checksums::read_small(&folder.join(FILE_NAME)).ok()??).ok()
    }
}
