//! The LFS objects that a remote's commits point to: whether it has them, and their content.

use std::collections::BTreeSet;
use std::fs::File;

use sha2::{Digest, Sha256};

use super::Remote;
use crate::base::{Error, Kind, Result, disk};
use crate::git::Id;
use crate::git::lfs::{LFS_CONFIG, Pointer, Server, Transfer};
use crate::git::transport::REMOTE;

/// An object is looked for by downloading it, which is too slow for a model's weights.
const DOWNLOAD_LIMIT: u64 = 500 << 20;
/// In the clone: an empty file for each object that has been found.
const FOUND: &str = "lfs-found";

impl Remote {
    /// Fails if an object is missing that `to` has and `from` doesn't. Returns false if they are
    /// too large to look for.
    pub fn confirm_large_files(&self, from: Option<Id>, to: Id) -> Result<bool> {
        let config = self.lfs_config(to)?;
        let from = match from {
            Some(from) if self.lfs_config(from)? == config => Some(from),
            _ => None,
        };
        let folder = self.partial_clone().folder.join(FOUND);
        let mark = |pointer: &Pointer| {
            let digest = Sha256::new().chain_update(&config).chain_update(&pointer.sha256);
            folder.join(hex::encode(digest.finalize()))
        };
        let mut pointers = self.pointers_between(from, to)?;
        pointers.retain(|pointer| !mark(pointer).exists());
        if pointers.is_empty() {
            return Ok(true);
        }
        if pointers.iter().fold(0, |sum, it| it.size.saturating_add(sum)) > DOWNLOAD_LIMIT {
            return Ok(false);
        }
        disk::create_dir(&folder)?;
        let transfer = Transfer::new(&folder).map_err(Error::cannot_tell)?;
        transfer.download(&self.lfs_server(&config), &pointers).map_err(|mut error| {
            if error.kind == Kind::Refused {
                error.kind = Kind::Gone;
            }
            error
        })?;
        for path in pointers.iter().map(mark) {
            std::fs::write(&path, "").map_err(|cause| Error::io("write", &path, cause))?;
        }
        Ok(true)
    }

    /// Downloads one object whole, with git-lfs.
    pub fn fetch_large_file(&self, commit: Id, pointer: Pointer) -> Result<File> {
        let config = self.lfs_config(commit)?;
        let folder = self.partial_clone().folder.join(FOUND);
        disk::create_dir(&folder)?;
        disk::remove_abandoned_in(&folder);
        let transfer = Transfer::new(&folder).map_err(Error::cannot_tell)?;
        transfer.download(&self.lfs_server(&config), &[pointer.clone()].into())?;
        transfer.open(&pointer)
    }

    /// `owner/name`, if its files come from the Hub. `insteadOf` may lead git somewhere else.
    pub fn hub_repository(&self) -> Result<Option<&str>> {
        let site = &self.transport().hub;
        let Some(repository) = site.repository_of(self.url()) else { return Ok(None) };
        if site.is_mirror() {
            return Ok(Some(repository));
        }
        self.partial_clone().create()?;
        let git = self.partial_clone().git("ls-remote").args(["--get-url", REMOTE]);
        let rewritten = self.transport().with_remote(git, self.url()).text()?;
        let is_at_site = |url| site.for_web().repository_of(&url).is_some();
        Ok(rewritten.parse().is_ok_and(is_at_site).then_some(repository))
    }

    fn pointers_between(&self, from: Option<Id>, to: Id) -> Result<BTreeSet<Pointer>> {
        let changes = self.objects()?.changes(from, to)?;
        let files = changes.iter().filter_map(|it| it.new).filter(|it| it.mode.is_file());
        let blobs: Vec<Id> = files.map(|it| it.id).collect();
        self.require_objects(&blobs)?;
        Pointer::all_among(&self.objects()?, &blobs)
    }

    pub(in crate::git) fn lfs_server(&self, config: &[u8]) -> Server<'_> {
        Server {
            url: self.url(),
            config: config.to_vec(),
            transport: self.transport(),
            visibility: self.visibility(),
        }
    }

    pub fn uses_lfs(&self, commit: Id) -> Result<bool> {
        self.fetch_trees(&[commit])?;
        let attributes = self.objects()?.files(commit, |_| true)?;
        let attributes = attributes.iter().filter(|(path, _)| path.ends_with(".gitattributes"));
        let blobs: Vec<Id> = attributes.map(|&(_, blob)| blob).collect();
        self.require_objects(&blobs)?;
        for blob in blobs {
            if String::from_utf8_lossy(&self.objects()?.blob(blob)?).contains("filter=lfs") {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The text of a commit's `.lfsconfig`, which is empty if it has none.
    pub(in crate::git) fn lfs_config(&self, commit: Id) -> Result<Vec<u8>> {
        self.fetch_trees(&[commit])?;
        let entry = self.objects()?.entry(commit, LFS_CONFIG)?;
        let Some(file) = entry.filter(|it| it.mode.is_file()) else { return Ok(Vec::new()) };
        self.require_objects(&[file.id])?;
        self.objects()?.blob(file.id)
    }
}
