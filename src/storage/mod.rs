//! Lists and prunes everything that we keep on a machine, except receipts.

mod in_cache;
mod in_gate;
mod item;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

pub use self::item::{Item, ItemKind};
use crate::base::disk::Lock;
use crate::base::{Result, clock};
use crate::git::gc::{self, Cached};

/// The files in a gate's folder that a run, and a bisection, keep locked.
const GATE_LOCKS: [&str; 2] = ["bisect.lock", "lock"];

/// The cache, and every gate folder that is known.
pub struct Storage {
    cache: PathBuf,
    gates: BTreeSet<PathBuf>,
}

/// What `cache` shows.
#[derive(Serialize)]
pub struct Inventory {
    pub folder: String,
    /// The clones, with the most recently used first.
    pub remotes: Vec<Cached>,
    pub others: Vec<Item>,
    pub total_bytes: u64,
}

/// What `cache prune` removed.
#[derive(Serialize)]
pub struct Pruned {
    /// The clones.
    pub removed: Vec<Cached>,
    pub removed_others: Vec<Item>,
    pub freed_bytes: u64,
    /// How many clones stay.
    pub kept: usize,
    /// How many of those stay only because another run is using them.
    pub in_use: usize,
    /// The gate folders that were left alone, because a run is using them.
    pub gates_in_use: Vec<String>,
}

impl Storage {
    /// To `gates` it adds the folders of all the gates that have a tree in the cache.
    pub fn new(cache: PathBuf, mut gates: Vec<PathBuf>) -> Storage {
        gates.extend(in_cache::trees(&cache).into_iter().map(|tree| tree.owner));
        let gates = gates.iter().filter_map(|gate| gate.canonicalize().ok()).collect();
        Storage { cache, gates }
    }

    pub fn inventory(&self) -> Result<Inventory> {
        let remotes = gc::clones(&self.cache)?;
        let mut others = self.unguarded_items();
        for gate in &self.gates {
            others.extend(self.items_of(gate));
        }
        let total_bytes = bytes_of(&remotes, &others);
        Ok(Inventory { folder: self.cache.display().to_string(), remotes, others, total_bytes })
    }

    /// Removes what has been idle for longer than `age`; with no age, everything.
    pub fn prune(&self, age: Option<Duration>) -> Result<Pruned> {
        let clones = gc::prune(&self.cache, age)?;
        let now = clock::now()?;
        let stale = |mut items: Vec<Item>| {
            items.retain(|item| is_stale(item, age, now));
            items
        };
        let mut removed_others = stale(self.unguarded_items());
        removed_others.iter().try_for_each(Item::remove)?;
        let mut gates_in_use = Vec::new();
        for gate in &self.gates {
            // Locking makes files, which a folder with nothing of ours must not get.
            if stale(self.items_of(gate)).is_empty() {
                continue;
            }
            let locks = GATE_LOCKS.iter().map(|name| Lock::if_free(&gate.join(name)));
            let Some(_locks) = locks.collect::<Result<Option<Vec<Lock>>>>()? else {
                gates_in_use.push(gate.display().to_string());
                continue;
            };
            let items = stale(self.items_of(gate));
            items.iter().try_for_each(Item::remove)?;
            removed_others.extend(items);
        }
        Ok(Pruned {
            freed_bytes: bytes_of(&clones.removed, &removed_others),
            removed: clones.removed,
            removed_others,
            kept: clones.kept,
            in_use: clones.in_use,
            gates_in_use,
        })
    }

    fn unguarded_items(&self) -> Vec<Item> {
        let mut items = in_cache::items(&self.cache);
        let orphans = in_cache::trees(&self.cache).into_iter().filter(|it| !it.owner.exists());
        items.extend(orphans.map(|tree| Item::at(ItemKind::Leftover, tree.folder)));
        items
    }

    /// All that the locks in `gate` guard.
    fn items_of(&self, gate: &Path) -> Vec<Item> {
        let mut items = in_gate::items(gate);
        for tree in in_cache::trees(&self.cache) {
            if tree.owner.canonicalize().is_ok_and(|owner| owner == gate) {
                items.push(Item::at(ItemKind::Tree, tree.folder));
            }
        }
        items
    }
}

/// Removes the builds that the policy no longer has. The caller has the gate's lock.
pub fn remove_builds_except(gate: &Path, is_declared: impl Fn(&str) -> bool) {
    for build in in_gate::builds(gate) {
        if !is_declared(&build.name) {
            // It is tried again after the next run.
            let _ = build.item.remove();
        }
    }
}

fn is_stale(item: &Item, age: Option<Duration>, now: Timestamp) -> bool {
    let idle_seconds = item.last_used.map(|then| now.as_second() - then.as_second());
    item.kind == ItemKind::Leftover
        || idle_seconds.zip(age).is_none_or(|(idle, age)| idle > age.as_secs().cast_signed())
}

fn bytes_of(clones: &[Cached], others: &[Item]) -> u64 {
    clones.iter().map(|clone| clone.bytes).chain(others.iter().map(|item| item.bytes)).sum()
}
