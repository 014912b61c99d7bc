//! The parts of the replies that we read. They are small, since forges send nulls where
//! fuller types would fail.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::forge;
use crate::git::{Id, RefName};

#[derive(Deserialize)]
pub struct Repository {
    pub default_branch: RefName,
    /// Only Gitea says.
    pub has_actions: Option<bool>,
}

#[derive(Deserialize)]
pub struct Release {
    pub tag_name: RefName,
}

#[derive(Clone, Deserialize)]
pub struct User {
    #[serde(default)]
    pub id: i64,
    pub login: String,
    #[serde(rename = "type", default)]
    pub kind: String,
}

#[derive(Deserialize)]
pub struct StatusReply {
    pub context: String,
    #[serde(default)]
    pub id: u64,
    /// Gitea calls it `status`, and has more states than we set.
    #[serde(alias = "status")]
    pub state: String,
    pub description: Option<String>,
    #[serde(default)]
    pub created_at: Timestamp,
}

impl From<StatusReply> for forge::CommitStatus {
    fn from(status: StatusReply) -> forge::CommitStatus {
        let state = match &*status.state {
            "success" | "skipped" => forge::State::Success,
            "pending" => forge::State::Pending,
            "error" => forge::State::Error,
            _ => forge::State::Failure,
        };
        forge::CommitStatus {
            id: status.id,
            name: status.context,
            state,
            description: status.description.unwrap_or_default(),
            time: status.created_at,
        }
    }
}

/// An issue, or a comment on one.
#[derive(Clone, Deserialize)]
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
    /// Only in the answer about one pull request.
    mergeable_state: Option<String>,
    user: Option<User>,
    #[serde(default)]
    node_id: String,
    #[serde(default)]
    draft: bool,
    state: String,
    #[serde(default)]
    labels: Option<Vec<Label>>,
    requested_reviewers: Option<Vec<IgnoredAny>>,
    #[serde(alias = "requested_reviewers_teams")]
    requested_teams: Option<Vec<IgnoredAny>>,
    merged_at: Option<String>,
    merge_commit_sha: Option<String>,
}

#[derive(Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: String,
    /// Gitea keeps the name here once the branch is gone.
    label: Option<String>,
    /// Gitea may leave it empty then.
    sha: String,
    /// `None` when a fork has been deleted.
    repo: Option<Named>,
}

#[derive(Deserialize)]
struct Named {
    full_name: String,
}

#[derive(Deserialize)]
pub struct Label {
    pub name: String,
}

impl Pull {
    /// `slug` is the repository that it was opened in.
    pub fn in_repository(self, slug: &str, is_gitea: bool) -> forge::Pull {
        let head_repository = self.head.repo.map(|it| it.full_name);
        let requests = [self.requested_reviewers, self.requested_teams];
        forge::Pull {
            number: self.number,
            url: self.html_url,
            body: self.body.unwrap_or_default(),
            is_from_fork: !head_repository.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(slug)),
            head_repository,
            awaits_review: requests.iter().flatten().any(|asked| !asked.is_empty()),
            merge_commit: self.merged_at.and(self.merge_commit_sha).and_then(|id| Id::parse(&id)),
            head_branch: self.head.label.filter(|_| is_gitea).unwrap_or(self.head.branch),
            head: Id::parse(&self.head.sha).unwrap_or(Id::ZERO),
            base_branch: self.base.branch,
            is_open: self.state == "open",
            is_draft: self.draft,
            merge_state: self.mergeable_state,
            labels: self.labels.into_iter().flatten().map(|label| label.name).collect(),
            author: self.user,
            node: self.node_id,
        }
    }
}
