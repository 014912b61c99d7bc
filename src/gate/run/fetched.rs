//! Makes sure that what a build fetches by itself is what the key names.

use std::path::Path;

use super::sources::Tested;
use crate::base::{Error, Result};
use crate::config::{GateConfig, Place};
use crate::git::{Cache, Id, Repo};
use crate::pins::{Pin, Revision};

/// FetchContent keeps its checkouts in `_deps`, which a sub-build has further down.
const SEARCH_DEPTH: usize = 5;

/// A tag can be moved, and a branch moves by itself, between our look at it and the build's.
pub fn ensure_names_unmoved(cache: &Cache, gate: &GateConfig, tested: &Tested) -> Result<()> {
    let is_name = |pin: &&Pin| {
        matches!(pin.location.revision_in(&tested.snapshot), Ok(Some(Revision::Name(_))))
    };
    for pin in gated(gate, tested).filter(is_name) {
        // `cache` asks each remote only once.
        let fresh = Cache::new(cache.root().to_owned(), cache.transport().clone());
        let keyed = pin.require_pinned(cache, &tested.snapshot)?;
        let now = pin.require_pinned(&fresh, &tested.snapshot).map_err(|it| it.about(&pin.name))?;
        if now != keyed {
            return Err(differs(pin, "names", now, keyed));
        }
    }
    Ok(())
}

/// Looks at the checkouts that CMake has made in a build folder.
pub fn ensure_checkouts_as_keyed(
    cache: &Cache,
    gate: &GateConfig,
    tested: &Tested,
    build_folder: &Path,
) -> Result<()> {
    for pin in gated(gate, tested) {
        let Some(Place::Cmake(name)) = pin.location.place() else { continue };
        let keyed = pin.require_pinned(cache, &tested.snapshot)?;
        let entries = walkdir::WalkDir::new(build_folder).max_depth(SEARCH_DEPTH).into_iter();
        for entry in entries.flatten().filter(|it| it.file_name() == &*format!("{name}-src")) {
            if entry.path().join(".git").exists() {
                let checkout = Repo::open(entry.path())?;
                let head = checkout.head()?;
                // A patch step may have committed on top.
                if head != keyed && !checkout.is_ancestor(keyed, head).unwrap_or(false) {
                    return Err(differs(pin, "was fetched at", head, keyed));
                }
            }
        }
    }
    Ok(())
}

fn gated<'a>(gate: &'a GateConfig, tested: &'a Tested) -> impl Iterator<Item = &'a Pin> {
    tested.pins.pins.iter().filter(|pin| !pin.location.is_gitlink() && pin.is_gated_by(gate))
}

fn differs(pin: &Pin, verb: &str, found: Id, keyed: Id) -> Error {
    Error::system(format!(
        "{} {verb} {}, but the run is for {}",
        pin.name,
        found.short(),
        keyed.short()
    ))
}
