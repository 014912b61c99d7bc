//! All that CI says of a commit: its statuses and, on GitHub, its check runs.

use http::StatusCode;
use indexmap::IndexMap;
use serde::Deserialize;

use super::RestForge;
use crate::base::{Error, Result};
use crate::forge::{Report, Reporter, State};
use crate::git::Id;

const PAGE_LIMIT: usize = 30;

/// A page of check runs, or of workflow runs.
#[derive(Deserialize)]
struct Runs {
    total_count: usize,
    #[serde(alias = "workflow_runs")]
    check_runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    name: Option<String>,
    /// `None` until it has ended.
    conclusion: Option<String>,
    app: Option<App>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

impl Run {
    fn report(self, reporter: Reporter) -> Report {
        let state = match self.conclusion.as_deref() {
            None | Some("action_required") => State::Pending,
            Some("success" | "neutral" | "skipped") => State::Success,
            Some(_) => State::Failure,
        };
        Report { name: self.name.unwrap_or_default(), state, description: String::new(), reporter }
    }

    fn reporter(&self) -> Reporter {
        match self.app.as_ref().and_then(|app| app.slug.as_deref()) {
            Some("github-actions") => Reporter::Job,
            _ => Reporter::Other,
        }
    }
}

impl RestForge {
    pub(super) fn list_reports(&self, commit: Id) -> Result<Vec<Report>> {
        let mut newest = IndexMap::new();
        for status in self.list_statuses(commit)? {
            let reporter = match workflow_in(&status.name) {
                Some(workflow) if self.is_gitea() => Reporter::JobOf(workflow.to_owned()),
                _ => Reporter::Other,
            };
            let report = Report {
                name: status.name.clone(),
                state: status.state,
                description: status.description,
                reporter,
            };
            newest.insert(status.name, report);
        }
        let mut reports: Vec<Report> = newest.into_values().collect();
        if !self.is_gitea() {
            reports.extend(self.check_runs(commit)?);
        }
        Ok(reports)
    }

    /// A fine-grained token can't be given access to check runs, so it reads the workflow runs.
    fn check_runs(&self, commit: Id) -> Result<Vec<Report>> {
        if let Some(runs) = self.runs(&format!("/commits/{commit}/check-runs?filter=latest"))? {
            let report = |run: Run| {
                let reporter = run.reporter();
                run.report(reporter)
            };
            return Ok(runs.into_iter().map(report).collect());
        }
        let runs = self.runs(&format!("/actions/runs?head_sha={commit}"))?.ok_or_else(|| {
            Error::invalid(format!("{} may not read the commit's checks", self.server.token_name))
                .hint(
                    "give an app read access to checks, or a personal token read access to Actions",
                )
        })?;
        // They come newest first, and a workflow may have run several times.
        let mut newest = IndexMap::new();
        for run in runs {
            newest.entry(run.name.clone()).or_insert_with(|| run.report(Reporter::Workflow));
        }
        Ok(newest.into_values().collect())
    }

    /// `None` if the token may not read them.
    fn runs(&self, query: &str) -> Result<Option<Vec<Run>>> {
        let mut runs = Vec::new();
        for page in 1..=PAGE_LIMIT {
            let path = self.path(&format!("{query}&per_page=100&page={page}"));
            let refusals = [StatusCode::FORBIDDEN, StatusCode::NOT_FOUND];
            let Some(more) = self.client.get_unless::<Runs>(&path, &refusals)? else {
                return Ok(None);
            };
            let is_empty = more.check_runs.is_empty();
            runs.extend(more.check_runs);
            if is_empty || runs.len() >= more.total_count {
                return Ok(Some(runs));
            }
        }
        Err(Error::invalid(format!("{query} is over the limit of {PAGE_LIMIT} pages")))
    }
}

/// Gitea names the status of a job `WORKFLOW / JOB (EVENT)`.
fn workflow_in(name: &str) -> Option<&str> {
    let (job, event) = name.strip_suffix(')')?.rsplit_once(" (")?;
    let is_event = event.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    job.split_once(" / ").map(|(workflow, _)| workflow).filter(|_| is_event)
}
