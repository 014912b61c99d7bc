//! Whether a program could read something private, which makes all that it prints private.

use std::path::Path;
use std::sync::Arc;

use super::Tree;
use crate::base::{Result, Visibility, parallel};
use crate::git::{Cache, Repo};
use crate::pins::{Pin, Pins};

/// The pinned sources that are within a program's reach.
pub struct ReadableSources<'a> {
    pub tree: &'a Tree<'a>,
    /// The pins that are written in files. The program may fetch any of them by itself.
    pub file_pins: Vec<&'a Pin>,
}

/// It is private also where that can't be told.
pub fn fetch_visibility_of(cache: &Cache, sources: &ReadableSources<'_>) -> Visibility {
    let root = sources.tree.repo().root();
    let submodules = sources.tree.all_submodules().iter();
    let of_submodules = submodules.map(|pin| of_checkout(cache, root, pin));
    let of_files = parallel::map(&sources.file_pins, |pin| pin.remote(cache).fetch_visibility());
    let all = of_submodules.map(|it| it.unwrap_or(Visibility::Private)).chain(of_files);
    all.max().unwrap_or(Visibility::Public)
}

/// The first of `submodules` that has private source checked out in `tree` now.
pub fn fetch_private_among<'a>(
    cache: &Cache,
    tree: &Tree<'_>,
    submodules: &[&'a Pin],
) -> Option<&'a Pin> {
    let is_public =
        |pin: &Pin| matches!(of_checkout(cache, tree.repo().root(), pin), Ok(Visibility::Public));
    submodules.iter().copied().find(|pin| !is_public(pin))
}

/// Of a submodule and of those in it that are checked out.
fn of_checkout(cache: &Cache, parent: &Path, pin: &Pin) -> Result<Visibility> {
    let folder = parent.join(&**pin.location.path());
    if !folder.join(".git").exists() {
        return Ok(Visibility::Public);
    }
    let mut visibility = pin.remote(cache).checkout_visibility();
    if visibility == Visibility::Public
        && !pin.source.is_declared_public
        && folder.join(".gitmodules").exists()
    {
        let nested = Pins::load(Arc::default(), &Repo::open(&folder)?.index()?)?;
        for inner in &nested.pins {
            visibility = visibility.max(of_checkout(cache, &folder, inner)?);
        }
    }
    Ok(visibility)
}
