//! The parts of GitHub's replies that we read. They are small, since GitHub sends nulls where
//! fuller types would fail.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::forge::{self, State};
use crate::git::{Id, RefName};

#[derive(Deserialize)]
pub struct Repository {
    pub default_branch: RefName,
}

#[derive(Deserialize)]
pub struct Release {
    pub tag_name: RefName,
}

#[derive(Deserialize)]
pub struct User {
    pub login: String,
    #[serde(rename = "type", default)]
    pub kind: String,
}

#[derive(Deserialize)]
pub struct Status {
    pub context: String,
    pub state: State,
    pub description: Option<String>,
}

/// An issue, or a comment on one.
#[derive(Deserialize)]
pub struct Post {
    pub id: u64,
    #[serde(default)]
    pub number: u64,
    #[serde(default)]
    pub html_url: String,
    pub body: Option<String>,
    pub user: Option<User>,
    /// GitHub lists pull requests among the issues.
    pub pull_request: Option<IgnoredAny>,
}

impl From<Post> for forge::Issue {
    fn from(post: Post) -> forge::Issue {
        forge::Issue {
            number: post.number,
            url: post.html_url,
            body: post.body.unwrap_or_default(),
        }
    }
}

#[derive(Deserialize)]
pub struct Pull {
    number: u64,
    html_url: String,
    body: Option<String>,
    head: Side,
    base: Side,
    /// Only in the answer about one pull request, and `None` while GitHub works it out.
    mergeable: Option<bool>,
    #[serde(default)]
    draft: bool,
    state: String,
    #[serde(default)]
    labels: Vec<Label>,
}

#[derive(Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: String,
    sha: Id,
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

impl Pull {
    /// `slug` is the repository that it was opened in.
    pub fn in_repository(self, slug: &str) -> forge::Pull {
        forge::Pull {
            number: self.number,
            url: self.html_url,
            body: self.body.unwrap_or_default(),
            is_from_fork: !self.head.repo.is_some_and(|it| it.full_name.eq_ignore_ascii_case(slug)),
            head_branch: self.head.branch,
            head: self.head.sha,
            base_branch: self.base.branch,
            is_open: self.state == "open",
            is_draft: self.draft,
            has_conflicts: self.mergeable == Some(false),
            labels: self.labels.into_iter().map(|label| label.name).collect(),
        }
    }
}
