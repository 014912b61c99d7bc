//! Sorts a move's commits by the part of the repository that each changes most.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::Pin;
use crate::base::{Result, Visibility};
use crate::git::{Cache, Commit};

/// Each commit's tree is fetched, and nobody reads a longer list.
const COMMIT_LIMIT: usize = 2000;
/// A folder with more commits than this is split into its subfolders.
const LARGEST: usize = 25;
const DEPTH_LIMIT: usize = 4;

/// A folder, and the commits that are mostly about it.
#[derive(Clone)]
pub struct Area {
    /// Ends with `/`, or is empty for the root.
    pub folder: String,
    /// Whether these commits change a path in `watch`.
    pub is_watched: bool,
    /// Positions in the move's list of gained commits.
    pub commits: Vec<usize>,
}

/// A commit's position, and the paths that it changes.
type Changed = (usize, Vec<String>);

impl Area {
    /// The watched ones first, then the largest. None for a private pin.
    pub fn fetch_all(cache: &Cache, pin: &Pin, commits: &[Commit]) -> Result<Vec<Area>> {
        let is_private = pin.visibility(cache) == Visibility::Private;
        if is_private || commits.is_empty() || commits.len() > COMMIT_LIMIT {
            return Ok(Vec::new());
        }
        let remote = pin.remote(cache);
        remote.fetch_changed_trees(commits)?;
        let objects = remote.objects()?;
        let mut watched = Vec::new();
        let mut others = Vec::new();
        for (position, commit) in commits.iter().enumerate() {
            let changes = objects.changes(commit.parents.first().copied(), commit.id)?;
            let paths = changes.into_iter().map(|change| change.path);
            match paths.partition::<Vec<_>, _>(|path| pin.rules.watch.matches(path)) {
                (none, paths) if none.is_empty() => others.push((position, paths)),
                (paths, _) => watched.push((position, paths)),
            }
        }
        let mut areas = split(watched, "");
        for area in &mut areas {
            area.is_watched = true;
        }
        areas.extend(split(others, ""));
        areas.sort_by_key(|area| (!area.is_watched, Reverse(area.commits.len())));
        Ok(areas)
    }
}

fn split(commits: Vec<Changed>, folder: &str) -> Vec<Area> {
    let mut parts: IndexMap<String, Vec<Changed>> = IndexMap::new();
    for commit in commits {
        parts
            .entry(format!("{folder}{}", main_subfolder(&commit.1, folder)))
            .or_default()
            .push(commit);
    }
    let areas = parts.into_iter().flat_map(|(inner, commits)| {
        match commits.len() > LARGEST && inner != folder && inner.matches('/').count() < DEPTH_LIMIT
        {
            true => split(commits, &inner),
            false => vec![Area {
                folder: inner,
                is_watched: false,
                commits: commits.iter().map(|it| it.0).collect(),
            }],
        }
    });
    areas.collect()
}

/// The one with most of `paths`, with its `/`. Empty for the files of `folder` itself.
fn main_subfolder<'a>(paths: &'a [String], folder: &str) -> &'a str {
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    for rest in paths.iter().filter_map(|path| path.strip_prefix(folder)) {
        *counts.entry(&rest[..rest.find('/').map_or(0, |at| at + 1)]).or_default() += 1;
    }
    counts.into_iter().max_by_key(|&(name, files)| (files, !name.is_empty())).map_or("", |it| it.0)
}
