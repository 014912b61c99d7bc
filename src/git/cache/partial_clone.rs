//! A remote's folder in the cache: a bare partial clone that is made on first use.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use super::{gc, in_use};
use crate::base::disk::{self, Lock};
use crate::base::mutex::lock;
use crate::base::{Error, Result};
use crate::git::Url;
use crate::git::command::Git;

/// Exists while older commits may be missing. Git writes its own `shallow` only after the pack,
/// so a kill between the two would leave a shallow history that passes for a whole one.
const MAYBE_SHALLOW: &str = "cut";
const SHALLOW: &str = "shallow";

/// One remote's folder in the cache.
pub(in crate::git) struct PartialClone {
    pub folder: PathBuf,
    url: Url,
    is_damaged: AtomicBool,
    /// When the clone that this run first saw was made.
    made: Mutex<Option<SystemTime>>,
}

impl PartialClone {
    pub fn new(folder: PathBuf, url: Url) -> PartialClone {
        PartialClone { folder, url, is_damaged: false.into(), made: Mutex::default() }
    }

    pub fn git(&self, verb: &str) -> Git {
        Git::bare(&self.folder, verb)
    }

    pub fn lock(&self) -> Result<Lock> {
        gc::lock(&self.folder, &self.url.to_string())
    }

    /// Makes the clone if there is none, and notes that it was used.
    pub fn create(&self) -> Result<()> {
        let mut seen = lock(&self.made);
        if seen.is_none() {
            in_use::mark(&self.folder);
        }
        let when_made = || self.folder.join("config").metadata()?.modified();
        let made = match when_made() {
            Ok(made) => made,
            Err(_) => self.make_folder().map(|()| when_made().unwrap_or(SystemTime::UNIX_EPOCH))?,
        };
        match seen.replace(made) {
            None => gc::note_use(&self.folder),
            // The clone was deleted meanwhile, so what this run has learned is out of date.
            Some(earlier) if earlier != made => self.mark_damaged(),
            Some(_) => {}
        }
        Ok(())
    }

    /// Makes it aside and renames it, so that a half-made clone is never seen.
    fn make_folder(&self) -> Result<()> {
        let folder = &*self.folder;
        if folder.is_dir() {
            return Ok(());
        }
        if folder.is_file() {
            disk::remove(folder)?;
        }
        let aside = disk::temp_dir_in(folder.parent().unwrap_or(folder))
            .map_err(|error| error.hint("set ONEBIT_PINS_CACHE to a folder that you can write"))?;
        init_bare(aside.path())?;
        disk::write(&aside.path().join(gc::DESCRIPTION), self.url.to_string())?;
        match fs::rename(aside.path(), folder) {
            Err(cause) if !folder.exists() => Err(Error::io("create", folder, cause)),
            _ => Ok(()),
        }
    }

    pub fn is_empty(&self) -> bool {
        gc::count_packs(&self.folder) == 0
    }

    pub fn is_shallow(&self) -> bool {
        [MAYBE_SHALLOW, SHALLOW].iter().any(|name| self.folder.join(name).exists())
    }

    pub fn mark_shallow(&self) -> Result<()> {
        disk::write(&self.folder.join(MAYBE_SHALLOW), "")
    }

    pub fn mark_whole(&self) -> Result<()> {
        disk::remove(&self.folder.join(MAYBE_SHALLOW))
    }

    /// The commits whose parents git has left out.
    pub fn boundary(&self) -> Vec<String> {
        let listed = disk::read(&self.folder.join(SHALLOW)).ok().flatten();
        listed.unwrap_or_default().lines().map(String::from).collect()
    }

    pub fn mark_damaged(&self) {
        self.is_damaged.store(true, Ordering::Relaxed);
    }

    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Ordering::Relaxed)
    }

    pub fn wipe(&self) -> Result<()> {
        self.is_damaged.store(false, Ordering::Relaxed);
        *lock(&self.made) = None;
        let _lock = self.lock()?;
        disk::remove(&self.folder)
    }
}

/// Writes the files itself, so that no template or default of the user's (reftable, SHA-256) can apply.
pub(in crate::git) fn init_bare(folder: &Path) -> Result<()> {
    const CONFIG: &str = "[core]\nrepositoryformatversion = 1\nbare = true\n";
    let lay_out = || {
        ["objects", "objects/pack", "refs"]
            .iter()
            .try_for_each(|it| fs::create_dir(folder.join(it)))?;
        fs::write(folder.join("HEAD"), "ref: refs/heads/unused\n")?;
        fs::write(folder.join("config"), CONFIG)
    };
    lay_out().map_err(|cause| Error::io("make a repository in", folder, cause))
}
