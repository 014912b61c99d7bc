//! The superproject's own remote: fetching and pushing without touching a branch or a file here.

use crate::base::{Error, Result, Visibility};
use crate::git::failure::Failure;
use crate::git::push::push_result;
use crate::git::transport::{REMOTE, Transport, unreachable};
use crate::git::{Id, RefName, Repo, Update, Url};

/// The remote of the user's own repository.
pub struct Origin<'a> {
    repo: &'a Repo,
    url: Url,
    transport: Transport,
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
        let local = format!("refs/onebit-pins/{}", crate::git::cache::remote::flat(name));
        let git = (self.repo.git("fetch").args([
            "--progress",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
        ]))
        .args(self.repo.is_shallow()?.then_some("--unshallow"))
        .args([REMOTE, &format!("+{name}:{local}")]);
        let output = self.transport.run(git, &self.url, "fetching")?;
        if output.failed_with(Failure::NoSuchRef) {
            return Ok(None);
        }
        if !output.succeeded() {
            return Err(unreachable(&self.url, &output, Visibility::Public));
        }
        let commit = self.repo.resolve(&local)?;
        self.repo.git("update-ref").args(["-d", &local]).run()?;
        Ok(Some(commit))
    }

    pub fn push(&self, update: &Update) -> Result<()> {
        let output = update.push(self.repo.git("push"), &self.transport, &self.url)?;
        push_result(&output, &self.url, Visibility::Public)
    }
}
