//! `automerge`: merges the bumps that nobody needs to look at.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::branch::unit_of;
use super::bump::renew_bump;
use super::merger::{MergeStep, Merger};
use super::recheck::recheck;
use super::{GATE_LABEL, Markdown, REVIEW_STATUS, Subject};
use crate::base::{Error, Result, progress};
use crate::bump::{Action, Bump, Targets};
use crate::forge::Pull;
use crate::pins::Project;

/// The result of `automerge`.
#[derive(Serialize)]
pub struct Merges {
    pub pull_requests: Vec<Merge>,
}

/// What became of one pull request.
#[derive(Serialize)]
pub struct Merge {
    pub number: u64,
    pub outcome: MergeOutcome,
    /// Why it wasn't merged.
    pub reason: Option<String>,
    pub error: Option<Error>,
}

/// Whether a pull request was merged.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum MergeOutcome {
    Merged,
    Queued,
    /// The base has changed under it, so its bump was made again.
    Renewed,
    /// For a later run, or for a person.
    Left,
    CannotTell,
}

/// A pull request's place in the order of merging.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    line: Line,
    number: u64,
}

/// Any merge costs a gated bump its receipt, so those go first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Line {
    Gated,
    Ungated,
}

/// `numbers` defaults to every open bump of a pin, pair or group that has `automerge`.
pub fn automerge(project: &Project, numbers: &[u64], merger: &Merger<'_>) -> Result<Merges> {
    let mut subject = Subject::find(project, None, None)?;
    let mut open = turns(&subject, numbers)?;
    let mut steps = BTreeMap::new();
    let mut next = 0;
    while let Some(&turn) = open.get(next) {
        let step = merger.try_repeatedly(&mut subject, turn.number);
        match step {
            // Those that were left are judged again, against the new base.
            Ok(MergeStep::Merged(_)) => {
                open.remove(next);
                next = 0;
            }
            Ok(MergeStep::Queued) => {
                open.remove(next);
            }
            _ => next += 1,
        }
        steps.insert(turn, step);
    }
    let mut pull_requests = merger.conclude(project, steps);
    pull_requests.sort_by_key(|merge| merge.number);
    Ok(Merges { pull_requests })
}

impl Merges {
    /// After a merge, takes back the statuses that it has made stale. The merge stands without
    /// that, so a failure is a warning. `project` must be fresh, since one remembers what it fetched.
    pub fn recheck_others(&self, project: &Project, markdown: &dyn Markdown) {
        if self.pull_requests.iter().all(|merge| merge.outcome != MergeOutcome::Merged) {
            return;
        }
        let errors = match recheck(project, markdown, REVIEW_STATUS) {
            Ok(done) => done.pull_requests.into_iter().filter_map(|it| it.error).collect(),
            Err(error) => vec![error],
        };
        for error in errors {
            progress::warn(&format!("another pull request's status may be stale: {error}"));
        }
    }
}

fn turns(subject: &Subject<'_>, numbers: &[u64]) -> Result<Vec<Turn>> {
    let pulls = subject.forge.open_pulls()?;
    let mut numbers = BTreeSet::from_iter(numbers.iter().copied());
    if numbers.is_empty() {
        let base = subject.origin.required_branch(&subject.forge.default_branch()?)?;
        let pins = subject.project.committed_pins(&subject.project.repo.at(base)?)?;
        let is_wanted =
            |pull: &&Pull| unit_of(&pins, pull).is_some_and(|unit| pins.is_automerged(unit));
        numbers.extend(pulls.iter().filter(is_wanted).map(|pull| pull.number));
    }
    let turn = |number| {
        let is_gated = pulls.iter().any(|it| it.number == number && it.has_label(GATE_LABEL));
        Turn { line: if is_gated { Line::Gated } else { Line::Ungated }, number }
    };
    let mut turns: Vec<Turn> = numbers.into_iter().map(turn).collect();
    turns.sort_unstable();
    Ok(turns)
}

impl Merger<'_> {
    /// Renews a stale bump only if it is the next to merge, since that merge would make the others
    /// stale again. Each line has its own next.
    fn conclude(&self, project: &Project, steps: BTreeMap<Turn, Result<MergeStep>>) -> Vec<Merge> {
        let mut first_in_line = BTreeMap::new();
        for (turn, step) in &steps {
            if matches!(step, Ok(MergeStep::Waiting(_))) {
                first_in_line.entry(turn.line).or_insert(turn.number);
            }
        }
        let mut merges = Vec::new();
        for (Turn { line, number }, step) in steps {
            let merge = match step {
                Ok(MergeStep::Merged(error)) => {
                    Merge { error, ..Merge::of(number, MergeOutcome::Merged) }
                }
                Ok(MergeStep::Queued) => Merge::of(number, MergeOutcome::Queued),
                Ok(
                    MergeStep::Waiting(reason)
                    | MergeStep::Left(reason)
                    | MergeStep::Interrupted(reason),
                ) => Merge::left(number, reason),
                Ok(MergeStep::Stale(targets)) => match first_in_line.get(&line) {
                    Some(first) => Merge::overtaken(number, &format!("#{first} is to merge first")),
                    None => self.renew(project, number, &targets),
                },
                Err(error) => Merge::failed(number, error),
            };
            if merge.outcome == MergeOutcome::Renewed {
                first_in_line.insert(line, number);
            }
            merges.push(merge);
        }
        merges
    }

    fn renew(&self, project: &Project, number: u64, targets: &Targets) -> Merge {
        if self.dry_run {
            return Merge::overtaken(number, "its bump would be made again");
        }
        let bumps = match renew_bump(project, self.markdown, targets, self.signer) {
            Ok(done) => done.bumps,
            Err(error) => return Merge::failed(number, error),
        };
        if let Some(error) = bumps.iter().find_map(Bump::error) {
            return Merge::failed(number, error.clone());
        }
        match bumps.iter().find_map(Bump::proposal).map(|proposal| proposal.action) {
            Some(Action::Opened | Action::Rebuilt) => Merge::of(number, MergeOutcome::Renewed),
            _ => Merge::overtaken(number, "there is nothing new to propose"),
        }
    }
}

impl Merge {
    fn of(number: u64, outcome: MergeOutcome) -> Merge {
        Merge { number, outcome, reason: None, error: None }
    }

    fn left(number: u64, reason: String) -> Merge {
        Merge { reason: Some(reason), ..Merge::of(number, MergeOutcome::Left) }
    }

    fn overtaken(number: u64, more: &str) -> Merge {
        Merge::left(number, format!("the base has changed under it, and {more}"))
    }

    fn failed(number: u64, error: Error) -> Merge {
        Merge { error: Some(error), ..Merge::of(number, MergeOutcome::CannotTell) }
    }
}
