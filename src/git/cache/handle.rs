//! Opens clones with libgit2.
//!
//! That takes longer than most questions asked of a clone, and questions come in runs. So each thread
//! keeps the last one that it used, and opens the clone again only while that one is in use. libgit2
//! looks for new packs whenever it misses an object.

use std::cell::Cell;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Once;

use git2::{ConfigLevel, Repository};

use crate::base::disk;

/// An open clone.
pub(in crate::git) struct Handle(Option<(CloneIdentity, Repository)>);

#[derive(PartialEq)]
struct CloneIdentity {
    folder: PathBuf,
    /// Of a file that only making the clone writes, since a damaged one is made anew.
    version: Option<String>,
    alternates: Vec<PathBuf>,
}

thread_local! {
    static LAST: Cell<Option<(CloneIdentity, Repository)>> = const { Cell::new(None) };
}

impl Handle {
    /// `alternates` are more folders of objects to read from.
    pub fn open(folder: &Path, alternates: Vec<PathBuf>) -> Result<Handle, git2::Error> {
        static CONFIGURED: Once = Once::new();
        CONFIGURED.call_once(|| {
            // libgit2 would keep up to 256 MB of commits that a walk reads once.
            git2::opts::enable_caching(false);
            // Git hashed each object as it arrived, and zlib's checksum finds later damage.
            git2::opts::strict_hash_verification(false);
            // The user's settings have no bearing on a clone, and reading them is most of opening it.
            for level in [ConfigLevel::System, ConfigLevel::XDG, ConfigLevel::Global] {
                // SAFETY: only a repository with settings reads these paths, and each waits here.
                let _ = unsafe { git2::opts::set_search_path(level, "") };
            }
        });
        let identity = CloneIdentity {
            folder: folder.to_owned(),
            version: disk::version_of(&folder.join("config")),
            alternates,
        };
        if let Some((_, repository)) = LAST.take().filter(|(last, _)| *last == identity) {
            return Ok(Handle(Some((identity, repository))));
        }
        let repository = Repository::open_bare(folder)?;
        for other in &identity.alternates {
            repository.odb()?.add_disk_alternate(&other.to_string_lossy())?;
        }
        Ok(Handle(Some((identity, repository))))
    }
}

impl Deref for Handle {
    type Target = Repository;

    fn deref(&self) -> &Repository {
        &self.0.as_ref().expect("only dropping empties it").1
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        LAST.set(self.0.take());
    }
}
