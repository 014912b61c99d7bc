//! Keeps the replies of private builds on this machine, for later runs to compare with.
//!
//! A receipt can't have them even as digests: a token is short, so a word list gives it back.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::{Token, Workspace};
use crate::base::{Result, disk};

fn path(workspace: &Workspace, key: &str, cell: &str) -> PathBuf {
    let name = hex::encode(&Sha256::digest(format!("{key} {cell}"))[..16]);
    workspace.receipts.with_file_name("replies").join(name)
}

/// Empty if this machine hasn't run the cell on that content.
pub fn read(workspace: &Workspace, key: &str, cell: &str) -> Vec<Vec<Token>> {
    disk::read_json(&path(workspace, key, cell)).ok().flatten().unwrap_or_default()
}

pub fn save(workspace: &Workspace, key: &str, cell: &str, replies: &[Vec<Token>]) -> Result<()> {
    match replies {
        [] => Ok(()),
        _ => disk::write_json(&path(workspace, key, cell), &replies),
    }
}
