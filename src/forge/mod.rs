//! The service that hosts the repository, and the CI job that we may be running in.

pub mod download;
mod environment;
mod github;
mod http;

use serde::{Deserialize, Serialize};

pub use self::environment::CiEnvironment;
pub use self::github::{TOKEN_VARIABLES, git_credentials, latest_release};
use crate::base::Result;
use crate::git::{Id, RefName, Repo};

/// One repository's pull requests, issues and commit statuses. Every write is safe to repeat.
pub trait Forge {
    /// Git settings that authenticate fetches and pushes.
    fn git_settings(&self) -> Vec<(String, String)>;
    fn default_branch(&self) -> Result<RefName>;
    /// The page of the CI run that we are in.
    fn run_page(&self) -> Option<String>;

    fn pull(&self, number: u64) -> Result<Pull>;
    /// Those from this repository's own branches.
    fn open_pulls(&self) -> Result<Vec<Pull>>;
    /// The open one from `branch`, or else the one that was closed last.
    fn pull_from(&self, branch: &RefName) -> Result<Option<Pull>>;
    fn create_pull(&self, new: &NewPull<'_>) -> Result<Pull>;
    fn edit_pull(&self, number: u64, body: &str, close: bool) -> Result<()>;
    fn add_labels(&self, pull: &Pull, labels: &[&str]) -> Result<()>;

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
    fn edit_issue(&self, number: u64, marker: &str, text: &str, close: bool) -> Result<Issue>;

    fn set_status(&self, commit: Id, name: &str, state: State, description: &str) -> Result<()>;
}

/// The forge that `repo` is on, with a token for it.
pub fn connect(repo: &Repo, offline: bool) -> Result<Box<dyn Forge>> {
    Ok(Box::new(github::GitHub::connect(repo, offline)?))
}

/// A pull request.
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
    /// Known only from [`Forge::pull`], once the forge has worked it out.
    pub has_conflicts: bool,
    pub labels: Vec<String>,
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
