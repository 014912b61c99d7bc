//! The paths that a pin's new commit must have.

use crate::base::{Error, Result};
use crate::files::IdFile;
use crate::git::{Cache, Id, RepoPath, Snapshot};
use crate::pins::Pin;

pub(super) fn ensure_present(
    cache: &Cache,
    snapshot: &Snapshot,
    pin: &Pin,
    commit: Id,
) -> Result<()> {
    let required = [pin.rules.requires.clone(), named_in_file(snapshot, pin)?].concat();
    if required.is_empty() {
        return Ok(());
    }
    let remote = pin.remote(cache);
    remote.fetch_trees(&[commit])?;
    let objects = remote.objects()?;
    let mut missing = Vec::new();
    for path in &required {
        if objects.entry(commit, path)?.is_none() {
            missing.push(&**path);
        }
    }
    match missing.is_empty() {
        true => Ok(()),
        // These names are from our own files, so they are no secret even for a private pin.
        false => Err(Error::refused(format!(
            "{} at {} lacks {}",
            pin.name,
            commit.short(),
            missing.join(", ")
        ))
        .hint("pin a commit that has them with --to, or fix the list of required paths")),
    }
}

fn named_in_file(snapshot: &Snapshot, pin: &Pin) -> Result<Vec<RepoPath>> {
    let Some(file) = &pin.rules.file else { return Ok(Vec::new()) };
    let text = snapshot.read(&file.path)?.unwrap_or_default();
    let value = |text, key| match key {
        Some(_) => IdFile { path: &file.path, text, key }.value(),
        None => Ok(None),
    };
    let folder =
        value(&text, file.folder_key.as_deref())?.map(|folder| folder.trim_end_matches('/'));
    let folder = folder.filter(|folder| !["", "."].contains(folder));
    let lists: Vec<Option<&str>> =
        text.lines().map(|line| value(line, file.require_key.as_deref())).collect::<Result<_>>()?;
    let names = lists.into_iter().flatten().flat_map(|list| list.split([' ', '\t', ',']));
    let inside = names.filter(|name| !name.is_empty()).map(|name| match folder {
        Some(folder) if !name.starts_with(&format!("{folder}/")) => format!("{folder}/{name}"),
        _ => name.to_owned(),
    });
    let paths = folder.map(String::from).into_iter().chain(inside);
    paths
        .map(|path| path.parse().map_err(|fault| Error::refused(fault).about(&file.path)))
        .collect()
}
