//! When a merge is to blame, as a fork's merge of upstream is, looks at what it brought in.

use super::bounds::{Bounds, with_commit};
use super::narrow::{Blame, Searcher};
use super::search::TrialMark;
use crate::base::Result;
use crate::git::Id;

impl<'a> Searcher<'a, '_> {
    /// The innermost blame that lies on no old change. `None` if even `outer` does.
    pub fn within_merges(&mut self, outer: &Blame<'a>) -> Result<Option<Blame<'a>>> {
        let name = &outer.pin.name;
        let mut passing = vec![self.tester.ends.good[name]];
        let mut innermost = None;
        let mut next = Some(outer.clone());
        while let Some(blame) = next {
            if self.tester.undecided.is_some() {
                return Ok(Some(blame));
            }
            next = self.within_merge(&blame)?;
            if !self.is_on_old_change(&blame, &passing)? {
                innermost = Some(blame.clone());
            }
            passing.push(blame.bounds.good[name]);
        }
        Ok(innermost)
    }

    fn is_on_old_change(&self, blame: &Blame<'_>, passing: &[Id]) -> Result<bool> {
        let range = blame.bounds.of_pin(&blame.pin.name);
        for &commit in passing {
            if self.is_old_change(blame.pin, range, commit)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Searches the first side of the blamed merge that turns from good to bad by itself.
    fn within_merge(&mut self, blame: &Blame<'a>) -> Result<Option<Blame<'a>>> {
        let [merge] = &blame.suspects[..] else { return Ok(None) };
        let name = &blame.pin.name;
        let good = &blame.bounds.good;
        if blame.bounds.differing().len() > 1 || !merge.parents.contains(&good[name]) {
            return Ok(None);
        }
        for &side in &merge.parents {
            let bad = with_commit(good, name, side);
            if self.contains(blame.pin, good[name], side)?
                || self.tester.test(&bad)? != TrialMark::Bad
            {
                continue;
            }
            let bounds = Bounds { good: good.clone(), bad };
            let inner = self.among_commits(&bounds, &bounds.differing())?;
            let range = inner.bounds.of_pin(name);
            // A side with no passing commit of its own may fail for what it lacks.
            if self.tester.undecided.is_some() || self.contains(blame.pin, range.bad, range.good)? {
                return Ok(Some(inner));
            }
        }
        Ok(None)
    }
}
