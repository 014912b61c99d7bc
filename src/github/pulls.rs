//! Pull requests. The types are small, since GitHub sends nulls where larger ones would fail.

use http::Method;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Repository;
use super::client::encode;
use crate::base::Result;
use crate::base::text::clip;
use crate::git::{Id, RefName};

/// In characters. Lists are cut to fit well before it; this is the last resort.
const BODY_LIMIT: usize = 65_536;

#[derive(Deserialize)]
pub struct Pull {
    pub number: u64,
    pub html_url: String,
    pub body: Option<String>,
    pub head: Side,
    pub base: Side,
    /// Only in the answer about one pull request, and `None` while GitHub works it out.
    pub mergeable: Option<bool>,
    #[serde(default)]
    pub draft: bool,
    state: String,
    #[serde(default)]
    labels: Vec<Label>,
}

#[derive(Deserialize)]
pub struct Side {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: Id,
    /// `None` when a fork has been deleted.
    repo: Option<Named>,
}

#[derive(Deserialize)]
struct Named {
    full_name: String,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

#[derive(Serialize)]
pub struct NewPull<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub head: &'a RefName,
    pub base: &'a RefName,
    pub draft: bool,
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn has_label(&self, name: &str) -> bool {
        self.labels.iter().any(|label| label.name.eq_ignore_ascii_case(name))
    }
}

impl Repository {
    pub fn pull(&self, number: u64) -> Result<Pull> {
        self.client.get(&self.path(&format!("/pulls/{number}")))
    }

    pub fn is_from_fork(&self, pull: &Pull) -> bool {
        !pull.head.repo.as_ref().is_some_and(|repo| repo.full_name.eq_ignore_ascii_case(&self.slug))
    }

    /// Those from this repository's own branches.
    pub fn open_pulls(&self) -> Result<Vec<Pull>> {
        let mut pulls: Vec<Pull> = self.client.list(&self.path("/pulls?state=open"))?;
        pulls.retain(|pull| !self.is_from_fork(pull));
        Ok(pulls)
    }

    /// The open one from `branch`, or else the one that was closed last.
    pub fn pull_from(&self, branch: &RefName) -> Result<Option<Pull>> {
        let head = encode(&format!("{}:{branch}", self.slug.split('/').next().unwrap_or_default()));
        let pulls: Vec<Pull> =
            self.client.list(&self.path(&format!("/pulls?state=all&head={head}")))?;
        let ours = pulls
            .into_iter()
            .filter(|pull| pull.head.branch == **branch && !self.is_from_fork(pull));
        Ok(ours.max_by_key(|pull| (pull.is_open(), pull.number)))
    }

    pub fn open_pull(&self, new: &NewPull<'_>) -> Result<Pull> {
        let new = NewPull { body: &clip(new.body, BODY_LIMIT), ..*new };
        self.client.create(&self.path("/pulls"), &json!(new), || {
            Ok(self.pull_from(new.head)?.filter(Pull::is_open))
        })
    }

    pub fn edit_pull(&self, number: u64, body: &str, close: bool) -> Result<()> {
        let body = clip(body, BODY_LIMIT);
        let change = if close {
            json!({ "body": body, "state": "closed" })
        } else {
            json!({ "body": body })
        };
        self.client
            .repeatable::<IgnoredAny>(
                Method::PATCH,
                &self.path(&format!("/pulls/{number}")),
                Some(&change),
            )
            .map(drop)
    }

    pub fn add_labels(&self, pull: &Pull, labels: &[&str]) -> Result<()> {
        let missing: Vec<&&str> = labels.iter().filter(|label| !pull.has_label(label)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let path = self.path(&format!("/issues/{}/labels", pull.number));
        self.client
            .repeatable::<IgnoredAny>(Method::POST, &path, Some(&json!({ "labels": missing })))
            .map(drop)
    }
}
