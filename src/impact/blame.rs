//! Finds the upstream commit that caused each finding, by bisecting the move.

use std::collections::{HashMap, HashSet};

use super::finding::{Finding, Kind, Level};
use super::probe::Probe;
use super::trees::Trees;
use crate::base::Result;
use crate::git::{Commit, Id, Remote};
use crate::pins::Move;

/// With more findings than this, the first are enough to start from.
const MOST_BLAMED: usize = 25;

pub(super) struct Blame<'a> {
    remote: &'a Remote,
    trees: &'a Trees<'a>,
    /// The first parents that the move gains, the oldest first.
    line: Vec<&'a Commit>,
}

impl<'a> Blame<'a> {
    pub fn new(remote: &'a Remote, trees: &'a Trees<'a>, step: &'a Move) -> Blame<'a> {
        let gained: HashMap<Id, &Commit> = step.gained.iter().map(|it| (it.id, it)).collect();
        let parent = |commit: &&Commit| gained.get(commit.parents.first()?).copied();
        let mut line: Vec<&Commit> =
            std::iter::successors(gained.get(&step.to).copied(), parent).collect();
        line.reverse();
        Blame { remote, trees, line }
    }

    /// A finding stands without its commit, so one that can't be traced is left with none.
    pub fn assign(&mut self, probe: &dyn Probe, findings: &mut [Finding]) {
        if !probe.is_upstreams_doing() {
            return;
        }
        findings.sort_by_key(|finding| finding.level);
        let mut known = HashMap::new();
        for finding in findings.iter_mut().take(MOST_BLAMED) {
            let Ok(Some(commit)) = self.first_with(probe, finding, &mut known) else { return };
            finding.commit = Some(commit.id);
            finding.subject = commit.subject.public().map(str::to_owned);
        }
    }

    /// `known` has the findings at each place of the line that has been asked about.
    fn first_with(
        &self,
        probe: &dyn Probe,
        finding: &Finding,
        known: &mut HashMap<usize, HashSet<(Kind, String, bool)>>,
    ) -> Result<Option<&'a Commit>> {
        let key = |it: &Finding| (it.kind, it.name.clone(), it.level == Level::Breaks);
        let Some(mut last) = self.line.len().checked_sub(1) else { return Ok(None) };
        let mut first = 0;
        while first < last {
            let middle = first.midpoint(last);
            let found = match known.remove(&middle) {
                Some(found) => found,
                None => {
                    let commit = self.line[middle].id;
                    self.remote.fetch_trees(&[commit])?;
                    probe.findings(&self.trees.at(self.remote, commit)?)?.iter().map(key).collect()
                }
            };
            if found.contains(&key(finding)) {
                last = middle;
            } else {
                first = middle + 1;
            }
            known.insert(middle, found);
        }
        Ok(Some(self.line[last]))
    }

    /// The commit before the first break. `None` unless every break is traced.
    pub fn last_safe(&self, findings: &[Finding]) -> Option<Id> {
        let breaks = findings.iter().filter(|finding| finding.level == Level::Breaks);
        let place =
            |finding: &Finding| self.line.iter().position(|it| Some(it.id) == finding.commit);
        let first = breaks.map(place).collect::<Option<Vec<usize>>>()?.into_iter().min()?;
        Some(self.line[first.checked_sub(1)?].id)
    }
}
