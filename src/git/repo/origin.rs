//! The superproject's own remote: fetching and pushing without touching a branch or a file here.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::base::{Error, Result, Visibility};
use crate::git::failure::GitFailure;
use crate::git::push::push_result;
use crate::git::transport::{REMOTE, Transport, unreachable};
use crate::git::{Credentials, Id, RefName, Repo, Tag, Update, Url};

/// Where fetched refs are kept until they have been read.
const FETCHED: &str = "refs/onebit-pins";

/// The remote of the user's own repository.
pub struct Origin<'a> {
    repo: &'a Repo,
    url: Url,
    transport: Transport,
    /// The start of the names of the branches that were fetched together, and their tips.
    listed: RefCell<Option<(String, HashMap<String, Id>)>>,
}

impl<'a> Origin<'a> {
    /// The repository's own settings apply here without being passed on.
    pub fn of(
        repo: &'a Repo,
        transport: &Transport,
        credentials: Option<Credentials>,
    ) -> Result<Origin<'a>> {
        let transport = Transport { settings: Vec::new(), credentials, ..transport.clone() };
        Ok(Origin { repo, url: repo.origin()?, transport, listed: RefCell::default() })
    }

    /// The same repository, at another of its addresses.
    pub fn at(self, url: Url) -> Origin<'a> {
        Origin { url, ..self }
    }

    pub fn branch(&self, name: &str) -> Result<Option<Id>> {
        let name = format!("refs/heads/{name}");
        match &*self.listed.borrow() {
            Some((start, tips)) if name.starts_with(start) => Ok(tips.get(&name).copied()),
            _ => self.fetch(&name),
        }
    }

    /// Fetches `name` and, in the same request, every branch whose name begins with `start`.
    /// [`Origin::branch`] then answers for those without asking again.
    pub fn required_branch_with(&self, name: &str, start: &str) -> Result<Id> {
        let full = format!("refs/heads/{name}");
        let start = format!("refs/heads/{start}");
        let tips = self.fetch_all(&[&full, &format!("{start}*")])?;
        let tip = tips.get(&full).copied().ok_or_else(|| self.no_branch(name))?;
        self.listed.replace(Some((start, tips)));
        Ok(tip)
    }

    fn no_branch(&self, name: &str) -> Error {
        Error::invalid(format!("{} has no branch {name}", self.url))
    }

    pub fn required_branch(&self, name: &str) -> Result<Id> {
        self.branch(name)?.ok_or_else(|| self.no_branch(name))
    }

    /// Gets the head of a pull request, which may be in a fork.
    pub fn fetch_pull_head(&self, number: u64, head: Id) -> Result<()> {
        if self.repo.try_resolve(&head.to_string())?.is_none() {
            self.fetch(&format!("refs/pull/{number}/head"))?;
        }
        self.repo.resolve(&head.to_string()).map(drop)
    }

    /// Whether the commit is here, or can be fetched by its id. A forced push may have left it behind.
    pub fn fetch_commit(&self, commit: Id) -> Result<bool> {
        let id = commit.to_string();
        if self.repo.try_resolve(&id)?.is_none() {
            // A refusal and a failure both leave the commit missing, which is the answer.
            self.fetch_all(&[&id]).ok();
        }
        Ok(self.repo.try_resolve(&id)?.is_some())
    }

    /// Lists them, and fetches none.
    pub fn tags(&self) -> Result<Vec<Tag>> {
        let git = self.repo.git("ls-remote").args(["--tags", REMOTE]);
        let output = self.transport.run(git, &self.url, "listing the tags of")?;
        match output.succeeded() {
            true => Ok(Tag::all_in(&output.text())),
            false => Err(unreachable(&self.url, &output, Visibility::Public)),
        }
    }

    /// By its full name.
    pub fn fetch(&self, name: &str) -> Result<Option<Id>> {
        let _: RefName = name.parse().map_err(Error::invalid)?;
        Ok(self.fetch_all(&[name])?.get(name).copied())
    }

    /// With their whole history, since a shallow one gives wrong ancestry.
    fn fetch_all(&self, patterns: &[&str]) -> Result<HashMap<String, Id>> {
        // A killed run may have left refs, and another may be running.
        let local =
            format!("{FETCHED}/{}-{}/", std::process::id(), jiff::Timestamp::now().as_nanosecond());
        let git = (self.repo.git("fetch").args([
            "--progress",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
        ]))
        .args(self.repo.is_shallow()?.then_some("--unshallow"))
        .arg(REMOTE)
        .args(patterns.iter().map(|name| format!("+{name}:{local}{name}")));
        let output = self.transport.run(git, &self.url, "fetching")?;
        if output.failed_with(GitFailure::NoSuchRef) {
            return Ok(HashMap::new());
        }
        if !output.succeeded() {
            return Err(unreachable(&self.url, &output, Visibility::Public));
        }
        let listing = self
            .repo
            .git("for-each-ref")
            .args(["--format=%(objectname) %(refname)", &local])
            .text()?;
        let mut tips = HashMap::new();
        let mut deletions = String::new();
        for (id, name) in listing.lines().filter_map(|line| line.split_once(' ')) {
            tips.insert(name.replacen(&local, "", 1), Id::from_git(id)?);
            deletions += &format!("delete {name}\n");
        }
        self.repo.git("update-ref").arg("--stdin").input(deletions).run()?;
        Ok(tips)
    }

    pub fn push(&self, update: &Update) -> Result<()> {
        if let Some(commit) = update.new {
            self.repo.upload_large_files(commit, &self.url, &self.transport)?;
        }
        let output = update.push(self.repo.git("push"), &self.transport, &self.url)?;
        push_result(&output, &self.url, Visibility::Public)?;
        if let Some((_, tips)) = &mut *self.listed.borrow_mut() {
            tips.remove(&update.name);
            tips.extend(update.new.map(|tip| (update.name.clone(), tip)));
        }
        Ok(())
    }

    /// Whether our credentials are enough for a push. Nothing is sent.
    pub fn may_push(&self) -> Result<bool> {
        let name = "refs/heads/onebit-pins/doctor".to_owned();
        let update = Update { name, expected: None, new: Some(self.repo.head()?) };
        let output =
            update.push(self.repo.git("push").arg("--dry-run"), &self.transport, &self.url)?;
        match output.failed_with(GitFailure::Unauthorized) {
            true => Ok(false),
            false => push_result(&output, &self.url, Visibility::Public).map(|()| true),
        }
    }
}
