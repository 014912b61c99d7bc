//! The service that hosts the repository, and the CI job that we may be running in.

pub mod download;
mod environment;
mod http;
pub mod hub;
pub mod osv;
mod releases;
mod rest;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::environment::{CI_VARIABLES, CiEnvironment, Trigger};
pub use self::releases::{Asset, Release, ReleaseText, Releases, Upload};
pub use self::rest::{
    Health, ListedWorkflow, TOKEN_VARIABLES, git_credentials, latest_release, web_address,
};
use crate::base::Result;
use crate::config::ForgeKind;
use crate::git::{Credentials, Id, RefName, Repo};

/// One repository's pull requests, issues, commit statuses and releases. Every write but an
/// upload is safe to repeat.
pub trait Forge: Releases {
    fn kind(&self) -> ForgeKind;
    /// For fetches and pushes.
    fn credentials(&self) -> Option<Credentials>;
    /// Whose the token is. `None` for an app's.
    fn login(&self) -> Result<Option<String>>;
    /// Whether the last request was answered with "these credentials are bad".
    fn is_token_refused(&self) -> bool;
    fn default_branch(&self) -> Result<RefName>;
    /// The page of the CI run that we are in.
    fn run_page(&self) -> Option<String>;

    fn pull(&self, number: u64) -> Result<Pull>;
    /// A run lists them once, and keeps that list in step with its own writes.
    fn open_pulls(&self) -> Result<Vec<Pull>>;
    /// Lists the closed ones too, so that questions about several branches need no more requests.
    fn list_pulls_ahead(&self) -> Result<()>;
    /// The open one from `branch`, or else the one that was closed last.
    fn pull_from(&self, branch: &RefName) -> Result<Option<Pull>>;
    /// The newest that was merged into `base`, of those that were closed lately.
    fn last_merged(&self, base: &str) -> Result<Option<Pull>>;
    fn create_pull(&self, new: &NewPull<'_>) -> Result<Pull>;
    fn edit_pull(&self, number: u64, body: &str) -> Result<()>;
    fn close_pull(&self, number: u64, body: &str) -> Result<()>;
    fn add_labels(&self, pull: &Pull, labels: &[&str]) -> Result<()>;
    fn remove_label(&self, pull: &Pull, label: &str) -> Result<()>;
    /// Whether the token's own identity opened it.
    fn is_ours(&self, pull: &Pull) -> Result<bool>;
    /// The last time that the pull request got this label.
    fn labelling(&self, pull: &Pull, label: &str) -> Result<Option<Labelling>>;
    /// Where a branch was at some time, if the forge keeps a log of its pushes.
    fn tip_at(&self, branch: &str, time: Timestamp) -> Result<Option<Id>>;
    /// Oldest first.
    fn reviews(&self, number: u64) -> Result<Vec<Review>>;
    /// `reviewer` is a user, or a team as `org/team`.
    fn request_review(&self, number: u64, reviewer: &str) -> Result<()>;

    /// Only if its head is still `pull.head` and its checks have passed. It bypasses no rule.
    fn merge(&self, pull: &Pull, position: Position) -> Result<Merging>;
    fn has_merge_queue(&self, branch: &RefName) -> Result<bool>;
    fn enqueue(&self, pull: &Pull) -> Result<Merging>;
    /// Why the merge queue dropped it. `None` while it is in the queue.
    fn queue_removal(&self, pull: &Pull) -> Result<Option<String>>;
    /// Has the forge copy a commit that it has, signed. Returns the full name of a new ref to the copy.
    fn sign(&self, tree: Id, parent: Id, message: &str) -> Result<String>;

    /// Makes or edits our one comment that starts with `marker`. `write` gets its text so far.
    fn upsert_comment(
        &self,
        number: u64,
        marker: &str,
        write: &dyn Fn(&str) -> String,
    ) -> Result<()>;
    /// Our open issue that starts with `marker`.
    fn find_issue(&self, marker: &str) -> Result<Option<Issue>>;
    fn create_issue(&self, marker: &str, title: &str, text: &str) -> Result<Issue>;
    fn edit_issue(&self, number: u64, marker: &str, text: &str) -> Result<Issue>;
    fn close_issue(&self, number: u64, marker: &str, text: &str) -> Result<Issue>;

    /// Returns the id of the new status.
    fn set_status(&self, commit: Id, name: &str, state: State, description: &str) -> Result<u64>;
    /// Every status that the commit has had, oldest first.
    fn status_log(&self, commit: Id) -> Result<Vec<CommitStatus>>;
    /// The commit's newest status of each name, and its check runs.
    fn reports(&self, commit: Id) -> Result<Vec<Report>>;
    /// Whether the forge runs the repository's workflow files.
    fn runs_workflows(&self) -> Result<bool>;
    /// What the branch's rules ask for before a merge. Gitea's may be globs.
    fn required_statuses(&self, branch: &RefName) -> Result<Vec<String>>;
    fn labels(&self) -> Result<Vec<String>>;
    /// The questions that `doctor` asks about the forge's limits.
    fn health(&self) -> Health<'_>;
}

/// The forge's answer to a merge.
pub enum Merging {
    Merged,
    Queued,
    /// A rule of the branch wants it on top of the base's newest commit.
    Behind,
    /// The forge is still working on the pull request, or the base has just moved.
    Busy(String),
    /// By a rule of the branch, or because the head has moved.
    Refused(String),
}

/// Where a pull request stands to the base that it was judged against.
#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    OnTop,
    Behind,
}

/// The moment at which a pull request got a label.
pub struct Labelling {
    pub time: Timestamp,
    /// The pull request's head then. `None` if the forge doesn't say.
    pub head: Option<Id>,
}

/// A review that takes a side.
pub struct Review {
    pub reviewer: String,
    /// False for an approval, and for a review that was dismissed.
    pub requests_changes: bool,
}

/// One entry in a commit's log of statuses.
#[derive(Clone)]
pub struct CommitStatus {
    pub id: u64,
    pub name: String,
    pub state: State,
    pub description: String,
    pub time: Timestamp,
}

/// What some CI says of a commit.
#[derive(Clone)]
pub struct Report {
    pub name: String,
    pub state: State,
    pub description: String,
    pub reporter: Reporter,
}

/// What has made a report.
#[derive(Clone, PartialEq)]
pub enum Reporter {
    /// A job of GitHub's Actions. The report has the job's name.
    Job,
    /// A job of this workflow, on Gitea.
    JobOf(String),
    /// A whole workflow, for a token that may not read its jobs. The report has its name.
    Workflow,
    /// A service, or a step that sets a status.
    Other,
}

/// The forge that `repo` is on, with a token for it.
pub fn connect(repo: &Repo, offline: bool) -> Result<Box<dyn Forge>> {
    Ok(Box::new(rest::RestForge::connect(repo, offline)?))
}

/// A pull request.
#[derive(Clone)]
pub struct Pull {
    pub number: u64,
    pub url: String,
    pub body: String,
    pub head_branch: String,
    pub head: Id,
    pub base_branch: String,
    pub is_open: bool,
    pub is_draft: bool,
    pub is_from_fork: bool,
    /// GitHub's `mergeable_state`.
    merge_state: Option<String>,
    pub labels: Vec<String>,
    /// Whether someone has been asked for a review, and has not given it yet.
    pub awaits_review: bool,
    /// What it put on its base, once it is merged.
    pub merge_commit: Option<Id>,
    /// The `owner/name` that has its branch.
    head_repository: Option<String>,
    author: Option<rest::User>,
    /// Its name in GitHub's GraphQL API.
    node: String,
}

impl Pull {
    pub fn has_label(&self, name: &str) -> bool {
        self.labels.iter().any(|label| label.eq_ignore_ascii_case(name))
    }
}

/// A pull request that is to be opened.
pub struct NewPull<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub head: &'a RefName,
    pub base: &'a RefName,
    pub draft: bool,
}

/// An issue that we opened.
#[derive(Clone)]
pub struct Issue {
    pub number: u64,
    pub url: String,
    pub body: String,
}

/// The state of a commit status.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Pending,
    Success,
    /// The change is bad.
    Failure,
    /// It couldn't be judged.
    Error,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            State::Pending => "pending",
            State::Success => "success",
            State::Failure => "failure",
            State::Error => "error",
        }
    }
}
