//! The bytes of a pinned commit's files: from git, from the Hub, or from another LFS server.

use std::cell::OnceCell;
use std::io::{Cursor, Read};

use super::listed::RealFile;
use crate::base::{Error, Result};
use crate::forge::hub::{Hub, Range};
use crate::git::{Id, Pointer, Remote};

/// Reads the files of one commit.
pub struct Contents<'a> {
    remote: &'a Remote,
    commit: Id,
    /// Whether git has the files that aren't in LFS.
    has_git: bool,
    hub: OnceCell<Result<Option<OnHub<'a>>>>,
}

struct OnHub<'a> {
    hub: Hub,
    repository: &'a str,
}

/// Some of a file's bytes.
pub struct Part<'a> {
    /// Their place in the file. A source that can't serve a range starts at 0.
    pub start: u64,
    pub bytes: Box<dyn Read + 'a>,
}

impl<'a> Contents<'a> {
    pub fn of(remote: &'a Remote, commit: Id) -> Contents<'a> {
        Contents { remote, commit, has_git: true, hub: OnceCell::new() }
    }

    /// For a mirror of the Hub that git can't read.
    pub fn without_git(remote: &'a Remote, commit: Id) -> Contents<'a> {
        Contents { has_git: false, ..Contents::of(remote, commit) }
    }

    /// Whether the start of a file in LFS can be had without the rest.
    pub fn serves_ranges(&self, name: &str) -> Result<bool> {
        Ok(self.hub(name)?.is_some())
    }

    /// `file` is what the commit has under `name`.
    pub fn fetch(&self, name: &str, file: &RealFile, range: Range) -> Result<Part<'_>> {
        if (file.lfs_sha256.is_some() || !self.has_git)
            && let Some(OnHub { hub, repository }) = self.hub(name)?
        {
            let body = hub.open_file(repository, self.commit, name, range)?;
            return Ok(Part { start: body.start, bytes: Box::new(body) });
        }
        let Some(sha256) = &file.lfs_sha256 else {
            let blob = self.remote.objects()?.blob(file.blob)?;
            return Ok(Part { start: 0, bytes: Box::new(Cursor::new(blob)) });
        };
        let pointer = Pointer { size: file.size, sha256: sha256.clone() };
        Ok(Part { start: 0, bytes: Box::new(self.remote.fetch_large_file(self.commit, pointer)?) })
    }

    fn hub(&self, name: &str) -> Result<Option<&OnHub<'a>>> {
        let connect = || {
            let Some(repository) = self.remote.hub_repository()? else { return Ok(None) };
            let transport = self.remote.transport();
            let hub = Hub::connect(transport)?;
            // `insteadOf` may as well lead to a plain git server, which has only LFS.
            let is_hub = !transport.hub.is_rerouted() || hub.serves(repository, self.commit, name);
            Ok(is_hub.then_some(OnHub { hub, repository }))
        };
        self.hub.get_or_init(connect).as_ref().map(Option::as_ref).map_err(Error::clone)
    }
}
