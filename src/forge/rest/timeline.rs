//! When a pull request got a label, and where its branch was then.

use http::StatusCode;
use jiff::Timestamp;
use serde::Deserialize;

use super::RestForge;
use super::client::encode;
use super::models::Label;
use crate::base::Result;
use crate::forge::{Labelling, Pull};
use crate::git::Id;

/// An entry of a pull request's timeline.
#[derive(Deserialize)]
struct Event {
    #[serde(alias = "type", default)]
    event: String,
    created_at: Option<Timestamp>,
    label: Option<Label>,
    /// On Gitea: "1" for a label that is added, and a [`Push`] for a push.
    body: Option<String>,
    /// On GitHub: the id of a commit.
    sha: Option<String>,
}

/// A push, on Gitea. A forced one lists the old and the new head, and any other its commits.
#[derive(Deserialize)]
struct Push {
    is_force_push: bool,
    commit_ids: Option<Vec<Id>>,
}

/// An entry of GitHub's log of pushes.
#[derive(Deserialize)]
struct Activity {
    after: Id,
    timestamp: Timestamp,
}

impl Event {
    fn adds(&self, label: &str) -> bool {
        let is_addition =
            self.event == "labeled" || self.event == "label" && self.body.as_deref() == Some("1");
        is_addition && self.label.as_ref().is_some_and(|it| it.name.eq_ignore_ascii_case(label))
    }

    fn push(&self) -> Option<Push> {
        let body = self.body.as_ref().filter(|_| self.event == "pull_push")?;
        serde_json::from_str(body).ok()
    }
}

impl RestForge {
    pub(super) fn find_labelling(&self, pull: &Pull, label: &str) -> Result<Option<Labelling>> {
        let path = self.path(&format!("/issues/{}/timeline", pull.number));
        let events: Vec<Event> = self.client.list_unlinked(&path)?;
        let Some(index) = events.iter().rposition(|event| event.adds(label)) else {
            return Ok(None);
        };
        let Some(time) = events[index].created_at else { return Ok(None) };
        let (earlier, later) = events.split_at(index);
        if self.is_gitea() {
            return Ok(Some(Labelling { time, head: head_between(earlier, later) }));
        }
        let logged = match &pull.head_repository {
            Some(repository) => self.logged_tip(repository, &pull.head_branch, time)?,
            None => None,
        };
        // The timeline sorts commits by their own dates, so it is only the second choice.
        let listed = || earlier.iter().rev().find_map(|event| Id::parse(event.sha.as_ref()?));
        Ok(Some(Labelling { time, head: logged.or_else(listed) }))
    }

    pub(super) fn logged_tip(
        &self,
        repository: &str,
        branch: &str,
        time: Timestamp,
    ) -> Result<Option<Id>> {
        if self.is_gitea() {
            return Ok(None);
        }
        let name = encode(&format!("refs/heads/{branch}"));
        let path = format!("/repos/{repository}/activity?ref={name}&per_page=100");
        let absent = [StatusCode::NOT_FOUND, StatusCode::FORBIDDEN];
        let newest_first: Vec<Activity> =
            self.client.get_unless(&path, &absent)?.unwrap_or_default();
        Ok(newest_first.iter().find(|push| push.timestamp <= time).map(|push| push.after))
    }
}

/// The head at a point of Gitea's timeline.
fn head_between(earlier: &[Event], later: &[Event]) -> Option<Id> {
    let next = later.iter().find_map(Event::push);
    if let Some(Push { is_force_push: true, commit_ids }) = next {
        return commit_ids?.first().copied();
    }
    // A label that came with the pull request is listed before its first commits.
    let push = earlier.iter().rev().find_map(Event::push).or(next)?;
    push.commit_ids?.last().copied()
}
