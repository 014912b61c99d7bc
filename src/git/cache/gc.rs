//! Looks after the cache's clones: their size and last use, pruning, and repacking.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use jiff::Timestamp;
use serde::Serialize;

use super::{access, in_use};
use crate::base::disk::{self, Lock};
use crate::base::{Error, Result, clock};
use crate::git::command::Git;
use crate::git::transport::REMOTE;

/// The folder of the clones, under the cache's root.
pub(super) const CLONES: &str = "git";
/// The folder of temporary folders, under the cache's root.
pub(super) const TEMPORARY: &str = "tmp";
/// Has a clone's URL, and is dated with its last use.
pub(super) const DESCRIPTION: &str = "description";
/// Each fetch adds a pack, and each look-up of a missing object opens them all.
const PACK_LIMIT: usize = 32;

/// One clone, with its size and last use.
#[derive(Serialize)]
pub struct Cached {
    /// `None` for a clone too damaged to say.
    pub url: Option<String>,
    pub bytes: u64,
    pub last_used: Option<Timestamp>,
    pub idle_seconds: Option<i64>,
    #[serde(skip)]
    folder: PathBuf,
}

/// What became of the clones in a pruning.
pub struct PrunedClones {
    pub removed: Vec<Cached>,
    pub kept: usize,
    /// How many of those stay only because another run is using them.
    pub in_use: usize,
}

/// The clones in the cache, with the most recently used first.
pub fn clones(root: &Path) -> Result<Vec<Cached>> {
    let parent = root.join(CLONES);
    let now = clock::now()?;
    let folders: Vec<PathBuf> = match parent.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
        Err(cause) => return Err(Error::io("read", &parent, cause).hint("check ONEBIT_PINS_CACHE")),
    };
    let ours = folders.into_iter().filter(|folder| is_clone(folder));
    let mut clones: Vec<Cached> = ours.map(|folder| Cached::read(folder, now)).collect();
    clones.sort_by(|a, b| (b.last_used, &a.url).cmp(&(a.last_used, &b.url)));
    Ok(clones)
}

/// Removes the clones that have been idle for longer than `age`; with no age, all of them.
pub fn prune(root: &Path, age: Option<Duration>) -> Result<PrunedClones> {
    let is_stale = |clone: &Cached| {
        let idle = clone.idle_seconds.zip(age);
        idle.is_none_or(|(idle, age)| idle > age.as_secs().cast_signed())
    };
    let clones = clones(root)?;
    let mut pruned = PrunedClones { removed: Vec::new(), kept: clones.len(), in_use: 0 };
    for clone in clones.into_iter().filter(is_stale) {
        let _lock = lock(&clone.folder, clone.name())?;
        // A run that we waited for may have just used it.
        let clone = Cached::read(clone.folder, clock::now()?);
        if !is_stale(&clone) {
            continue;
        }
        match in_use::if_unused(&clone.folder, || clone.remove()).transpose()? {
            Some(()) => {
                pruned.kept -= 1;
                pruned.removed.push(clone);
            }
            None => pruned.in_use += 1,
        }
    }
    Ok(pruned)
}

impl Cached {
    fn read(folder: PathBuf, now: Timestamp) -> Cached {
        let description = folder.join(DESCRIPTION);
        let modified = description.metadata().and_then(|file| file.modified());
        let since_1970 = modified.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let last_used =
            since_1970.and_then(|it| Timestamp::from_second(it.as_secs().cast_signed()).ok());
        let entries = parts_of(&folder).into_iter().flat_map(walkdir::WalkDir::new).flatten();
        let files = entries.filter_map(|entry| entry.metadata().ok()).filter(|it| it.is_file());
        Cached {
            url: disk::read(&description).ok().flatten(),
            bytes: files.map(|file| file.len()).sum(),
            last_used,
            idle_seconds: last_used.map(|then| now.as_second() - then.as_second()),
            folder,
        }
    }

    fn remove(&self) -> Result<()> {
        parts_of(&self.folder).iter().try_for_each(|part| disk::remove(part))
    }

    pub fn name(&self) -> &str {
        self.url.as_deref().unwrap_or("a damaged clone")
    }
}

/// A clone, and then the record of who may read its remote, which must not go before it.
fn parts_of(clone: &Path) -> Vec<PathBuf> {
    let mut parts = vec![clone.to_owned()];
    if let Some(root) = clone.ancestors().nth(2)
        && let Some(name) = clone.file_stem().and_then(|name| name.to_str())
        && let Some((_, digest)) = name.rsplit_once('-')
    {
        parts.push(root.join(access::RECORDS).join(digest));
    }
    parts
}

/// Only what is named as we name it, since `ONEBIT_PINS_CACHE` may be a folder with other things.
fn is_clone(folder: &Path) -> bool {
    let name = folder.file_name().and_then(|name| name.to_str()?.strip_suffix(".git"));
    let digest = name.and_then(|name| name.rsplit_once('-')).map(|(_, digest)| digest);
    digest.is_some_and(|it| it.len() == 16 && it.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// The lock file outlives its clone: a run may be waiting on it.
pub(super) fn lock(folder: &Path, url: &str) -> Result<Lock> {
    Lock::wait(&folder.with_extension("lock"), &format!("the cache of {url}"))
}

/// A cache that we can't write is still good to read, so this may fail.
pub(super) fn note_use(folder: &Path) {
    let seconds = clock::now().ok().and_then(|now| now.as_second().try_into().ok());
    if let (Ok(file), Some(seconds)) = (File::open(folder.join(DESCRIPTION)), seconds) {
        let _ = file.set_modified(UNIX_EPOCH + Duration::from_secs(seconds));
    }
}

pub(super) fn count_packs(folder: &Path) -> usize {
    let files = folder.join("objects/pack").read_dir().into_iter().flatten().flatten();
    files.filter(|file| file.path().extension().is_some_and(|it| it == "pack")).count()
}

/// The caller must have the lock. A failure is harmless, since git removes the old packs last.
pub(super) fn repack_if_scattered(folder: &Path) {
    if count_packs(folder) > PACK_LIMIT {
        // Trees and blobs are fetched by id, so no ref need lead to them.
        let _ = Git::bare(folder, "repack")
            .config(&format!("remote.{REMOTE}.promisor"), "true")
            .args(["-a", "-d", "-n", "-q", "--keep-unreachable", "--no-write-bitmap-index"])
            .arg("--window=0")
            .run();
    }
}
