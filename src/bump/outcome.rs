//! What became of a plan.

use serde::{Serialize, Serializer};

use super::fork::SyncOutcome;
use super::{Decision, Plan};
use crate::base::{Error, Exit, Result, Text};
use crate::git::{Id, RefName};
use crate::impact::Impacts;
use crate::pins::{Move, Pins, Problem, Skipped, TestedPair};
use crate::registry::Diff;

/// A plan, and what became of it.
pub struct Bump {
    pub plan: Plan,
    pub outcome: BumpOutcome,
    /// One for each of the plan's syncs.
    pub syncs: Vec<SyncOutcome>,
    /// From applying the plan, which has notes and warnings of its own.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

/// How applying a plan ended.
#[derive(Clone)]
pub enum BumpOutcome {
    /// A dry run, or a plan with nothing to apply.
    NotApplied,
    Staged,
    Committed(Id),
    Proposed(Proposal),
    Failed(Error),
}

/// The pull request that a bump was made as.
#[derive(Clone, Debug, Serialize)]
pub struct Proposal {
    pub action: Action,
    pub number: u64,
    pub url: String,
    pub branch: RefName,
    pub draft: bool,
    /// Older pull requests that this one closed.
    pub superseded: Vec<u64>,
    /// Older ones that stay open, because a person has committed to them.
    pub kept: Vec<u64>,
    #[serde(skip)]
    pub commit: Option<Id>,
}

/// What this run did about the pull request.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Opened,
    AlreadyOpen,
    Rebuilt,
    /// A person closed it, so it is not opened again.
    Declined,
}

/// The result of one command.
#[derive(Default, Serialize)]
pub struct Bumps {
    pub bumps: Vec<Bump>,
    pub problems: Vec<Problem>,
    /// The pins and pairs that `--all` left out.
    pub manual: Vec<String>,
    /// An error for each checkout that has not followed its pin.
    pub left_behind: Vec<Error>,
}

impl Bumps {
    /// `all` is the pins of a bump that named none.
    pub fn of(bumps: Vec<Bump>, all: Option<&Pins>) -> Bumps {
        let problems = all.map(|pins| pins.problems.clone()).unwrap_or_default();
        let manual = all.map(Pins::manual_names).unwrap_or_default();
        Bumps { bumps, problems, manual, left_behind: Vec::new() }
    }

    /// Adds the malformed entries of the tables among `names`, for which nothing was planned.
    pub fn with_problems_of(mut self, pins: &Pins, names: &[String]) -> Bumps {
        let is_named = |it: &&Problem| it.table.as_ref().is_some_and(|table| names.contains(table));
        self.problems.extend(pins.problems.iter().filter(is_named).cloned());
        self
    }

    pub fn exit(&self) -> Exit {
        let bumps = self.bumps.iter().map(Bump::exit);
        let problems = self.problems.iter().map(Problem::exit);
        Exit::worst(bumps.chain(problems).chain(self.left_behind.iter().map(Error::exit)))
    }
}

impl From<Plan> for Bump {
    fn from(plan: Plan) -> Bump {
        let syncs = plan.syncs.iter().map(|sync| sync.not_pushed()).collect();
        Bump {
            plan,
            outcome: BumpOutcome::NotApplied,
            syncs,
            notes: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

impl Bump {
    /// Before the commit, which must never name what no remote has.
    pub fn push_forks(&mut self) -> Result<()> {
        for (sync, outcome) in self.plan.syncs.iter().zip(&mut self.syncs) {
            sync.push(outcome)?;
        }
        Ok(())
    }

    pub fn conclude(&mut self, outcome: Result<BumpOutcome>) {
        self.outcome = outcome.unwrap_or_else(BumpOutcome::Failed);
    }

    pub fn error(&self) -> Option<&Error> {
        match (&self.outcome, self.plan.decision()) {
            (BumpOutcome::Failed(error), _) | (_, Decision::Failed(error)) => Some(error),
            _ => None,
        }
    }

    pub fn exit(&self) -> Exit {
        self.error().map(Error::exit).unwrap_or_default()
    }

    pub fn proposal(&self) -> Option<&Proposal> {
        if let BumpOutcome::Proposed(proposal) = &self.outcome { Some(proposal) } else { None }
    }

    /// After a failure, a sync that was only planned is no longer worth a word.
    pub fn shown_syncs(&self) -> impl Iterator<Item = &SyncOutcome> {
        self.syncs.iter().filter(|sync| sync.pushed || self.error().is_none())
    }

    pub fn all_notes(&self) -> Vec<String> {
        let syncs = self.shown_syncs().flat_map(SyncOutcome::describe);
        syncs.chain(self.plan.notes.clone()).chain(self.notes.clone()).collect()
    }

    pub fn all_warnings(&self) -> impl Iterator<Item = &String> {
        self.plan.warnings.iter().chain(&self.warnings)
    }

    /// The value of `outcome` in `--json`.
    fn outcome_name(&self) -> &'static str {
        match (&self.outcome, self.plan.decision()) {
            (BumpOutcome::Failed(error), _) | (_, Decision::Failed(error)) => match error.exit() {
                Exit::Finding => "refused",
                _ => "cannot-tell",
            },
            (BumpOutcome::Staged, _) => "staged",
            (BumpOutcome::Committed(_), _) => "committed",
            (BumpOutcome::Proposed(it), _) if it.action == Action::Declined => "declined",
            (BumpOutcome::Proposed(_), _) => "proposed",
            (_, Decision::Edit(_)) => "planned",
            (_, Decision::UpToDate) => "up-to-date",
            (_, Decision::Ahead) => "ahead",
            (_, Decision::Held) => "held",
            (_, Decision::Unwatched) => "skipped",
            (_, Decision::NotChecked) => "not-checked",
        }
    }
}

/// One bump in `--json`, where the plan and its outcome share an object.
#[derive(Serialize)]
struct Document<'a> {
    name: &'a str,
    outcome: &'static str,
    commit: Option<Id>,
    pull_request: Option<&'a Proposal>,
    moves: &'a [Move],
    rehomed: bool,
    syncs: Vec<&'a SyncOutcome>,
    pair: &'a Option<TestedPair>,
    tag: &'a Option<Text>,
    skipped: &'a [Skipped],
    registry: &'a Option<Diff>,
    #[serde(skip_serializing_if = "Impacts::is_empty")]
    impact: &'a Impacts,
    files: Vec<&'a str>,
    notes: Vec<String>,
    warnings: Vec<&'a String>,
    error: Option<&'a Error>,
}

impl Serialize for Bump {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let plan = &self.plan;
        let error = self.error();
        let document = Document {
            name: &plan.name,
            outcome: self.outcome_name(),
            commit: match self.outcome {
                BumpOutcome::Committed(commit) => Some(commit),
                _ => self.proposal().and_then(|proposal| proposal.commit),
            },
            pull_request: self.proposal(),
            moves: &plan.moves,
            rehomed: plan.is_repoint,
            syncs: self.shown_syncs().collect(),
            pair: &plan.pair,
            tag: &plan.tag,
            skipped: &plan.skipped,
            registry: &plan.registry,
            impact: &plan.impact,
            files: plan.edits().iter().filter(|_| error.is_none()).map(|it| &*it.path).collect(),
            notes: self.all_notes(),
            warnings: self.all_warnings().collect(),
            error,
        };
        document.serialize(serializer)
    }
}
