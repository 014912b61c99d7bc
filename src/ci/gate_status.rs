//! The gate's commit status, and the receipts that are published with it.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::body::Mark;
use super::claim::{BISECTING, RUNNING, StatusLog};
use super::comment::Part;
use super::standing::{Standing, awaits_run_after_set_aside};
use super::trust::{Requirement, receipt_to_publish};
use super::{GATE_LABEL, Markdown, Subject};
use crate::base::{Error, Result, progress};
use crate::check::gate::Need;
use crate::config::Config;
use crate::forge::{CiEnvironment, CommitStatus, Pull, State};
use crate::gate::Receipt;
use crate::git::Id;

/// The commit status that was set.
#[derive(Serialize)]
pub struct Published {
    pub commit: Id,
    pub context: String,
    pub state: State,
    pub description: String,
    #[serde(flatten)]
    pub need: Need,
    #[serde(skip)]
    pub receipt: Option<Receipt>,
    /// Why the gate couldn't be judged. The status says so too.
    #[serde(skip)]
    pub error: Option<Error>,
}

/// What the first job of the gate's workflow finds out about a pull request.
pub struct GatePlan {
    pub config: Arc<Config>,
    pub need: Need,
    /// Whether the hardware job is to run.
    pub should_run: bool,
    /// Whether a failure is then bisected unasked.
    pub should_bisect: bool,
    pub published: Option<Published>,
}

impl Published {
    pub(super) fn of(
        subject: &Subject<'_>,
        requirement: &Requirement,
        judged: Result<Standing>,
    ) -> Published {
        let error = judged.as_ref().err().cloned();
        let standing =
            judged.unwrap_or_else(|it| Standing::without_receipt(State::Error, it.to_string()));
        Published {
            commit: subject.head,
            context: requirement.status.clone(),
            state: standing.state,
            description: standing.description,
            need: requirement.need.clone(),
            receipt: standing.receipt,
            error,
        }
    }

    /// Sets the status and updates the comment. Returns the status's id.
    pub(super) fn post(&self, subject: &Subject<'_>, markdown: &dyn Markdown) -> Result<u64> {
        let id =
            subject.forge.set_status(self.commit, &self.context, self.state, &self.description)?;
        if self.need.needed || self.receipt.is_some() {
            subject.comment(Part::Gate, &markdown.gate(self));
        }
        Ok(id)
    }

    /// Posts it as a claim, and says whether that is the one which `holder` then finds.
    fn claim(
        &self,
        subject: &Subject<'_>,
        markdown: &dyn Markdown,
        holder: fn(&StatusLog) -> Option<&CommitStatus>,
    ) -> Result<bool> {
        let id = self.post(subject, markdown)?;
        let log = StatusLog::read(&*subject.forge, self.commit, &self.context)?;
        Ok(CiEnvironment::get().wants_fresh_run || holder(&log).is_none_or(|first| first.id == id))
    }
}

/// With `markdown`, it also sets the status, from the receipts that are already published.
pub fn plan_gate(
    subject: &Subject<'_>,
    base: Option<&str>,
    markdown: Option<&dyn Markdown>,
) -> Result<GatePlan> {
    let requirement = subject.requirement(base)?;
    let should_run = subject.may_run(&requirement);
    let mut plan = GatePlan {
        config: Arc::clone(&requirement.policy.config),
        need: requirement.need.clone(),
        should_run,
        should_bisect: should_run
            && requirement.policy.config.ci.bisect
            && subject.untouched_bump(&requirement.policy, requirement.base)?.is_some(),
        published: None,
    };
    if let Some(markdown) = markdown {
        plan.published = Some(plan.announce(subject, markdown, &requirement)?);
    }
    Ok(plan)
}

impl GatePlan {
    /// Sets the status, and gives up the work that is done or that another job has claimed.
    fn announce(
        &mut self,
        subject: &Subject<'_>,
        markdown: &dyn Markdown,
        requirement: &Requirement,
    ) -> Result<Published> {
        let job = CiEnvironment::get();
        // Read before the receipts, since a run stores its receipt before it ends its claim.
        let log = StatusLog::read(&*subject.forge, subject.head, &requirement.status)?;
        let judged = subject.standing(requirement, None);
        let has_verdict = judged.as_ref().is_ok_and(Standing::has_verdict);
        let mut published = Published::of(subject, requirement, judged);
        if has_verdict && !job.is_manual {
            self.should_run = false;
            self.should_bisect &= published.state == State::Failure
                && !subject.pull.iter().any(|it| Mark::Searched.is_in(&it.body, it.head))
                && (job.wants_fresh_run || log.bisecting().is_none());
        }
        let is_open = !has_verdict && !requirement.edits_gate;
        let run = job.run_id.map(|id| format!(" in run {id}")).unwrap_or_default();
        match log.running().filter(|_| is_open && !job.wants_fresh_run) {
            Some(claim) => {
                self.should_run = false;
                self.should_bisect = false;
                published.state = claim.state;
                published.description.clone_from(&claim.description);
            }
            None if job.is_ci && self.should_run && is_open && requirement.need.needed => {
                published.state = State::Pending;
                published.description = format!("{RUNNING}{run}");
                published.receipt = None;
                self.should_run = published.claim(subject, markdown, StatusLog::running)?;
                self.should_bisect &= self.should_run;
            }
            None if job.is_ci && self.should_bisect && !self.should_run => {
                published.description = format!("{BISECTING}{run}: {}", published.description);
                self.should_bisect = published.claim(subject, markdown, StatusLog::bisecting)?;
            }
            None => {
                published.post(subject, markdown)?;
                return confirm(subject, markdown, requirement, published, None);
            }
        }
        Ok(published)
    }
}

/// Sets the status from the receipts in `files`, or else from one that is stored.
pub fn publish_gate(
    subject: &Subject<'_>,
    markdown: &dyn Markdown,
    base: Option<&str>,
    files: &[PathBuf],
) -> Result<Published> {
    let requirement = subject.requirement(base)?;
    let run = receipt_to_publish(subject.project, &requirement, subject.head, files);
    let published =
        Published::of(subject, &requirement, subject.standing(&requirement, run.clone()));
    published.post(subject, markdown)?;
    let published = confirm(subject, markdown, &requirement, published, run)?;
    // A job that did this would start itself again after each run that is incomplete.
    if !CiEnvironment::get().is_ci
        && published.state == State::Error
        && published.receipt.as_ref().is_some_and(awaits_run_after_set_aside)
    {
        ask_for_run(subject)?;
    }
    Ok(published)
}

/// Only a label that is new starts the workflows.
fn ask_for_run(subject: &Subject<'_>) -> Result<()> {
    let may_run = |pull: &&Pull| pull.is_open && !pull.is_from_fork && pull.head == subject.head;
    let Some(pull) = subject.pull.as_ref().filter(may_run) else { return Ok(()) };
    let forge = &*subject.forge;
    forge.remove_label(pull, GATE_LABEL)?;
    forge.add_labels(&forge.pull(pull.number)?, &[GATE_LABEL])?;
    progress::note(&format!("added the label {GATE_LABEL} again, which starts a new run"));
    Ok(())
}

/// If the base moved while a green was being set, `recheck` may have come too early to see it.
fn confirm(
    subject: &Subject<'_>,
    markdown: &dyn Markdown,
    requirement: &Requirement,
    published: Published,
    run: Option<Result<Receipt>>,
) -> Result<Published> {
    if published.state != State::Success || !requirement.need.needed || !requirement.follows_tip {
        return Ok(published);
    }
    let tip = subject.origin.required_branch(&subject.forge.default_branch()?)?;
    if tip == requirement.base {
        return Ok(published);
    }
    let newer = subject.requirement(Some(&tip.to_string()))?;
    let published = Published::of(subject, &newer, subject.standing(&newer, run));
    published.post(subject, markdown)?;
    Ok(published)
}
