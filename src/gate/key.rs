//! The key of a receipt: a SHA-256 of what the repository alone gives.
//!
//! Hosted CI has no models and no private tree, yet must find the receipt. A public gitlink counts
//! as its commit's tree, so a merge with the tested tree is covered and one changed byte is not.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use crate::base::{Error, Result, parallel};
use crate::config::{FILE_NAME, GateConfig, Owner};
use crate::git::{Cache, GITMODULES, Id, Snapshot};
use crate::pins::{Location, Pin, Pins, Revision};

pub fn content_key(cache: &Cache, pins: &Pins, snapshot: &Snapshot) -> Result<String> {
    let (config, gate) = (&pins.config, super::configured(&pins.config)?);
    snapshot.ensure_merged()?;
    let snapshot = &without_ignored(pins, gate, snapshot);
    let mut public: Vec<(&Pin, Id)> = Vec::new();
    for pin in pins
        .pins
        .iter()
        .filter(|pin| !pin.is_private() && matches!(pin.location, Location::Gitlink(_)))
    {
        public.extend(snapshot.gitlink(pin.location.path())?.map(|commit| (pin, commit)));
    }
    let trees = parallel::map(&public, |&(pin, commit)| {
        let remote = pin.remote(cache);
        remote.need_content_of(commit).map_err(|error| error.about(&pin.name))?;
        Ok((&**pin.location.path(), remote.objects()?.tree_of(commit)?))
    });
    let trees: HashMap<&str, Id> = trees.into_iter().collect::<Result<_>>()?;

    let checked = gate.checked_path();
    let companion =
        |path: &str| config.companions.iter().find(|companion| &*companion.path == path);
    let mut hash = Sha256::new();
    // The tree has pins.toml, but the policy that judges may be the base's or --config's.
    hash.update(digest_of(gate)?);
    for (path, entry) in snapshot.entries() {
        if path == &*checked || companion(path).is_some_and(|it| it.written_by == Owner::Gate) {
            continue;
        }
        let names_pins = companion(path).is_some()
            || config.registry.as_ref().is_some_and(|registry| &*registry.path == path);
        let id = match trees.get(path) {
            Some(&tree) => tree,
            None if names_pins && entry.mode.is_file() => {
                let mask = |text: String, (pin, commit): &(&Pin, Id)| {
                    text.replace(&commit.to_string(), &format!("\0{}\0", pin.location.path()))
                };
                Id::of_blob(
                    public.iter().fold(snapshot.read(path)?.unwrap_or_default(), mask).as_bytes(),
                )?
            }
            None => entry.id,
        };
        hash.update(format!("{} {id} {path}\0", entry.mode.octal()));
    }
    // A tag can be moved, and a branch moves by itself, with no change in the repository.
    for pin in pins.pins.iter().filter(|pin| gate.gates(&pin.name)) {
        if let Ok(Some(Revision::Name(_))) = pin.location.revision_in(snapshot) {
            hash.update(format!("{} {}\0", pin.need_pinned(cache, snapshot)?, pin.name));
        }
    }
    Ok(hex::encode(hash.finalize()))
}

/// `ignore` can't hide the policy, a gated pin or path, or a golden.
pub(super) fn without_ignored(pins: &Pins, gate: &GateConfig, snapshot: &Snapshot) -> Snapshot {
    let goldens = gate.goldens();
    let gated: Vec<&Pin> = pins.pins.iter().filter(|pin| gate.gates(&pin.name)).collect();
    snapshot.without(|path| {
        gate.ignore.matches(path)
            && ![FILE_NAME, GITMODULES].contains(&path)
            && !gated.iter().any(|pin| &**pin.location.path() == path)
            && !goldens.iter().chain([&gate.paths]).any(|it| it.matches(path))
    })
}

/// Unset values are left out, so that a release that adds a key voids no receipt.
pub fn digest_of(value: &impl serde::Serialize) -> Result<String> {
    fn prune(value: &mut serde_json::Value) {
        if let Some(table) = value.as_object_mut() {
            table.values_mut().for_each(prune);
            table.retain(|_, it| {
                !(it.is_null()
                    || *it == false
                    || it.as_array().is_some_and(Vec::is_empty)
                    || it.as_object().is_some_and(|it| it.is_empty()))
            });
        }
        value.as_array_mut().into_iter().flatten().for_each(prune);
    }
    let mut value =
        serde_json::to_value(value).map_err(|cause| Error::system(cause.to_string()))?;
    prune(&mut value);
    Ok(hex::encode(Sha256::digest(value.to_string())))
}
