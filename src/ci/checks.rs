//! The checks that a bump waits for: those that have reported, and those that are still to.

use std::collections::BTreeSet;

use super::review::READY;
use super::staleness::OurCommit;
use super::workflows::{OUR_NAMES, Workflow};
use super::{REVIEW_STATUS, Subject};
use crate::base::{Error, Result};
use crate::config::ForgeKind;
use crate::forge::{Pull, Report, Reporter, State};
use crate::git::Id;
use crate::pins::Pins;

/// How many of the base's commits are asked for their CI. The newest may be seconds old.
const RECENT_COMMITS: usize = 5;

/// What CI says of one bump.
pub(super) struct Checks<'a> {
    subject: &'a Subject<'a>,
    pull: &'a Pull,
    base: Id,
    gate_status: Option<&'a str>,
    workflows: Vec<Workflow>,
    reports: Vec<Report>,
}

impl<'a> Checks<'a> {
    pub fn read(
        subject: &'a Subject<'a>,
        pull: &'a Pull,
        pins: &'a Pins,
        base: Id,
    ) -> Result<Checks<'a>> {
        Ok(Checks {
            subject,
            pull,
            base,
            gate_status: pins.config.gate.as_ref().map(|gate| gate.status_name()),
            workflows: Workflow::all_in(&subject.project.repo.at(base)?, subject.forge.kind())?,
            reports: subject.forge.reports(pull.head)?,
        })
    }

    /// A check of the project's own that has failed.
    pub fn failed(&self) -> Option<&Report> {
        let has_failed = |report: &&Report| matches!(report.state, State::Failure | State::Error);
        self.reports.iter().filter(has_failed).find(|report| !self.is_ours(report))
    }

    /// Any check that has not passed. Our own jobs don't count, since their verdicts are statuses.
    pub fn unpassed(&self) -> Option<&Report> {
        let counts = |report: &&Report| report.reporter == Reporter::Other || !self.is_ours(report);
        self.reports.iter().filter(counts).find(|report| report.state != State::Success)
    }

    /// Whether any check of the project's own has reported.
    pub fn has_project_ci(&self) -> bool {
        self.reports.iter().any(|report| !self.is_ours(report))
    }

    /// Says which check has not reported yet, and is sure to.
    pub fn missing(&self, ours: OurCommit, paths: &BTreeSet<String>) -> Result<Option<String>> {
        if let Some(name) = self.missing_required()? {
            return Ok(Some(format!("the required check {name} has not reported")));
        }
        if self.has_project_ci() {
            return Ok(None);
        }
        let expected = self.expected(ours, paths)?;
        Ok(expected.map(|name| format!("the base has CI, such as {name}, and none has reported")))
    }

    fn missing_required(&self) -> Result<Option<String>> {
        // The jobs' names are hidden from this token. GitHub's merge state covers them.
        if self.reports.iter().any(|report| report.reporter == Reporter::Workflow) {
            return Ok(None);
        }
        let forge = &self.subject.forge;
        let has_reported = |required: &String| {
            let glob =
                globset::Glob::new(required).ok().filter(|_| forge.kind() == ForgeKind::Gitea);
            let glob = glob.map(|glob| glob.compile_matcher());
            self.reports.iter().any(|report| {
                report.name == *required
                    || glob.as_ref().is_some_and(|it| it.is_match(&report.name))
            })
        };
        let branch = self.pull.base_branch.parse().map_err(Error::invalid)?;
        Ok(forge.required_statuses(&branch)?.into_iter().find(|name| !has_reported(name)))
    }

    /// The name of some CI of the base that runs for pull requests too.
    fn expected(&self, ours: OurCommit, paths: &BTreeSet<String>) -> Result<Option<String>> {
        let mut theirs = self.workflows.iter().filter(|workflow| !workflow.is_ours);
        let started = theirs.find(|it| it.starts_for(&self.pull.base_branch, paths));
        if started.is_some() && self.subject.forge.runs_workflows()? {
            return Ok(started.map(|workflow| workflow.name.clone()));
        }
        let mut commits = self.subject.project.repo.latest_tips(self.base, RECENT_COMMITS)?;
        if !commits.contains(&ours.parent) {
            commits.push(ours.parent);
        }
        let mut services = BTreeSet::new();
        for commit in commits {
            for report in self.theirs_on(commit)? {
                match (report.reporter, started) {
                    (Reporter::Other, _) => {
                        services.insert(report.name);
                    }
                    (_, Some(workflow)) => return Ok(Some(workflow.name.clone())),
                    (_, None) => {}
                }
            }
        }
        if started.is_none() {
            // A status with the name of a job is that job's, and no workflow starts here.
            services.retain(|name| !self.workflows.iter().any(|it| it.has_job(name)));
        }
        if services.is_empty() {
            return Ok(None);
        }
        let push_only = self.push_only_services()?;
        Ok(services.into_iter().find(|name| !push_only.contains(name)))
    }

    /// No file tells when an outside service runs, but the last merge does: one that reported on
    /// the merge, and not on the pull request, runs only on pushes.
    fn push_only_services(&self) -> Result<BTreeSet<String>> {
        let names_on = |commit| -> Result<BTreeSet<String>> {
            Ok(self.theirs_on(commit)?.into_iter().map(|report| report.name).collect())
        };
        match self.subject.forge.last_merged(&self.pull.base_branch)? {
            Some(Pull { merge_commit: Some(merge), head, .. }) if head != Id::ZERO => {
                // A service may give its pull requests' statuses other names than its pushes'.
                if names_on(head)?.is_empty() { names_on(merge) } else { Ok(BTreeSet::new()) }
            }
            _ => Ok(BTreeSet::new()),
        }
    }

    fn theirs_on(&self, commit: Id) -> Result<Vec<Report>> {
        let mut reports = self.subject.forge.reports(commit)?;
        reports.retain(|report| !self.is_ours(report));
        Ok(reports)
    }

    fn is_ours(&self, report: &Report) -> bool {
        let name = &*report.name;
        let is_our_workflow = |name: &str| {
            OUR_NAMES.contains(&name)
                || self.workflows.iter().any(|it| it.is_ours && it.name == name)
        };
        match &report.reporter {
            Reporter::JobOf(workflow) => is_our_workflow(workflow),
            Reporter::Workflow => is_our_workflow(name),
            Reporter::Job => {
                let mut owners = self.workflows.iter().filter(|it| it.has_job(name)).peekable();
                owners.peek().is_some() && owners.all(|workflow| workflow.is_ours)
            }
            Reporter::Other => {
                let bare = name.split_once(" (").map_or(name, |(bare, _)| bare);
                bare == REVIEW_STATUS
                    || OUR_NAMES.contains(&name)
                    || Some(name) == self.gate_status
                    || report.description == READY
            }
        }
    }
}
