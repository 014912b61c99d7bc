//! Our patches in their order, and which of them fit the old pin.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::apply::{Files, Fit};
use super::diff::{self, FileDiff};
use crate::base::Result;
use crate::config::Globs;
use crate::impact::ours::OurFiles;
use crate::impact::probe::Subject;
use crate::impact::tree::Tree;

/// The values of `patch -p` to try, the usual first.
const STRIPS: [usize; 6] = [1, 0, 2, 3, 4, 5];

pub(super) struct Patch {
    pub path: String,
    pub text: String,
    pub diffs: Vec<FileDiff>,
    /// Whether its paths start at a folder of the pin, which may be a copy of another pin.
    pub is_for_folder: bool,
    /// `None` for one that is stale, another pin's, or made for the new pin.
    pub on_old: Option<Standing>,
}

/// How a patch fits the old pin.
#[derive(Clone, Copy)]
pub(super) struct Standing {
    pub fit: Fit,
    pub base: Base,
}

/// What a patch applies to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Base {
    /// The pin, with or without the patches before it.
    Either,
    /// What the patches before it have made.
    Earlier,
    /// Only the bare pin, as one of two patches for different systems does.
    Bare,
}

/// The patches among `ours` whose files the pin has, in the order in which they apply.
pub(super) fn read(subject: &Subject<'_>, ours: &OurFiles<'_>) -> Result<Vec<Patch>> {
    let mut patches = placed(subject, ours)?;
    subject.old.prefetch_with(subject.new, &touched(&patches))?;
    let texts = texts(subject.old, &patches)?;
    let standings = standings(&patches, &Files::of(&texts));
    let mut ranks = HashMap::new();
    let mut rank = 0;
    for (at, patch) in patches.iter_mut().enumerate() {
        if let Some((round, standing)) = standings.get(&at) {
            patch.on_old = Some(*standing);
            rank = *round;
        }
        ranks.insert(patch.path.clone(), rank);
    }
    patches.sort_by_key(|patch| ranks.get(&patch.path).copied());
    // One that only makes files fits any repository, so it needs a neighbour that fits this one.
    let is_tied = |patch: &Patch| patch.diffs.iter().any(|it| it.from.is_some());
    let tied = patches.iter().filter(|it| it.on_old.is_some() && is_tied(it));
    let folders: HashSet<String> = tied.map(|it| folder_of(&it.path).to_owned()).collect();
    let is_ours = !subject.pin.rules.patches.is_empty() || subject.pins.pins.len() == 1;
    patches.retain(|it| is_ours || is_tied(it) || folders.contains(folder_of(&it.path)));
    Ok(patches)
}

/// The text of each file of `tree` that these patches touch.
pub(super) fn texts(tree: &Tree, patches: &[Patch]) -> Result<HashMap<String, String>> {
    let paths = touched(patches);
    let texts = paths.iter().zip(tree.texts(&paths)?);
    Ok(texts.filter_map(|(path, text)| Some(((*path).to_owned(), text?))).collect())
}

fn touched(patches: &[Patch]) -> Vec<&str> {
    let diffs = patches.iter().flat_map(|patch| &patch.diffs);
    let paths = diffs.flat_map(|it| [it.from.as_deref(), it.to.as_deref()]).flatten();
    paths.collect::<BTreeSet<&str>>().into_iter().collect()
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// In the order of the key `patches`, of a `series` file, and then of their names.
fn placed(subject: &Subject<'_>, ours: &OurFiles<'_>) -> Result<Vec<Patch>> {
    let named = &subject.pin.rules.patches;
    let is_patch = |path: &str| {
        if !named.is_empty() {
            return named.matches(path);
        }
        (path.ends_with(".patch") || path.ends_with(".diff"))
            && subject.is_user(path)
            && !subject.is_anothers(path)
            && !subject.pins.pins.iter().any(|pin| pin.rules.patches.matches(path))
    };
    let mut documents = ours.documents(is_patch)?;
    let folders: HashSet<&str> = documents.iter().map(|it| folder_of(&it.path)).collect();
    let is_list =
        |path: &str| path.rsplit('/').next() == Some("series") && folders.contains(folder_of(path));
    let lists = ours.documents(is_list)?;
    let single = |glob: &String| Globs::try_from(vec![glob.clone()]).ok();
    let globs: Vec<Globs> = named.written().iter().filter_map(single).collect();
    documents.sort_by_cached_key(|document| {
        let name = document.path.rsplit('/').next();
        let list = lists.iter().find(|it| folder_of(&it.path) == folder_of(&document.path));
        let listed = list.and_then(|list| {
            list.text.lines().position(|line| line.split_whitespace().next() == name)
        });
        let glob = globs.iter().position(|it| it.matches(&document.path));
        (glob, folder_of(&document.path).to_owned(), listed.unwrap_or(usize::MAX))
    });
    let mut made = HashSet::new();
    let mut patches = Vec::new();
    for document in documents {
        let Some(written) = diff::parse(&document.text).filter(|it| !it.is_empty()) else {
            continue;
        };
        let is_there = |path: &str| {
            made.contains(path) || subject.old.blob(path).or(subject.new.blob(path)).is_some()
        };
        let fitted = |strip: &usize| {
            let diffs = written.iter().map(|it| it.stripped(*strip)).collect::<Option<Vec<_>>>()?;
            let needed = Vec::from_iter(diffs.iter().filter_map(|it| it.from.as_deref()));
            (needed.is_empty() || needed.into_iter().any(is_there)).then_some(diffs)
        };
        let at_top = STRIPS.iter().find_map(fitted);
        let is_for_folder = at_top.is_none();
        let Some(diffs) = at_top.or_else(|| within_folder(&written, subject.old)) else { continue };
        let new_files = diffs.iter().filter(|it| it.from.is_none() || it.is_moved);
        made.extend(new_files.filter_map(|it| it.to.clone()));
        let path = document.path.clone();
        patches.push(Patch {
            path,
            text: document.text.clone(),
            diffs,
            is_for_folder,
            on_old: None,
        });
    }
    Ok(patches)
}

/// By each patch's place, with the round in which it applied. A script may apply patches in an
/// order of its own, so those that fail are tried again after the others.
fn standings<'a>(patches: &'a [Patch], bare: &Files<'a>) -> HashMap<usize, (usize, Standing)> {
    let alone = Vec::from_iter(patches.iter().map(|it| bare.clone().apply_whole(&it.diffs)));
    let mut standings = HashMap::new();
    let mut files = bare.clone();
    for round in 0.. {
        let known = standings.len();
        for (at, patch) in patches.iter().enumerate() {
            if standings.contains_key(&at) {
                continue;
            }
            let fit = files.apply_whole(&patch.diffs);
            if fit <= Fit::Fuzzy {
                let base = if alone[at] == Fit::Exact { Base::Either } else { Base::Earlier };
                standings.insert(at, (round, Standing { fit, base }));
            }
        }
        if standings.len() == known {
            break;
        }
    }
    for (at, fit) in alone.into_iter().enumerate().filter(|(_, fit)| *fit == Fit::Exact) {
        standings.entry(at).or_insert((0, Standing { fit, base: Base::Bare }));
    }
    standings
}

/// The diffs with the paths that they have from the one folder of `tree` that they can be for.
fn within_folder(written: &[FileDiff], tree: &Tree) -> Option<Vec<FileDiff>> {
    let mut diffs = written.iter().map(|it| it.stripped(1)).collect::<Option<Vec<_>>>()?;
    let needed = diffs.iter().find_map(|it| it.from.clone())?;
    let starts = tree.files.keys().filter_map(|path| path.strip_suffix(&needed));
    let [folder] = Vec::from_iter(starts.filter(|it| it.ends_with('/')))[..] else { return None };
    for path in diffs.iter_mut().flat_map(|it| [&mut it.from, &mut it.to]).flatten() {
        path.insert_str(0, folder);
    }
    Some(diffs)
}
