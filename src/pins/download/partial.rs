//! One file on its way: it grows under a hidden name, and takes its own once it is verified.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use sha2::digest::DynDigest;

use crate::base::file_digest::FileHash;
use crate::base::text::size;
use crate::base::{Error, Kind, Result, disk, progress};
use crate::forge::hub::Range;
use crate::git::RepoPath;
use crate::pins::contents::Contents;
use crate::pins::listed::RealFile;

/// The hidden file beside a download's destination. It is locked while this exists.
pub(super) struct Partial<'a> {
    real: &'a RealFile,
    destination: PathBuf,
    path: PathBuf,
    file: File,
}

impl<'a> Partial<'a> {
    /// Makes the folders on the way from `folder` to `place`, none of which may lead out of it.
    pub fn open(folder: &Path, place: &RepoPath, real: &'a RealFile) -> Result<Partial<'a>> {
        disk::create_dir(folder)?;
        let resolve = |it: &Path| it.canonicalize().map_err(|cause| Error::io("find", it, cause));
        let root = resolve(folder)?;
        let (parents, name) = place.rsplit_once('/').unwrap_or(("", place));
        let mut parent = root.clone();
        for step in parents.split_terminator('/') {
            parent.push(step);
            if !parent.is_symlink() {
                disk::create_dir(&parent)?;
            } else if !resolve(&parent).is_ok_and(|target| target.starts_with(&root)) {
                return Err(Error::refused("a symbolic link on its way leads out of the folder")
                    .hint("remove the link, or name the folder that it leads to"));
            }
        }
        let path = parent.join(format!(".{name}.partial"));
        if path.is_symlink() {
            disk::remove(&path)?;
        }
        let mut options = File::options();
        options.read(true).append(true).create(true).custom_flags(nix::libc::O_NOFOLLOW);
        let file = options.open(&path).map_err(|cause| Error::io("write", &path, cause))?;
        if matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            return Err(Error::system("another run is downloading it").hint("let that one finish"));
        }
        Ok(Partial { real, destination: parent.join(name), path, file })
    }

    /// Fetches what it lacks. What it had may be of another version, and then it starts again.
    pub fn complete(&mut self, contents: &Contents<'_>, name: &str) -> Result<()> {
        let had = self.length()?;
        let mut is_right = self.fetch_rest(contents, name)?;
        if !is_right && had > 0 {
            self.empty()?;
            is_right = self.fetch_rest(contents, name)?;
        }
        if is_right {
            return Ok(());
        }
        self.empty()?;
        Err(Error::refused("what the server sent is not the pinned file")
            .hint("run it again; if that fails too, suspect the server, or a proxy on the way"))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A symbolic link of that name is replaced, and its target stays as it is.
    pub fn rename(self, cache_root: &Path) -> Result<()> {
        let failed = |cause| Error::io("write", &self.destination, cause);
        self.file.sync_all().map_err(failed)?;
        fs::rename(&self.path, &self.destination).map_err(failed)?;
        let (hash, digest) = self.proof();
        let renamed = self.file.metadata().map_err(failed)?;
        hash.remember(cache_root, &self.destination, &renamed, &digest);
        Ok(())
    }

    fn proof(&self) -> (FileHash, String) {
        match &self.real.lfs_sha256 {
            Some(sha256) => (FileHash::sha256(), sha256.to_ascii_lowercase()),
            None => (FileHash::GitBlob, self.real.blob.to_string()),
        }
    }

    /// Returns whether the whole is then the pinned file.
    fn fetch_rest(&mut self, contents: &Contents<'_>, name: &str) -> Result<bool> {
        let (hash, digest) = self.proof();
        let mut hasher = hash.hasher(self.real.size);
        let had = self.length()?;
        if had >= self.real.size {
            self.hash_into(&mut *hasher)?;
            return Ok(hex::encode(hasher.finalize()) == digest);
        }
        // A server would hang up while tens of GB are hashed, so that comes first.
        self.hash_into(&mut *hasher)?;
        let part = contents.fetch(name, self.real, Range { start: had, end: None })?;
        if part.start != had {
            self.empty()?;
            hasher = hash.hasher(self.real.size);
        }
        self.append(part.bytes, &mut *hasher, name)?;
        Ok(hex::encode(hasher.finalize()) == digest)
    }

    fn append(&mut self, bytes: impl Read, hasher: &mut dyn DynDigest, name: &str) -> Result<()> {
        let total = self.real.size;
        let mut done = self.length()?;
        let task = progress::task(&format!("downloading {name}"));
        let cut_short = |done: u64| {
            let fault = format!("the download stopped after {} of {}", size(done), size(total));
            Error::new(Kind::Unreachable, fault).hint("run it again, and it goes on from there")
        };
        // One byte more shows a reply that is too long, and one that never ends fills no disk.
        let mut bytes = bytes.take((total - done).saturating_add(1));
        let mut buffer = vec![0; 1 << 20];
        while let length @ 1.. = bytes.read(&mut buffer).map_err(|_| cut_short(done))? {
            self.file.write_all(&buffer[..length]).map_err(|cause| self.failed(cause))?;
            hasher.update(&buffer[..length]);
            done += length as u64;
            task.update(&format!("{}% of {}", done * 100 / total.max(done), size(total)));
        }
        if done < total { Err(cut_short(done)) } else { Ok(()) }
    }

    fn hash_into(&mut self, hasher: &mut dyn DynDigest) -> Result<()> {
        self.file.rewind().map_err(|cause| self.failed(cause))?;
        let mut buffer = vec![0; 1 << 20];
        while let length @ 1.. = self.file.read(&mut buffer).map_err(|cause| self.failed(cause))? {
            hasher.update(&buffer[..length]);
        }
        Ok(())
    }

    fn length(&self) -> Result<u64> {
        Ok(self.file.metadata().map_err(|cause| self.failed(cause))?.len())
    }

    pub fn empty(&self) -> Result<()> {
        self.file.set_len(0).map_err(|cause| self.failed(cause))
    }

    fn failed(&self, cause: io::Error) -> Error {
        Error::io("write", &self.path, cause)
    }
}

impl Drop for Partial<'_> {
    /// An empty one has nothing to go on from.
    fn drop(&mut self) {
        if self.path.symlink_metadata().is_ok_and(|it| it.len() == 0) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
