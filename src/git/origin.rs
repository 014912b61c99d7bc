//! The superproject's own remote: fetching and pushing without touching a branch or a file here.

use super::command::Git;
use super::transport::{REMOTE, Transport, unreachable};
use super::{Id, RefName, Repo, Url};
use crate::base::{Error, Result, Visibility};

pub struct Origin<'a> {
    repo: &'a Repo,
    url: Url,
    transport: Transport,
}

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
}

impl<'a> Origin<'a> {
    /// `credentials` are git settings. The repository's own apply here without being passed on.
    pub fn of(
        repo: &'a Repo,
        transport: &Transport,
        credentials: Vec<(String, String)>,
    ) -> Result<Origin<'a>> {
        Ok(Origin {
            repo,
            url: repo.origin()?,
            transport: Transport { settings: credentials, ..transport.clone() },
        })
    }

    pub fn branch(&self, name: &str) -> Result<Option<Id>> {
        self.fetch(&format!("refs/heads/{name}"))
    }

    pub fn required_branch(&self, name: &str) -> Result<Id> {
        self.branch(name)?
            .ok_or_else(|| Error::invalid(format!("{} has no branch {name}", self.url)))
    }

    /// Gets the head of a pull request, which may be in a fork.
    pub fn need_pull_head(&self, number: u64, head: Id) -> Result<()> {
        if self.repo.try_resolve(&head.to_string())?.is_none() {
            self.fetch(&format!("refs/pull/{number}/head"))?;
        }
        self.repo.resolve(&head.to_string()).map(drop)
    }

    /// With its whole history, since a shallow one gives wrong ancestry.
    fn fetch(&self, name: &str) -> Result<Option<Id>> {
        let _: RefName = name.parse().map_err(Error::invalid)?;
        let local = format!("refs/onebit-pins/{}", super::remote::flat(name));
        let git = (self.repo.git("fetch").args([
            "--progress",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
        ]))
        .args(self.repo.is_shallow()?.then_some("--unshallow"))
        .args([REMOTE, &format!("+{name}:{local}")]);
        let output = self.transport.run(git, &self.url, "fetching")?;
        if output.stderr.contains("couldn't find remote ref") {
            return Ok(None);
        }
        if !output.succeeded() {
            return Err(unreachable(&self.url, &output, Visibility::Public));
        }
        let commit = self.repo.resolve(&local)?;
        self.repo.git("update-ref").args(["-d", &local]).run()?;
        Ok(Some(commit))
    }

    pub fn push(&self, update: Update) -> Result<()> {
        push(self.repo.git("push"), &self.transport, (&self.url, Visibility::Public), &[update])
    }
}

/// Pushes in the given order, and passes on the server's reason for a refusal.
pub(super) fn push(
    git: Git,
    transport: &Transport,
    (url, visibility): (&Url, Visibility),
    updates: &[Update],
) -> Result<()> {
    let shown = |id: Option<Id>| id.map(String::from).unwrap_or_default();
    let git =
        (git.args(["--progress", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"]))
            .args(
                updates
                    .iter()
                    .map(|it| format!("--force-with-lease={}:{}", it.name, shown(it.expected))),
            )
            .arg(REMOTE)
            .args(updates.iter().map(|it| format!("{}:{}", shown(it.new), it.name)));
    let output = transport.run(git, url, "pushing to")?;
    if output.succeeded() {
        return Ok(());
    }
    let said = visibility.text(output.complaint());
    Err(match (output.stderr.contains("stale info"), output.stderr.contains("rejected]")) {
        (true, _) => Error::refused(format!("someone else pushed to {url} meanwhile"))
            .detail(said)
            .hint("run it again"),
        (_, true) => Error::refused(format!("{url} rejected the push"))
            .detail(said)
            .hint("mend what the server names, then run it again"),
        _ => Error::new(crate::base::Kind::Unreachable, format!("cannot push to {url}"))
            .detail(said)
            .hint("check that the token or key may write there"),
    })
}
