//! What the stand-in remembers, and how each thing looks as JSON.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::history::History;
use super::releases::Releases;

/// An issue, or a pull request: they share their numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Issue {
    pub number: usize,
    pub author: String,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    /// The users and teams that are asked for a review.
    pub reviewers: Vec<String>,
    pub open: bool,
    pub closed_by: Option<String>,
    pub pull: Option<Branches>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Branches {
    pub head: String,
    pub head_sha: String,
    pub base: String,
    pub base_sha: String,
    /// The `owner/name` that holds `head`.
    pub head_repo: String,
    pub draft: bool,
    pub merged: bool,
    pub merge_commit: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comment {
    pub id: usize,
    pub issue: usize,
    pub author: String,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub sha: String,
    pub author: String,
    pub context: String,
    pub state: String,
    pub description: String,
    pub target_url: Option<String>,
}

#[derive(Default)]
pub struct State {
    /// The folder that holds `owner/name.git`.
    pub remotes: PathBuf,
    pub repository: String,
    pub server_url: String,
    pub issues: Vec<Issue>,
    pub comments: Vec<Comment>,
    pub statuses: Vec<Status>,
    /// The tag of each repository's latest release.
    pub releases: BTreeMap<String, String>,
    /// Those of `repository`.
    pub own_releases: Releases,
    /// GitHub works `mergeable` out in the background, and says null until then.
    pub mergeable_unknown: bool,
    /// What a pull request without conflicts has in place of "clean".
    pub merge_state: Option<&'static str>,
    pub labels: Vec<String>,
    /// The statuses that a ruleset requires on every branch.
    pub required: Vec<String>,
    /// The pull requests in the merge queue, if there is one.
    pub queue: Option<Vec<usize>>,
    /// Whether the variables of a GitHub App are set.
    pub has_app: bool,
    pub allows_only_squash: bool,
    /// Why the merge queue has dropped whatever isn't in it.
    pub queue_removal: Option<&'static str>,
    pub history: History,
    /// Fixed replies, by operation.
    pub answers: BTreeMap<String, Value>,
}

impl Issue {
    pub fn branches(&self) -> &Branches {
        self.pull.as_ref().expect("an issue, not a pull request")
    }
}

pub fn user(login: &str) -> Value {
    json!({ "login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" } })
}

impl State {
    pub fn git(&self, repository: &str, arguments: &[&str]) -> Option<String> {
        let mut git = Command::new(which::which("git").unwrap());
        git.env_clear().env("PATH", std::env::var("PATH").unwrap());
        git.env("GIT_CONFIG_NOSYSTEM", "1").arg("-C").arg(self.folder(repository));
        let output = git.args(arguments).output().unwrap();
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    pub fn folder(&self, repository: &str) -> PathBuf {
        self.remotes.join(format!("{repository}.git"))
    }

    pub fn tip(&self, repository: &str, branch: &str) -> Option<String> {
        self.git(repository, &["rev-parse", "--verify", &format!("refs/heads/{branch}")])
    }

    /// An open pull request follows its branch, and closes when the branch is deleted.
    /// Its `base_sha` moves only with its head, so it goes stale as GitHub's does.
    pub fn follow_branches(&mut self) {
        for index in 0..self.issues.len() {
            let Issue { open: true, pull: Some(mut pull), number, .. } = self.issues[index].clone()
            else {
                continue;
            };
            match self.tip(&pull.head_repo, &pull.head) {
                None => self.issues[index].open = false,
                Some(tip) if tip != pull.head_sha => {
                    let from = self.folder(&pull.head_repo).display().to_string();
                    let refspec = format!("+refs/heads/{}:refs/pull/{number}/head", pull.head);
                    let fetch = ["fetch", "--quiet", "--no-auto-gc", &from, &refspec];
                    self.git(&self.repository, &fetch).unwrap();
                    pull.head_sha = tip;
                    pull.base_sha = self.tip(&self.repository, &pull.base).unwrap();
                    self.issues[index].pull = Some(pull);
                }
                Some(_) => {}
            }
        }
    }

    pub fn open(&mut self, issue: Issue) -> usize {
        let number = self.issues.len() + 1;
        self.issues.push(Issue { number, open: true, ..issue });
        self.follow_branches();
        number
    }

    pub fn comment(&mut self, issue: usize, author: &str, body: &str) -> &Comment {
        let id = self.comments.last().map_or(9000, |last| last.id + 1);
        self.comments.push(Comment { id, issue, author: author.into(), body: body.into() });
        self.comments.last().unwrap()
    }

    fn page(&self, issue: &Issue) -> String {
        let kind = if issue.pull.is_some() { "pull" } else { "issues" };
        format!("{}/{}/{kind}/{}", self.server_url, self.repository, issue.number)
    }

    pub fn repository_json(&self, name: &str) -> Value {
        let (owner, short) = name.split_once('/').unwrap();
        json!({
            "full_name": name, "name": short, "owner": user(owner), "default_branch": "main",
            "html_url": format!("{}/{name}", self.server_url), "has_issues": true,
            "clone_url": format!("{}/{name}.git", self.server_url),
        })
    }

    fn shared_json(&self, issue: &Issue) -> Value {
        json!({
            "number": issue.number, "title": issue.title, "user": user(&issue.author),
            "body": Some(&issue.body).filter(|body| !body.is_empty()),
            "state": if issue.open { "open" } else { "closed" },
            "closed_at": (!issue.open).then_some("2026-01-02T00:00:00Z"),
            "labels": labels_json(issue), "html_url": self.page(issue),
        })
    }

    pub fn issue_json(&self, issue: &Issue) -> Value {
        let mut json = self.shared_json(issue);
        json["closed_by"] = issue.closed_by.as_deref().map(user).into();
        if issue.pull.is_some() {
            json["pull_request"] = json!({ "html_url": self.page(issue) });
        }
        json
    }

    /// As a list shows it, without `merged` and `mergeable`.
    pub fn listed_pull_json(&self, issue: &Issue) -> Value {
        let (mut json, pull) = (self.shared_json(issue), issue.branches());
        let side = |repository: &str, branch: &str, sha: &str| {
            let owner = repository.split('/').next().unwrap();
            json!({
                "ref": branch, "sha": sha, "label": format!("{owner}:{branch}"),
                "user": user(owner), "repo": self.repository_json(repository),
            })
        };
        json["head"] = side(&pull.head_repo, &pull.head, &pull.head_sha);
        json["base"] = side(&self.repository, &pull.base, &pull.base_sha);
        json["node_id"] = format!("PR_{}", issue.number).into();
        json["draft"] = pull.draft.into();
        json["requested_reviewers"] = issue.reviewers.iter().map(|name| user(name)).collect();
        json["merge_commit_sha"] = pull.merge_commit.clone().into();
        json["merged_at"] = pull.merged.then_some("2026-01-02T00:00:00Z").into();
        json
    }

    pub fn pull_json(&self, issue: &Issue) -> Value {
        let (mut json, pull) = (self.listed_pull_json(issue), issue.branches());
        let merge = ["merge-tree", "--write-tree", &pull.base, &pull.head_sha];
        let mergeable = (issue.open && !self.mergeable_unknown)
            .then(|| self.git(&self.repository, &merge).is_some());
        json["merged"] = pull.merged.into();
        json["mergeable"] = mergeable.into();
        json["mergeable_state"] = mergeable
            .map_or(
                "unknown",
                |clean| if clean { self.merge_state.unwrap_or("clean") } else { "dirty" },
            )
            .into();
        json
    }

    pub fn comment_json(&self, comment: &Comment) -> Value {
        let page = self.page(&self.issues[comment.issue - 1]);
        json!({
            "id": comment.id, "body": comment.body, "user": user(&comment.author),
            "html_url": format!("{page}#issuecomment-{}", comment.id),
        })
    }
}

pub fn labels_json(issue: &Issue) -> Value {
    issue.labels.iter().map(|name| json!({ "name": name })).collect()
}

pub fn status_json((id, status): (usize, &Status)) -> Value {
    json!({
        "id": id, "created_at": "2026-01-11T00:00:00Z",
        "state": status.state, "context": status.context, "target_url": status.target_url,
        "description": status.description, "creator": user(&status.author),
    })
}
