//! Git LFS: a commit has only pointers, so their objects must be sent before it is pushed.
//!
//! Transfers run in a temporary repository, because git-lfs installs hooks wherever it runs.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::cache::partial_clone::init_bare;
use super::command::Git;
use super::transport::{REMOTE, Transport};
use super::{Id, Objects, Url};
use crate::base::{Error, Kind, Result, Visibility, disk};

/// The file in which a repository names an LFS server of its own.
pub(super) const LFS_CONFIG: &str = ".lfsconfig";

/// What an LFS pointer says of its file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Pointer {
    pub size: u64,
    pub sha256: String,
}

impl Pointer {
    /// Git LFS takes no larger file for a pointer.
    pub const SIZE_LIMIT: usize = 1024;

    pub fn parse(bytes: &[u8]) -> Option<Pointer> {
        if bytes.len() > Pointer::SIZE_LIMIT || !bytes.starts_with(b"version https://") {
            return None;
        }
        let text = str::from_utf8(bytes).ok()?;
        let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name));
        let sha256 =
            field("oid sha256:").filter(|it| hex::decode(it).is_ok_and(|it| it.len() == 32))?;
        Some(Pointer { size: field("size ")?.parse().ok()?, sha256: sha256.to_owned() })
    }

    /// Those of these blobs that are pointers.
    pub(super) fn all_among(objects: &Objects, blobs: &[Id]) -> Result<BTreeSet<Pointer>> {
        let mut pointers = BTreeSet::new();
        for &blob in blobs {
            if objects.size(blob)? <= Pointer::SIZE_LIMIT {
                pointers.extend(Pointer::parse(&objects.blob(blob)?));
            }
        }
        Ok(pointers)
    }

    pub fn text(&self) -> String {
        let Pointer { size, sha256 } = self;
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{sha256}\nsize {size}\n")
    }

    pub(super) fn is_in(&self, store: &Path) -> bool {
        self.file_in(store).metadata().is_ok_and(|it| it.len() == self.size)
    }

    pub(super) fn file_in(&self, store: &Path) -> PathBuf {
        let name = &self.sha256;
        store.join(&name[..2]).join(&name[2..4]).join(name)
    }
}

/// The folder of a repository's LFS objects. `git` is a `git lfs` in it.
pub(super) fn store_of(git: Git) -> Result<PathBuf> {
    let listing = git.arg("env").answer()?.unwrap_or_default();
    let folder = listing.lines().find_map(|line| line.strip_prefix("LocalMediaDir="));
    folder.map(PathBuf::from).ok_or_else(not_installed)
}

pub(super) fn not_installed() -> Error {
    Error::refused("this needs Git LFS, which is not set up here")
        .hint("install git-lfs, and run `git lfs install`")
}

/// Where clones of one repository get their LFS objects.
pub(super) struct Server<'a> {
    pub url: &'a Url,
    /// The text of its `.lfsconfig`, which is empty if it has none.
    pub config: Vec<u8>,
    pub transport: &'a Transport,
    pub visibility: Visibility,
}

/// A temporary repository through which LFS objects pass.
pub(super) struct Transfer {
    folder: disk::TempDir,
    store: PathBuf,
}

impl Transfer {
    pub fn new(parent: &Path) -> Result<Transfer> {
        let folder = disk::temp_dir_in(parent)?;
        init_bare(folder.path())?;
        let store = store_of(Git::bare(folder.path(), "lfs"))?;
        Ok(Transfer { folder, store })
    }

    /// Takes its objects from another repository's store.
    pub fn borrow_from(&self, store: &Path) -> Result<()> {
        // With an absolute `lfs.storage`, all repositories share one store already.
        if !self.store.starts_with(self.folder.path()) {
            return Ok(());
        }
        disk::remove(&self.store)?;
        self.store.parent().map(disk::create_dir).transpose()?;
        std::os::unix::fs::symlink(store, &self.store)
            .map_err(|cause| Error::io("link", &self.store, cause))
    }

    fn git(&self, verb: &str) -> Git {
        Git::bare(self.folder.path(), verb)
    }

    /// The address that a server's `.lfsconfig` gives for `key`.
    pub fn address(&self, server: &Server<'_>, key: &str) -> Result<Option<String>> {
        if server.config.is_empty() {
            return Ok(None);
        }
        let git = self.git("config").args(["--no-includes", "--file", "-", key]);
        git.input(server.config.clone()).answer()
    }

    pub fn download(&self, server: &Server<'_>, pointers: &BTreeSet<Pointer>) -> Result<()> {
        // `git lfs fetch` takes only a commit, and a partial clone lacks most files of a real one.
        let commit = self.commit_of(pointers)?;
        let git = self.lfs(server)?.args(["fetch", REMOTE, &commit.to_string()]);
        let output = server.transport.run(git, server.url, "fetching LFS objects from")?;
        let Some(missing) = pointers.iter().find(|it| !it.is_in(&self.store)) else {
            return Ok(());
        };
        let said = server.visibility.text(output.complaint());
        let is_absent = ["[404]", "remote missing object", "does not exist"]
            .iter()
            .any(|words| output.stderr.contains(words));
        if is_absent {
            let fault = format!("{} lacks the LFS object {}", server.url, missing.sha256);
            return Err(Error::refused(fault).detail(said).hint("ask its owner to upload it"));
        }
        Err(Error::new(Kind::Unreachable, format!("cannot fetch LFS objects from {}", server.url))
            .detail(said)
            .hint("check the network, and your access to its LFS server"))
    }

    /// Gives a downloaded object a name that outlasts the transfer.
    pub fn save(&self, pointer: &Pointer, file: &Path) -> Result<()> {
        let stored = pointer.file_in(&self.store);
        // A store that all repositories share may be on another disk.
        let saved = match self.store.starts_with(self.folder.path()) {
            true => std::fs::rename(stored, file),
            false => std::os::unix::fs::symlink(stored, file),
        };
        saved.map_err(|cause| Error::io("write", file, cause))
    }

    /// An object that has been downloaded. It can still be read after the transfer has ended.
    pub fn open(&self, pointer: &Pointer) -> Result<File> {
        let path = pointer.file_in(&self.store);
        File::open(&path).map_err(|cause| Error::io("read", &path, cause))
    }

    pub fn upload(&self, server: &Server<'_>, pointers: &BTreeSet<Pointer>) -> Result<()> {
        let names: Vec<&str> = pointers.iter().map(|it| &*it.sha256).collect();
        for batch in names.chunks(500) {
            let git = self.lfs(server)?.args(["push", "--object-id", REMOTE]).args(batch);
            let output = server.transport.run(git, server.url, "sending LFS objects to")?;
            if !output.succeeded() {
                let fault = format!("cannot send LFS objects to {}", server.url);
                return Err(Error::new(Kind::Unreachable, fault)
                    .detail(server.visibility.text(output.complaint()))
                    .hint("check that it has LFS switched on, and that you may write there"));
            }
        }
        Ok(())
    }

    fn lfs(&self, server: &Server<'_>) -> Result<Git> {
        let hooks = self.folder.path().join("hooks");
        let mut git = (self.git("lfs").config("core.hooksPath", &hooks.to_string_lossy()))
            .config("lfs.fetchinclude", "")
            .config("lfs.fetchexclude", "")
            .config("lfs.fetchrecentalways", "false")
            .config("lfs.allowincompletepush", "false")
            .config("lfs.locksverify", "false")
            // A transfer that prints nothing would be taken for one that hangs.
            .env("GIT_LFS_FORCE_PROGRESS", "1");
        for key in ["lfs.url", "lfs.pushurl"] {
            if let Some(address) = self.address(server, key)? {
                git = git.config(key, &address);
            }
        }
        Ok(git)
    }

    fn commit_of(&self, pointers: &BTreeSet<Pointer>) -> Result<Id> {
        let mut stream = "commit refs/heads/wanted\ncommitter - <> 0 +0000\ndata 0\n".to_owned();
        for pointer in pointers {
            let text = pointer.text();
            stream += &format!("M 644 inline {}\ndata {}\n{text}\n", pointer.sha256, text.len());
        }
        self.git("fast-import").arg("--quiet").input(stream).run()?;
        Id::from_git(&self.git("rev-parse").arg("refs/heads/wanted").text()?)
    }
}

#[cfg(test)]
mod tests {
    use super::Pointer;

    #[test]
    fn only_a_whole_pointer_is_one() {
        let pointer = Pointer { size: 7, sha256: "ab".repeat(32) };
        let text = pointer.text();
        assert_eq!(Pointer::parse(text.as_bytes()), Some(pointer));
        let others = [
            format!("# {text}"),
            text.replace("size 7", "size seven"),
            text.replace("sha256:ab", "sha256:"),
            text.clone() + &"\n".repeat(Pointer::SIZE_LIMIT),
        ];
        for other in others {
            assert_eq!(Pointer::parse(other.as_bytes()), None, "{other}");
        }
    }
}
