//! `gate propose`: posts what a bisection found, and proposes the newest good pins.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::body::{BISECTED, Mark};
use super::branch::branch_name;
use super::proposer::{Occasion, Proposer, Rebuild, Signer};
use super::{Markdown, Subject, review};
use crate::base::text::clip;
use crate::base::{Error, Result, disk};
use crate::bisect::{Bisection, PinCommits};
use crate::bump::{Bump, BumpOutcome, Planner, Rollback};
use crate::check::CheckRequest;
use crate::config::CommitNote;
use crate::git::{Commit, Id, RefName};

const MARKER: &str = "<!-- onebit-pins:culprit -->";
const SIZE_LIMIT: u64 = 64 << 20;

/// The part of `gate bisect --json` that is needed here. It comes from a job that ran upstream's
/// code, so it only picks among the commits that the pull request brings.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "the result of `gate bisect --json`")]
pub struct BisectionSummary {
    pin: String,
    first_bad: Option<CommitId>,
    newest_good: PinCommits,
    cells: Vec<String>,
    confidence: f64,
}

#[derive(Serialize, Deserialize)]
struct CommitId {
    id: Id,
}

/// What is posted about a bisection.
#[derive(Serialize)]
pub struct Culprit {
    pub pull_request: u64,
    pub pin: String,
    /// `None` when the search named no one commit.
    pub first_bad: Option<Commit>,
    pub cells: Vec<String>,
    pub confidence: f64,
    /// The move to the newest good pins, unless a person has had a hand in the pull request.
    pub bump: Option<Bump>,
    /// Of the pin's repository.
    #[serde(skip)]
    pub home_page: Option<String>,
    /// Of the run that searched.
    #[serde(skip)]
    pub run_page: Option<String>,
}

impl BisectionSummary {
    pub fn of(found: &Bisection) -> BisectionSummary {
        BisectionSummary {
            pin: found.pin.clone(),
            first_bad: found.first_bad.as_ref().map(|commit| CommitId { id: commit.id }),
            newest_good: found.newest_good.clone(),
            cells: found.failing_cells().into_iter().take(20).collect(),
            confidence: found.confidence,
        }
    }

    pub fn read(path: &Path) -> Result<BisectionSummary> {
        if path.metadata().is_ok_and(|file| file.len() > SIZE_LIMIT) {
            return Err(Error::invalid(format!("{} is over the limit of 64 MiB", path.display())));
        }
        disk::read_json(path)?.ok_or_else(|| {
            Error::invalid(format!("there is no file {}", path.display()))
                .hint("`gate bisect --json` prints its content")
        })
    }
}

/// The failing pull request is closed last, so that a run which dies is finished by the next.
pub fn propose_good_pins(
    subject: &Subject<'_>,
    markdown: &dyn Markdown,
    found: BisectionSummary,
    signer: Signer,
) -> Result<Culprit> {
    let pull = subject.pull.as_ref().ok_or_else(|| Error::invalid("this needs --pr N"))?;
    let project = subject.project;
    let forge = &*subject.forge;
    let check = review::check_pull(subject, CheckRequest::default())?;
    let foreign = |what: String| {
        Error::invalid(format!("the bisection names {what}, which #{} doesn't bring", pull.number))
            .hint("bisect this pull request's own pins")
    };
    let move_of = |name: &String| {
        let step = check.moves.iter().find(|step| step.pin == *name);
        step.ok_or_else(|| foreign(format!("a move of {}", clip(name, 60))))
    };
    let gained = |name: &String, id: Id| {
        let commit = move_of(name)?.gained.iter().find(|commit| commit.id == id);
        commit.cloned().ok_or_else(|| foreign(id.short()))
    };
    for (name, &id) in &found.newest_good {
        if move_of(name)?.from != id {
            gained(name, id)?;
        }
    }
    let mut culprit = Culprit {
        pull_request: pull.number,
        first_bad: found.first_bad.map(|commit| gained(&found.pin, commit.id)).transpose()?,
        home_page: move_of(&found.pin)?.pages.new.clone(),
        run_page: forge.run_page(),
        pin: found.pin,
        cells: found.cells,
        confidence: found.confidence,
        bump: None,
    };
    let text = markdown.culprit(&culprit);
    forge.upsert_comment(pull.number, MARKER, &|_| text.clone())?;

    let base_branch: RefName = pull.base_branch.parse().map_err(Error::invalid)?;
    let base = subject.origin.required_branch(&base_branch)?;
    let repo = &project.repo;
    let snapshot = project.repo.at(base)?;
    let pins = project.committed_pins(&snapshot)?.landing_on(Some(&base_branch), repo)?;
    let (Some(bad), Some((unit, _))) = (&culprit.first_bad, subject.untouched_bump(&pins, base)?)
    else {
        return subject.mark(Mark::Searched).map(|()| culprit);
    };
    let why = clip(&format!("fails {}", culprit.cells.join(", ")), 200);
    let rollback = Rollback {
        pin: culprit.pin.clone(),
        bad: CommitNote { commit: bad.id, why },
        good: found.newest_good,
    };
    let planner = Planner::new(project.cache()?, &pins, snapshot);
    let mut bump = Bump::from(planner.plan_rollback(unit.name(), &rollback));
    if bump.plan.has_edits() {
        let branch =
            format!("{}-without-{}", branch_name(&planner, unit, &bump.plan)?, bad.id.short());
        let proposer = Proposer {
            project,
            forge,
            origin: &subject.origin,
            base_branch,
            base,
            markdown,
            signer,
            pins: &pins,
            rebuild: Rebuild::IfUnfit,
        };
        let preface = format!("{BISECTED}\n{text}\nThis takes the place of #{}.\n\n", pull.number);
        let branch = branch.parse().map_err(Error::invalid)?;
        let outcome = proposer.propose(&bump.plan, branch, &Occasion::Bisection(preface));
        bump.conclude(outcome.map(BumpOutcome::Proposed));
    }
    if bump.error().is_none() {
        subject.mark(Mark::Searched)?;
    }
    culprit.bump = Some(bump);
    Ok(culprit)
}
