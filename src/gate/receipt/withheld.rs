//! Keeps a private build's replies and cases on this machine, for later runs to compare with.
//!
//! A receipt can't have them even as digests: they are short, so a word list gives them back.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{CaseSet, CellResult, Token};
use crate::base::{Result, disk};
use crate::gate::Workspace;

/// What a private cell's receipt lacks.
#[derive(Default, Serialize, Deserialize)]
pub struct Withheld {
    pub replies: Vec<Vec<Token>>,
    pub ran: CaseSet,
}

fn path(workspace: &Workspace, key: &str, cell: &str) -> PathBuf {
    let name = hex::encode(&Sha256::digest(format!("{key} {cell}"))[..16]);
    workspace.work.join("receipts/withheld").join(name)
}

/// Empty if this machine hasn't run the cell on that content.
pub fn read(workspace: &Workspace, key: &str, cell: &str) -> Withheld {
    disk::read_json(&path(workspace, key, cell)).ok().flatten().unwrap_or_default()
}

/// `cell`, of the receipt with this key, with what this machine has kept of it.
pub fn restored(workspace: &Workspace, key: &str, cell: &CellResult) -> CellResult {
    let mut cell = cell.clone();
    if cell.private {
        let withheld = read(workspace, key, &cell.name);
        cell.measurement.replies = withheld.replies;
        cell.measurement.ran = withheld.ran;
    }
    cell
}

pub fn save(workspace: &Workspace, key: &str, cell: &CellResult) -> Result<()> {
    if cell.replies.is_empty() && cell.ran.is_empty() {
        return Ok(());
    }
    let withheld = Withheld { replies: cell.replies.clone(), ran: cell.ran.clone() };
    disk::write_json(&path(workspace, key, &cell.name), &withheld)
}
