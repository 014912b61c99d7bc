//! Patches that a change deletes or cuts down, although upstream lacks some of their hunks.

use std::collections::{HashMap, HashSet};

use super::apply::{Files, Fit};
use super::diff::Hunk;
use super::series::{self, Patch};
use crate::base::Result;
use crate::base::text::count;
use crate::impact::finding::{Finding, Kind, Level};
use crate::impact::probe::Probe;
use crate::impact::tree::Tree;

/// Upstream seldom takes a patch to the letter, so this share of a hunk's lines stands for it.
const ENOUGH_PERCENT: usize = 75;

pub(super) struct Dropped {
    /// The patches as they were before the change.
    earlier: Vec<Patch>,
    /// For each of those that the change leaves in place, its hunks in each file now.
    kept: HashMap<String, HashMap<String, usize>>,
    /// The lines that our patches add now. A hunk may have gone to another patch.
    added: HashSet<String>,
    removed: HashSet<String>,
    old_texts: HashMap<String, String>,
}

impl Dropped {
    pub fn of(mut earlier: Vec<Patch>, now: &[Patch], old: &Tree) -> Result<Option<Dropped>> {
        earlier.retain(|it| it.on_old.is_some() && !now.iter().any(|now| now.text == it.text));
        if earlier.is_empty() {
            return Ok(None);
        }
        let hunks = || now.iter().flat_map(|it| &it.diffs).flat_map(|it| &it.hunks);
        let trimmed = |line: &String| line.trim().to_owned();
        Ok(Some(Dropped {
            kept: now.iter().map(|it| (it.path.clone(), hunks_by_file(it))).collect(),
            added: hunks().flat_map(|it| &it.added).map(trimmed).collect(),
            removed: hunks().flat_map(|it| &it.removed).map(trimmed).collect(),
            old_texts: series::texts(old, &earlier)?,
            earlier,
        }))
    }

    /// Whether upstream, or one of our patches, does what the hunk did.
    fn survives(&self, hunk: &Hunk, old: &[&str], new: &[&str]) -> bool {
        let times =
            |lines: &[&str], line: &str| lines.iter().filter(|it| it.trim() == line).count();
        let is_added =
            |line: &&&str| self.added.contains(**line) || times(new, line) > times(old, line);
        let is_removed =
            |line: &&&str| self.removed.contains(**line) || times(new, line) < times(old, line);
        let added = telling(&hunk.added, &hunk.removed);
        let removed = telling(&hunk.removed, &hunk.added);
        let (found, all) = match added.is_empty() {
            true => (removed.iter().filter(is_removed).count(), removed.len()),
            false => (added.iter().filter(is_added).count(), added.len()),
        };
        found * 100 >= all * ENOUGH_PERCENT
    }
}

/// The lines that say something, and are not just indented anew.
fn telling<'a>(lines: &'a [String], others: &[String]) -> Vec<&'a str> {
    let others: HashSet<&str> = others.iter().map(|it| it.trim()).collect();
    let lines = lines.iter().map(|it| it.trim());
    lines.filter(|it| it.contains(char::is_alphanumeric) && !others.contains(it)).collect()
}

fn hunks_by_file(patch: &Patch) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for diff in &patch.diffs {
        *counts.entry(diff.path().to_owned()).or_default() += diff.hunks.len();
    }
    counts
}

impl Probe for Dropped {
    fn findings(&self, tree: &Tree) -> Result<Vec<Finding>> {
        let texts = series::texts(tree, &self.earlier)?;
        let old = Files::of(&self.old_texts);
        let new = Files::of(&texts);
        let mut findings = Vec::new();
        for patch in &self.earlier {
            let tried = new.clone().apply(&patch.diffs);
            let is_upstream = |hunk: &Hunk| {
                tried.iter().any(|it| it.line == hunk.line && it.fit == Fit::Upstream)
            };
            let kept = self.kept.get(&patch.path);
            let before = hunks_by_file(patch);
            let mut lost = Vec::new();
            for diff in &patch.diffs {
                let path = diff.path();
                let taken = diff.hunks.iter().filter(|it| is_upstream(it)).count();
                let left = kept.and_then(|it| it.get(path)).map(|left| left + taken);
                // A patch that keeps its hunks was written anew for the new pin.
                if left >= before.get(path).copied() {
                    continue;
                }
                let is_lost = |hunk: &&Hunk| {
                    !is_upstream(hunk) && !self.survives(hunk, old.lines(path), new.lines(path))
                };
                lost.extend(diff.hunks.iter().filter(is_lost).map(|_| path));
            }
            if lost.is_empty() {
                continue;
            }
            let what = format!(
                "is {}, but upstream lacks {} of its {}, in {}",
                if kept.is_some() { "cut down" } else { "deleted" },
                lost.len(),
                count(before.values().sum(), "hunk"),
                super::some_of(&lost),
            );
            findings.push(Finding::new(Kind::Patch, &patch.path, Level::Look, what));
        }
        Ok(findings)
    }

    fn is_upstreams_doing(&self) -> bool {
        false
    }
}
