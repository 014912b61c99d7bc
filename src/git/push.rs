//! Pushing one ref, and only from the commit that we saw it at.

use super::command::Git;
use super::failure::GitFailure;
use super::output::Output;
use super::transport::{REMOTE, Transport, refused_token};
use super::{Id, RefName, Url};
use crate::base::{Error, Kind, Result, Visibility};

/// One ref of a push. It moves only if it is still at `expected`; `None` stands for no ref.
#[derive(Clone)]
pub struct Update {
    pub name: String,
    pub expected: Option<Id>,
    pub new: Option<Id>,
}

impl Update {
    pub fn branch(name: &RefName, expected: Option<Id>, new: Option<Id>) -> Update {
        Update { name: format!("refs/heads/{name}"), expected, new }
    }

    /// `git` is a `git push` in the repository that has the new commit.
    pub(super) fn push(&self, git: Git, transport: &Transport, url: &Url) -> Result<Output> {
        let [expected, new] =
            [self.expected, self.new].map(|id| id.map(String::from).unwrap_or_default());
        let git = git
            .args(["--progress", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"])
            .arg(format!("--force-with-lease={}:{expected}", self.name))
            .args([REMOTE, &format!("{new}:{}", self.name)]);
        transport.run(git, url, "pushing to")
    }
}

/// Passes on the server's reason for a refusal.
pub(super) fn push_result(output: &Output, url: &Url, visibility: Visibility) -> Result<()> {
    let error = match output.failure {
        None => return Ok(()),
        Some(_) if let Some(token) = &output.refused_token => refused_token(token, "write to", url),
        Some(GitFailure::StaleLease) => {
            Error::refused(format!("someone else pushed to {url} meanwhile")).hint("run it again")
        }
        Some(GitFailure::PushRejected) => Error::refused(format!("{url} rejected the push"))
            .hint("fix what the server names, then run it again"),
        // Git can leave out only what it knows the remote to have, and it knows no new tip.
        Some(GitFailure::MissingObjects) => {
            Error::new(Kind::Unreachable, format!("cannot push to {url}"))
                .hint("if someone else pushed there meanwhile, run it again")
        }
        Some(_) => Error::new(Kind::Unreachable, format!("cannot push to {url}"))
            .hint("check that the token or key may write there"),
    };
    Err(error.detail(visibility.text(output.complaint())))
}
