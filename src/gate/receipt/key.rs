//! The key of a receipt: a SHA-256 of what the repository alone gives.
//!
//! Hosted CI has no models and no private tree, yet must find the receipt. A public gitlink counts
//! as its commit's tree, so a merge with the tested tree is covered and one changed byte is not.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use crate::base::{Error, Result, parallel};
use crate::config::{FILE_NAME, GateConfig, Owner};
use crate::gate::matrix::configured;
use crate::git::{Cache, GITMODULES, Id, Snapshot};
use crate::pins::{Pin, Pins, Revision};

/// The order in which a check's keys enter the key. Stored receipts depend on it.
const CHECK_KEYS: &str = "kind run serve record log pins rows builds matrix exclude device timeout env \
    wrapper incomplete_exits prove_device expect min_tests flaky retries known_failures repeats \
    long_prompt_tokens prompts min_same_tokens max_logprob_change near_tie floor max_slowdown \
    max_mean_kld max_p99_kld min_same_top";

/// A submodule that `sources` leaves out counts as its commit, so that it is never fetched.
pub fn content_key(cache: &Cache, pins: &Pins, snapshot: &Snapshot) -> Result<String> {
    let gate = configured(&pins.config)?;
    snapshot.ensure_merged()?;
    let snapshot = without_ignored(pins, gate, snapshot);
    let mut by_tree = submodules(pins, &snapshot)?;
    by_tree.retain(|(pin, _)| !pin.is_private() && gate.has_source(&pin.name));
    key_of(cache, pins, &snapshot, &by_tree)
}

/// Before 0.3.0, the submodules that `sources` leaves out counted as their trees too. `None` if
/// there are none, or if the cache lacks one.
pub fn earlier_key(cache: &Cache, pins: &Pins, snapshot: &Snapshot) -> Option<String> {
    let gate = configured(&pins.config).ok().filter(|gate| gate.sources.is_some())?;
    let snapshot = without_ignored(pins, gate, snapshot);
    let mut by_tree = submodules(pins, &snapshot).ok()?;
    by_tree.retain(|(pin, _)| !pin.is_private());
    let is_cached = |(pin, commit): &(&Pin, Id)| {
        pin.remote(cache).objects().is_ok_and(|it| it.tree_of(*commit).is_ok())
    };
    let differs = by_tree.iter().any(|(pin, _)| !gate.has_source(&pin.name));
    if !differs || !by_tree.iter().all(is_cached) {
        return None;
    }
    key_of(cache, pins, &snapshot, &by_tree).ok()
}

/// Whether any submodule in the gate's tree has submodules of its own.
pub(super) fn has_nested_sources(cache: &Cache, pins: &Pins, snapshot: &Snapshot) -> Result<bool> {
    let gate = configured(&pins.config)?;
    for (pin, commit) in submodules(pins, &without_ignored(pins, gate, snapshot))? {
        if gate.has_source(&pin.name) {
            let remote = pin.remote(cache);
            remote.fetch_content_of(commit)?;
            remote.fetch_trees(&[commit])?;
            if !remote.objects()?.gitlinks(commit)?.is_empty() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn submodules<'a>(pins: &'a Pins, snapshot: &Snapshot) -> Result<Vec<(&'a Pin, Id)>> {
    let mut found = Vec::new();
    for pin in pins.pins.iter().filter(|pin| pin.location.is_gitlink()) {
        if let Some(commit) = snapshot.gitlink(pin.location.path())? {
            found.push((pin, commit));
        }
    }
    Ok(found)
}

fn digest_of_policy(gate: &GateConfig) -> Result<String> {
    let mut policy = serde_json::json!(gate);
    let rank =
        |key: &str| CHECK_KEYS.split_whitespace().position(|it| it == key).unwrap_or(usize::MAX);
    let checks = policy["checks"].as_object_mut().into_iter().flat_map(|it| it.values_mut());
    for check in checks.filter_map(serde_json::Value::as_object_mut) {
        let mut keys = Vec::from_iter(std::mem::take(check));
        keys.sort_by_key(|(key, _)| rank(key));
        check.extend(keys);
    }
    digest_of(&policy)
}

/// The submodules in `by_tree` count as their commits' trees.
fn key_of(
    cache: &Cache,
    pins: &Pins,
    snapshot: &Snapshot,
    by_tree: &[(&Pin, Id)],
) -> Result<String> {
    let config = &pins.config;
    let gate = configured(config)?;
    let trees = parallel::map(by_tree, |&(pin, commit)| {
        let remote = pin.remote(cache);
        remote.fetch_content_of(commit).map_err(|error| error.about(&pin.name))?;
        Ok((&**pin.location.path(), remote.objects()?.tree_of(commit)?))
    });
    let trees: HashMap<&str, Id> = trees.into_iter().collect::<Result<_>>()?;

    let checked = gate.checked_path();
    let companion =
        |path: &str| config.companions.iter().find(|companion| &*companion.path == path);
    let mut hash = Sha256::new();
    // The tree has pins.toml, but the policy that judges may be the base's or --config's.
    hash.update(digest_of_policy(gate)?);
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
                    by_tree.iter().fold(snapshot.read(path)?.unwrap_or_default(), mask).as_bytes(),
                )?
            }
            None => entry.id,
        };
        hash.update(format!("{} {id} {path}\0", entry.mode.octal()));
    }
    // A tag can be moved, and a branch moves by itself, with no change in the repository.
    for pin in pins.pins.iter().filter(|pin| pin.is_gated_by(gate)) {
        if let Ok(Some(Revision::Name(_))) = pin.location.revision_in(snapshot) {
            hash.update(format!("{} {}\0", pin.require_pinned(cache, snapshot)?, pin.name));
        }
    }
    Ok(hex::encode(hash.finalize()))
}

/// `ignore` can't hide the policy, a gated pin or path, or a golden.
pub fn without_ignored(pins: &Pins, gate: &GateConfig, snapshot: &Snapshot) -> Snapshot {
    let goldens = gate.goldens();
    let gated: Vec<&Pin> = pins.pins.iter().filter(|pin| pin.is_gated_by(gate)).collect();
    snapshot.without(|path| {
        gate.ignore.matches(path)
            && ![FILE_NAME, GITMODULES].contains(&path)
            && !gated.iter().any(|pin| pin.is_kept_in(path))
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
