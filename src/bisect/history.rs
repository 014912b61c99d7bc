//! What a search asks of a pin's history.

use std::collections::HashSet;

use super::bounds::CommitRange;
use super::narrow::Searcher;
use crate::base::{Error, Result};
use crate::git::{Commit, History, Id, fetch_copies};
use crate::pins::Pin;

impl Searcher<'_, '_> {
    /// The good commit, and then a line of commits up to the bad one.
    pub fn fetch_line(&self, pin: &Pin, range: CommitRange) -> Result<Vec<Commit>> {
        let gained = self.fetch_gained_line(pin, range)?;
        if gained.is_empty() && range.good != range.bad {
            return Err(Error::invalid(format!(
                "{} moves backwards, so no new commit of it is to blame",
                pin.name
            )));
        }
        let objects = pin.remote(&self.planner.cache).objects()?;
        let mut line = vec![objects.commit(range.good)?];
        // A side branch or a rewritten history starts from another commit, which may itself be bad.
        if let Some(oldest) = gained.first()
            && !oldest.parents.contains(&range.good)
            && let Some(&start) = oldest.parents.first()
        {
            line.push(History::fetching(&objects).commit(start)?);
        }
        line.extend(gained);
        Ok(line)
    }

    /// A line of commits that the good one lacks, oldest first. At a merge it follows the first
    /// parent that has the good commit, or else the first parent.
    pub fn fetch_gained_line(&self, pin: &Pin, range: CommitRange) -> Result<Vec<Commit>> {
        let remote = pin.remote(&self.planner.cache);
        remote.fetch_content_of(range.bad)?;
        remote.fetch_content_of(range.good)?;
        let objects = remote.objects()?;
        let mut history = History::fetching(&objects);
        let children_first = history.difference(range.good, range.bad)?.only_new;
        let mut having_good = HashSet::from([range.good]);
        for &id in children_first.iter().rev() {
            if history.commit(id)?.parents.iter().any(|parent| having_good.contains(parent)) {
                having_good.insert(id);
            }
        }
        let gained: HashSet<Id> = children_first.into_iter().collect();
        let mut line = Vec::new();
        let mut next = Some(range.bad);
        while let Some(id) = next.filter(|id| gained.contains(id)) {
            let commit = history.commit(id)?;
            let towards_good = commit.parents.iter().find(|parent| having_good.contains(parent));
            next = towards_good.or(commit.parents.first()).copied();
            line.push(commit);
        }
        line.reverse();
        Ok(line)
    }

    pub fn contains(&self, pin: &Pin, tip: Id, ancestor: Id) -> Result<bool> {
        let objects = pin.remote(&self.planner.cache).objects()?;
        History::fetching(&objects).contains(tip, ancestor)
    }

    /// Whether the failure in `range` may come from a change that `passing` has too. That would be
    /// an old fault, whose fix `passing` has and the range lacks.
    pub fn is_old_change(&self, pin: &Pin, range: CommitRange, passing: Id) -> Result<bool> {
        let remote = pin.remote(&self.planner.cache);
        let objects = remote.objects()?;
        let mut history = History::fetching(&objects);
        if history.contains(passing, range.bad)? {
            return Ok(true);
        }
        let difference = history.difference(passing, range.bad)?;
        if difference.only_old.is_empty() {
            return Ok(false);
        }
        let new: HashSet<Id> = difference.only_new.into_iter().collect();
        let brought = history.difference(range.good, range.bad)?.only_new;
        if brought.iter().any(|id| !new.contains(id)) {
            return Ok(true);
        }
        // A rebase or a cherry-pick gives an old change a new id.
        let lacking = objects.commits(&difference.only_old)?;
        Ok(!fetch_copies(&remote, range.bad, &remote, &lacking)?.is_empty())
    }
}
