//! Finds the upstream commit that caused each finding, by bisecting the move.

use std::collections::{HashMap, HashSet};

use super::finding::{Finding, Kind, Level};
use super::probe::Probe;
use super::trees::Trees;
use crate::base::Result;
use crate::git::{Commit, Id, Remote};
use crate::pins::Move;

pub(super) struct Blame<'a> {
    remote: &'a Remote,
    trees: &'a Trees<'a>,
    step: &'a Move,
    gained: HashMap<Id, &'a Commit>,
}

/// The commits of a move that come before every break.
#[derive(Clone, Default)]
pub struct Safe {
    pub(super) all: HashSet<Id>,
    /// Those that build on the old pin.
    pub(super) ahead: HashSet<Id>,
    /// The last one on any line of first parents, such as that of a fork's upstream.
    pub(super) last_merged: Option<Id>,
}

/// What tells one finding from another at any commit.
type Key = (Kind, String, Level);

/// Asks a probe about each commit once.
struct Answers<'a> {
    remote: &'a Remote,
    trees: &'a Trees<'a>,
    probe: &'a dyn Probe,
    known: HashMap<Id, HashSet<Key>>,
}

fn key_of(finding: &Finding) -> Key {
    (finding.kind, finding.name.clone(), finding.level)
}

impl Answers<'_> {
    fn has(&mut self, commit: Id, key: &Key) -> Result<bool> {
        if !self.known.contains_key(&commit) {
            let remote = self.remote.holder_of(commit)?;
            remote.fetch_trees(&[commit])?;
            let found = self.probe.findings(&self.trees.at(remote, commit)?)?;
            self.known.insert(commit, found.iter().map(key_of).collect());
        }
        Ok(self.known[&commit].contains(key))
    }
}

impl<'a> Blame<'a> {
    pub fn new(remote: &'a Remote, trees: &'a Trees<'a>, step: &'a Move) -> Blame<'a> {
        Blame { remote, trees, step, gained: step.gained.iter().map(|it| (it.id, it)).collect() }
    }

    /// A finding stands without its commit, so one that can't be traced is left with none.
    pub fn assign(&self, probe: &dyn Probe, findings: &mut [Finding]) {
        if !probe.is_upstreams_doing() {
            return;
        }
        findings.sort_by_key(|finding| finding.level);
        let mut answers =
            Answers { remote: self.remote, trees: self.trees, probe, known: HashMap::new() };
        for finding in findings {
            let key = key_of(finding);
            let Ok(Some(mut cause)) = self.first_with(self.step.to, &key, &mut answers) else {
                return;
            };
            while let Ok(Some(earlier)) = self.merged_cause(cause, &key, &mut answers) {
                cause = earlier;
            }
            finding.commit = Some(cause.id);
            finding.subject = cause.subject.public().map(str::to_owned);
        }
    }

    /// The gained first parents of `tip`, the newest first.
    fn line_of(&self, tip: Id) -> impl Iterator<Item = &'a Commit> {
        let parent = |commit: &&Commit| self.gained.get(commit.parents.first()?).copied();
        std::iter::successors(self.gained.get(&tip).copied(), parent)
    }

    /// `tip` has the finding.
    fn first_with(
        &self,
        tip: Id,
        key: &Key,
        answers: &mut Answers<'_>,
    ) -> Result<Option<&'a Commit>> {
        let mut line = Vec::from_iter(self.line_of(tip));
        line.reverse();
        let Some(mut last) = line.len().checked_sub(1) else { return Ok(None) };
        let mut first = 0;
        while first < last {
            let middle = first.midpoint(last);
            if answers.has(line[middle].id, key)? {
                last = middle;
            } else {
                first = middle + 1;
            }
        }
        Ok(Some(line[last]))
    }

    /// The commit that has brought the finding into a branch that `merge` takes.
    fn merged_cause(
        &self,
        merge: &Commit,
        key: &Key,
        answers: &mut Answers<'_>,
    ) -> Result<Option<&'a Commit>> {
        for &side in merge.parents.iter().skip(1).filter(|it| self.gained.contains_key(it)) {
            // A branch that left before the old pin may lack a name from its very start.
            if answers.has(side, key)?
                && let Some(cause) = self.first_with(side, key, answers)?
                && let Some(&before) = cause.parents.first()
                && !answers.has(before, key)?
            {
                return Ok(Some(cause));
            }
        }
        Ok(None)
    }

    /// Nothing is safe unless every break is traced.
    pub fn safe(&self, findings: &[Finding]) -> Safe {
        let breaks = findings.iter().filter(|finding| finding.level == Level::Breaks);
        let Some(causes) = breaks.map(|it| it.commit).collect() else { return Safe::default() };
        let broken = self.with_descendants(causes);
        let all: HashSet<Id> =
            self.gained.keys().copied().filter(|it| !broken.contains(it)).collect();
        let ahead = &self.with_descendants(vec![self.step.from]) & &all;
        let broken_ones = self.step.gained.iter().filter(|it| broken.contains(&it.id));
        let last_merged =
            broken_ones.filter_map(|it| it.parents.first().copied()).find(|it| all.contains(it));
        Safe { all, ahead, last_merged }
    }

    /// The last of the move's own first parents that is safe.
    pub fn last_of(&self, safe: &Safe) -> Option<Id> {
        self.line_of(self.step.to).map(|it| it.id).find(|it| safe.ahead.contains(it))
    }

    fn with_descendants(&self, mut open: Vec<Id>) -> HashSet<Id> {
        let mut children: HashMap<Id, Vec<Id>> = HashMap::new();
        for commit in &self.step.gained {
            for parent in &commit.parents {
                children.entry(*parent).or_default().push(commit.id);
            }
        }
        let mut found = HashSet::new();
        while let Some(commit) = open.pop() {
            found.insert(commit);
            open.extend(children.remove(&commit).unwrap_or_default());
        }
        found
    }
}
