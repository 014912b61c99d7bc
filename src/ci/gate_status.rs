//! The gate's commit status, and the receipts that are published with it.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::body::Mark;
use super::comment::Part;
use super::trust::{Requirement, receipt_to_publish};
use super::{GATE_LABEL, Markdown, POLICY_LABEL, Subject};
use crate::base::{Error, Result};
use crate::check::gate::{Need, merged};
use crate::config::Config;
use crate::forge::{CiEnvironment, State};
use crate::gate::{Coverage, Receipt, Verdict, shared_store};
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

/// With `markdown`, it also sets the status, from the receipts that are already published.
pub fn plan_gate(
    subject: &Subject<'_>,
    base: Option<&str>,
    markdown: Option<&dyn Markdown>,
) -> Result<GatePlan> {
    let requirement = subject.requirement(base)?;
    let published = markdown.map(|it| set_status(subject, it, &requirement, None)).transpose()?;
    // Content that has a verdict isn't built again, unless a person asks.
    let has_verdict =
        published.as_ref().is_some_and(|it| it.receipt.is_some() && it.state != State::Error);
    let should_run =
        subject.may_run(&requirement) && (CiEnvironment::get().is_manual || !has_verdict);
    let should_bisect = requirement.policy.config.ci.bisect
        && subject.may_run(&requirement)
        && (should_run || !subject.pull.iter().any(|it| Mark::Searched.is_in(&it.body, it.head)))
        && subject.untouched_bump(&requirement.policy, requirement.base)?.is_some();
    Ok(GatePlan {
        should_bisect,
        config: requirement.policy.config,
        need: requirement.need,
        should_run,
        published,
    })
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
    set_status(subject, markdown, &requirement, run)
}

fn set_status(
    subject: &Subject<'_>,
    markdown: &dyn Markdown,
    requirement: &Requirement,
    run: Option<Result<Receipt>>,
) -> Result<Published> {
    let judged = judge(subject, requirement, run);
    let error = judged.as_ref().err().cloned();
    let (state, description, receipt) =
        judged.unwrap_or_else(|it| (State::Error, it.to_string(), None));
    let (commit, context, need) =
        (subject.head, requirement.status.clone(), requirement.need.clone());
    subject.forge.set_status(commit, &context, state, &description)?;
    let published = Published { commit, context, state, description, need, receipt, error };
    if published.need.needed || published.receipt.is_some() {
        subject.comment(Part::Gate, &markdown.gate(&published));
    }
    Ok(published)
}

/// Returns the status's state and description, and the receipt that they come from.
pub(super) fn judge(
    subject: &Subject<'_>,
    requirement: &Requirement,
    run: Option<Result<Receipt>>,
) -> Result<(State, String, Option<Receipt>)> {
    if !requirement.need.needed && (run.is_none() || requirement.edits_gate) {
        return Ok((State::Success, "not needed: no gated pin moved".to_owned(), None));
    }
    if requirement.edits_gate {
        let why = format!("it edits the gate itself; a maintainer adds the label {POLICY_LABEL}");
        return Ok((State::Pending, why, None));
    }
    let (project, is_new) = (subject.project, run.is_some());
    let receipt = |key: &str| match run.transpose()? {
        Some(run) if run.key != key => Err(Error::invalid(
            "the run tested other content or other gate commands than this commit must pass",
        )
        .hint("merge the default branch, and run the gate on the result")),
        run => Ok(shared_store::find(project, key)?.into_iter().chain(run).collect()),
    };
    let (head, scope) = (project.repo.at(subject.head)?, &requirement.need.scope);
    let coverage = Coverage::by(project, &requirement.policy, &head, scope, receipt)?;
    if !coverage.has_run() {
        let how = match subject.pull.as_ref().is_some_and(|pull| pull.is_from_fork) {
            true => "a fork gets none, so a maintainer runs this commit from a branch here".into(),
            false => format!("the label {GATE_LABEL} starts one"),
        };
        return Ok((State::Pending, format!("waiting for a run on real hardware; {how}"), None));
    }
    if is_new {
        shared_store::publish(&project.repo, &subject.origin, &coverage.receipt)?;
    }
    let is_merge_covered = |tip| {
        let merge = merged(&head, &[subject.head], tip);
        merge
            .and_then(|it| Coverage::find(project, &requirement.policy, &it, scope))
            .is_ok_and(|it| it.covered)
    };
    if coverage.covered && !requirement.overtaken_by.is_none_or(is_merge_covered) {
        let why = "it passed, but the base has moved a gated pin or file since; merge the base to test the two together";
        return Ok((State::Pending, why.to_owned(), Some(coverage.receipt)));
    }
    let state = match coverage.verdict {
        Verdict::Pass => State::Success,
        Verdict::Fail => State::Failure,
        Verdict::Incomplete => State::Error,
    };
    Ok((state, coverage.receipt.tally(), Some(coverage.receipt)))
}
