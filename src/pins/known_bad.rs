//! Whether a move brings in a known-bad change, under its own id or another.
//!
//! A rebase, a cherry-pick, a squash and a fork's partial take all keep the change and lose the id.

use std::collections::HashMap;

use super::Pin;
use super::partial::fetch_taken;
use crate::base::{Error, Result};
use crate::config::KnownBad;
use crate::git::{Cache, Commit, History, Id, Objects, Remote, fetch_copies, has_change};

/// Judges moves of one pin, and remembers which commits it has compared.
pub(super) struct BadChanges<'a> {
    pin: &'a Pin,
    own: Remote,
    /// Only a fork has one.
    upstream: Option<Remote>,
    /// For a listed commit and another one, whether the other makes the same change.
    compared: HashMap<(Id, Id), bool>,
}

/// A commit, and a remote that has it.
#[derive(Clone)]
struct Located {
    id: Id,
    remote: Remote,
}

/// Which ends of a move have something.
#[derive(Clone, Copy, Default)]
struct Ends {
    from: bool,
    to: bool,
}

impl Ends {
    fn or(self, other: Ends) -> Ends {
        Ends { from: self.from || other.from, to: self.to || other.to }
    }
}

/// Whether the new end suffers from a change, and the old one didn't already.
fn is_brought(bad: Ends, fix: Ends) -> bool {
    let suffered = bad.from && !fix.from;
    bad.to && !fix.to && !suffered
}

impl<'a> BadChanges<'a> {
    pub fn of(cache: &Cache, pin: &'a Pin) -> BadChanges<'a> {
        let upstream = pin.upstream_source().map(|source| source.remote(cache));
        BadChanges { pin, own: pin.remote(cache), upstream, compared: HashMap::new() }
    }

    /// A new pin has no `from`. An end that is gone is for other rules to report.
    pub fn fetch_brought(&mut self, from: Option<Id>, to: Id) -> Result<Option<&'a KnownBad>> {
        if self.pin.rules.known_bad.is_empty() || from == Some(to) {
            return Ok(None);
        }
        let Some(to) = self.find(to)? else { return Ok(None) };
        let from = from.map(|id| self.find(id)).transpose()?.flatten();
        for bad in &self.pin.rules.known_bad {
            if self.brings(bad, from.as_ref(), &to)? {
                return Ok(Some(bad));
            }
        }
        Ok(None)
    }

    /// The pin's own remote comes first, so that upstream isn't asked for a fork's commit.
    fn find(&self, id: Id) -> Result<Option<Located>> {
        for remote in std::iter::once(&self.own).chain(&self.upstream) {
            if remote.fetch_commit(id)? {
                return Ok(Some(Located { id, remote: remote.clone() }));
            }
        }
        Ok(None)
    }

    fn brings(&mut self, entry: &KnownBad, from: Option<&Located>, to: &Located) -> Result<bool> {
        let bad = self.find(entry.commit)?.ok_or_else(|| self.gone(entry))?;
        let mut has_bad = self.in_history(&bad, from, to)?;
        if !has_bad.to && from.is_some() {
            has_bad = has_bad.or(in_files(&bad, from, to)?);
        }
        if !has_bad.to {
            return Ok(false);
        }
        let mut has_fix = Ends::default();
        if let Some(fix) = entry.fixed_by.map(|id| self.find(id)).transpose()?.flatten() {
            has_fix = self.in_history(&fix, from, to)?;
            has_fix.to = has_fix.to || in_files(&fix, None, to)?.to;
            if has_fix.to && self.is_back(&bad, &fix, to)? {
                has_fix.to = false;
                if let Some(from) = from {
                    has_fix.from = has_fix.from && !self.is_back(&bad, &fix, from)?;
                }
            }
        }
        Ok(is_brought(has_bad, has_fix))
    }

    /// Whether the bad change was made again after its fix, and `end` still has it in place of the fix.
    fn is_back(&mut self, bad: &Located, fix: &Located, end: &Located) -> Result<bool> {
        let objects = Objects::union_of(&[&end.remote, &fix.remote])?;
        let since = History::fetching(&objects).difference(fix.id, end.id)?;
        if !since.only_old.is_empty() {
            return Ok(false);
        }
        let later = objects.commits(&since.only_new)?;
        let has = |it: &Located| has_change(&it.remote, it.id, &end.remote, end.id);
        Ok(self.has_copy(bad, &end.remote, &later)? && has(bad)? && !has(fix)?)
    }

    fn gone(&self, entry: &KnownBad) -> Error {
        Error::invalid(format!(
            "the known-bad commit {} is gone from {}, so its change can't be looked for",
            entry.commit.short(),
            self.pin.source.url
        ))
        .hint("in pins.toml, give the id that the change has now, or remove the entry")
    }

    /// Which ends have `wanted`, or a commit that makes the same change.
    fn in_history(
        &mut self,
        wanted: &Located,
        from: Option<&Located>,
        to: &Located,
    ) -> Result<Ends> {
        let mut remotes = vec![&to.remote, &wanted.remote];
        remotes.extend(from.map(|it| &it.remote));
        let objects = Objects::union_of(&remotes)?;
        let mut history = History::fetching(&objects);
        let mut ends = Ends {
            from: from.map_or(Ok(false), |from| history.contains(from.id, wanted.id))?,
            to: history.contains(to.id, wanted.id)?,
        };
        if ends.from && ends.to {
            return Ok(ends);
        }
        let start = from.unwrap_or(wanted);
        let difference = history.difference(start.id, to.id)?;
        if !ends.to {
            let gained = objects.commits(&difference.only_new)?;
            ends.to = self.has_copy(wanted, &to.remote, &gained)?;
            if let Some(upstream) = self.upstream.clone().filter(|_| !ends.to) {
                let taken = fetch_taken(&to.remote, &upstream, from.map(|it| it.id), &gained)?;
                ends.to = self.has_copy(wanted, &upstream, &taken)?;
            }
        }
        if let Some(from) = from.filter(|_| ends.to && !ends.from) {
            let lost = objects.commits(&difference.only_old)?;
            ends.from = self.has_copy(wanted, &from.remote, &lost)?;
        }
        Ok(ends)
    }

    fn has_copy(&mut self, wanted: &Located, remote: &Remote, commits: &[Commit]) -> Result<bool> {
        let is_new = |commit: &&Commit| !self.compared.contains_key(&(wanted.id, commit.id));
        let new: Vec<Commit> = commits.iter().filter(is_new).cloned().collect();
        let copies = fetch_copies(&wanted.remote, wanted.id, remote, &new)?;
        for commit in new {
            let is_copy = commit.id == wanted.id || copies.contains(&commit.id);
            self.compared.insert((wanted.id, commit.id), is_copy);
        }
        Ok(commits.iter().any(|commit| self.compared[&(wanted.id, commit.id)]))
    }
}

/// Which ends have the lines that `wanted` wrote. That finds it inside a larger commit.
fn in_files(wanted: &Located, from: Option<&Located>, to: &Located) -> Result<Ends> {
    let has = |end: &Located| has_change(&wanted.remote, wanted.id, &end.remote, end.id);
    let objects = Objects::union_of(&[&wanted.remote, &to.remote])?;
    // An ancestor can have those lines too, if `wanted` undoes something that came later.
    if History::fetching(&objects).contains(wanted.id, to.id)? || !has(to)? {
        return Ok(Ends::default());
    }
    Ok(Ends { from: from.map_or(Ok(false), has)?, to: true })
}

impl Pin {
    /// A known-bad change that `to` has without its fix, and that `from` doesn't already have.
    pub fn fetch_known_bad_in(
        &self,
        cache: &Cache,
        from: impl Into<Option<Id>>,
        to: Id,
    ) -> Result<Option<&KnownBad>> {
        BadChanges::of(cache, self).fetch_brought(from.into(), to)
    }
}

impl KnownBad {
    pub fn describe(&self) -> String {
        format!("has the known-bad commit {} ({})", self.commit.short(), self.why)
    }
}

#[cfg(test)]
mod tests {
    use super::{Ends, is_brought};

    #[test]
    fn a_move_brings_a_bad_change_only_if_it_starts_to_suffer() {
        let [neither, old, new, both] =
            [(false, false), (true, false), (false, true), (true, true)]
                .map(|(from, to)| Ends { from, to });
        assert!(is_brought(new, neither));
        assert!(is_brought(both, old), "the move loses the fix");
        assert!(!is_brought(new, new));
        assert!(!is_brought(both, neither));
        assert!(!is_brought(old, neither));
    }
}
