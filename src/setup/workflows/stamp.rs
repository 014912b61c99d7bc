//! Tells a file that is as we wrote it from one that a person has edited.

use sha2::{Digest, Sha256};

use crate::base::text::without_bom;

const STAMP: &str =
    "# `onebit-pins init --workflows --update` refreshes this file until you edit it. ";

/// A checkout may change the line endings, so they don't count.
pub(super) fn digest(text: &str) -> String {
    let lines: Vec<&str> = text.lines().collect();
    hex::encode(&Sha256::digest(lines.join("\n"))[..8])
}

pub(super) fn added_to(text: &str) -> String {
    format!("{text}{STAMP}{}\n", digest(text))
}

pub(super) fn is_unedited(text: &str) -> bool {
    let parts = without_bom(text).trim_end().rsplit_once(STAMP);
    parts.is_some_and(|(above, stated)| digest(above) == stated)
}
