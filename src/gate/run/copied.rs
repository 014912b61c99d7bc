//! Remembers which untracked files each run was given, to tell later whether they have changed.
//!
//! It stays on the machine: a short file, such as a password, could be guessed from its digest.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::models;
use super::untracked::UntrackedFiles;
use crate::base::{Result, disk};
use crate::config::GateConfig;
use crate::gate::Workspace;
use crate::pins::Project;

/// One state of the files.
#[derive(Serialize, Deserialize)]
struct CopiedFiles {
    /// By path.
    digests: BTreeMap<String, String>,
    /// The digest of the inputs of each cell that was given them.
    inputs: BTreeSet<String>,
}

fn path(receipts: &Path, key: &str) -> PathBuf {
    receipts.join("copied").join(key)
}

fn has_any(gate: &GateConfig) -> bool {
    !gate.untracked.is_empty() || gate.isolated == Some(false)
}

pub(super) fn remember(
    gate: &GateConfig,
    workspace: &Workspace,
    key: &str,
    files: &UntrackedFiles,
    inputs: BTreeSet<String>,
) -> Result<()> {
    if !has_any(gate) {
        return Ok(());
    }
    let file = path(&workspace.receipts, key);
    let mut states: Vec<CopiedFiles> = disk::read_json(&file)?.unwrap_or_default();
    let owned = |(path, digest): (&str, &str)| (path.to_owned(), digest.to_owned());
    let digests = files.digests().into_iter().map(owned).collect();
    match states.iter_mut().find(|state| state.digests == digests) {
        Some(state) => state.inputs.extend(inputs),
        None => states.push(CopiedFiles { digests, inputs }),
    }
    disk::write_json(&file, &states)
}

/// By the digest of a cell's inputs, a file that is edited, gone or new since that cell ran.
pub fn changed_since(
    project: &Project,
    gate: &GateConfig,
    workspace: &Workspace,
    key: &str,
) -> Result<HashMap<String, String>> {
    let mut states: Vec<CopiedFiles> = Vec::new();
    for folder in workspace.receipt_folders() {
        states.extend(disk::read_json::<Vec<_>>(&path(folder, key))?.unwrap_or_default());
    }
    let mut changed = HashMap::new();
    if states.is_empty() {
        return Ok(changed);
    }
    let cache = project.cache()?.root();
    let listed = UntrackedFiles::listed(project, gate, workspace)?;
    let digest_now = |path: &str| models::of_file(cache, &project.repo.root().join(path)).ok();
    for CopiedFiles { digests, inputs } in states {
        let edited = digests.iter().find(|(path, then)| digest_now(path).as_ref() != Some(then));
        let added = listed.digests().into_iter().find(|(path, _)| !digests.contains_key(*path));
        if let Some(path) = edited.map(|(path, _)| &**path).or(added.map(|(path, _)| path)) {
            changed.extend(inputs.into_iter().map(|inputs| (inputs, path.to_owned())));
        }
    }
    Ok(changed)
}
