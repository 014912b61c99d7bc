//! `automerge`, `recheck` and `gate propose`, and an event that is out of date.

use serde::Serialize;

use super::{Page, Report, Tone};
use crate::base::Exit;
use crate::bump::Bump;
use crate::ci::{Culprit, MergeOutcome, Merges, Rechecks};

/// `--pr event`, when the event's commit is no longer the head of an open pull request.
#[derive(Default, Serialize)]
pub struct NoPull {
    pull_request: Option<u64>,
}

impl Report for NoPull {
    fn write(&self, page: &mut Page) {
        page.line("No open pull request is at this event's commit, so there is nothing to judge.");
    }
}

impl Report for Merges {
    fn write(&self, page: &mut Page) {
        if self.pull_requests.is_empty() {
            page.line("No bump with `automerge` is open.");
        }
        for merge in &self.pull_requests {
            let (tone, words) = match merge.outcome {
                MergeOutcome::Merged => (Tone::Good, "merged".to_owned()),
                MergeOutcome::Queued => (Tone::Good, "added to the merge queue".to_owned()),
                MergeOutcome::Renewed => (
                    Tone::Quiet,
                    "not merged: the base has changed under it, so its bump was made again"
                        .to_owned(),
                ),
                MergeOutcome::Left => (
                    Tone::Quiet,
                    format!("not merged: {}", merge.reason.as_deref().unwrap_or_default()),
                ),
                MergeOutcome::CannotTell => (Tone::Unsure, "cannot tell".to_owned()),
            };
            page.lead(tone, &format!("#{}:", merge.number), words);
            if let Some(error) = &merge.error {
                page.error(error);
            }
        }
    }

    fn exit(&self) -> Exit {
        let has_error = self.pull_requests.iter().any(|merge| merge.error.is_some());
        if has_error { Exit::CannotTell } else { Exit::Fine }
    }
}

impl Report for Rechecks {
    fn write(&self, page: &mut Page) {
        if self.pull_requests.is_empty() {
            page.line("No pull request for the default branch is open.");
        }
        for recheck in &self.pull_requests {
            let number = format!("#{}:", recheck.number);
            for status in &recheck.changed {
                let context = &status.context;
                let state = status.state.name();
                page.lead(
                    Tone::Strong,
                    &number,
                    format!("{context} is {state}: {}", status.description),
                );
            }
            if let Some(error) = &recheck.error {
                page.lead(Tone::Unsure, &number, "cannot tell");
                page.error(error);
            } else if recheck.changed.is_empty() {
                page.lead(Tone::Quiet, &number, "no status has gone stale");
            }
        }
    }

    fn exit(&self) -> Exit {
        let has_error = self.pull_requests.iter().any(|recheck| recheck.error.is_some());
        if has_error { Exit::CannotTell } else { Exit::Fine }
    }
}

impl Report for Culprit {
    fn write(&self, page: &mut Page) {
        let said = match &self.first_bad {
            Some(commit) => format!(
                "the first bad commit is {} {} {}",
                self.pin,
                commit.id.short(),
                commit.subject
            ),
            None => "the bisection named no one commit".to_owned(),
        };
        page.lead(Tone::Strong, &format!("posted on #{}:", self.pull_request), said);
        match (&self.bump, &self.first_bad) {
            (Some(bump), _) => super::bump::write_bump(page, bump),
            (None, Some(_)) => page.line(
                "Nothing is proposed, since it is closed, has moved on, or has a person's commit.",
            ),
            (None, None) => {}
        }
    }

    fn exit(&self) -> Exit {
        self.bump.as_ref().map(Bump::exit).unwrap_or_default()
    }
}
