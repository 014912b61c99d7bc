//! The folder of bare partial clones, one per URL. Deleting any of it is always safe.
//!
//! [`Objects`] reads only what is on disk. A method whose name starts with `fetch` or `need` may ask
//! the remote, and so may any question to a [`History`]. The first fetch is shallow, so they may
//! fetch the whole history, once. A `need` method fails where a `fetch` one answers no.

mod access;
mod fetch;
pub mod gc;
mod graph;
pub(super) mod handle;
mod history;
mod in_use;
mod large_files;
mod objects;
mod parents;
pub(super) mod partial_clone;
pub(super) mod patches;
mod presence;
mod refs;
pub(super) mod remote;
mod routes;
mod unpushed;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

use self::access::AccessRecords;
pub use self::graph::{Ancestry, Graph};
pub use self::history::{Difference, History};
pub use self::objects::{Commit, Objects};
pub use self::patches::{fetch_matched_patches, fetch_sorted_patches};
pub use self::refs::Tag;
pub use self::remote::Remote;
pub use self::unpushed::Unpushed;
use crate::base::mutex::lock;
use crate::base::{Error, Result, Visibility, disk, progress};
use crate::git::{Transport, Url};

/// Hands out one [`Remote`] per URL. Copies share them.
#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
    transport: Arc<Transport>,
    parents: Arc<parents::KnownParents>,
    access: Arc<AccessRecords>,
    remotes: Arc<Mutex<HashMap<(Url, Visibility), Remote>>>,
    /// Set only by [`Cache::with_unpushed`].
    unpushed: Vec<Remote>,
}

impl Cache {
    pub fn default_root() -> Result<PathBuf> {
        let chosen = std::env::var_os("ONEBIT_PINS_CACHE").filter(|path| !path.is_empty());
        let root =
            chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("onebit-pins")));
        let root = root.ok_or_else(|| {
            Error::invalid("this system names no cache folder").hint("set ONEBIT_PINS_CACHE")
        })?;
        std::path::absolute(&root).map_err(|cause| Error::io("find", &root, cause))
    }

    pub fn new(root: PathBuf, transport: Transport) -> Cache {
        let transport = Arc::new(transport);
        let access = AccessRecords::new(root.join(access::RECORDS), transport.clone());
        disk::remove_abandoned_in(&root.join(gc::TEMPORARY));
        Cache {
            root,
            transport,
            access: Arc::new(access),
            parents: Arc::default(),
            remotes: Arc::default(),
            unpushed: Vec::new(),
        }
    }

    /// The cache as it will be after a push. `remote` is from [`Remote::with_unpushed`].
    pub fn with_unpushed(mut self, remote: &Remote) -> Cache {
        self.unpushed.push(remote.clone());
        self
    }

    /// Trades memory for time, in a command that walks whole histories more than once.
    pub fn remember_parents(&self) {
        self.parents.turn_on();
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A folder for one job. If the run is killed, the next one removes it.
    pub fn temp_dir(&self) -> Result<disk::TempDir> {
        disk::temp_dir_in(&self.root.join(gc::TEMPORARY))
    }

    pub fn transport(&self) -> &Transport {
        &self.transport
    }

    /// One that is given as public turns out private if it needs credentials.
    pub fn remote(&self, url: &Url, visibility: Visibility) -> Remote {
        if let Some(remote) = self.unpushed.iter().rfind(|remote| remote.url() == url) {
            return remote.clone();
        }
        let open = || {
            let name = url.slug().rsplit('/').next().unwrap_or_default();
            let name: String = name.chars().filter(char::is_ascii_alphanumeric).take(32).collect();
            let digest = hex::encode(&Sha256::digest(url.to_string())[..8]);
            let folder = self.root.join(gc::CLONES).join(format!("{name}-{digest}.git"));
            Remote::new(
                url.clone(),
                visibility,
                folder,
                self.transport.clone(),
                self.parents.clone(),
                self.access.clone(),
            )
        };
        lock(&self.remotes).entry((url.clone(), visibility)).or_insert_with(open).clone()
    }

    /// Runs `read`, and once more from fresh clones if it met a damaged one.
    pub fn retry_if_damaged<T>(&self, read: impl Fn() -> Result<T>) -> Result<T> {
        let first = read();
        let damaged: Vec<Remote> = lock(&self.remotes)
            .values()
            .filter(|remote| remote.partial_clone().is_damaged())
            .cloned()
            .collect();
        if damaged.is_empty() {
            return first;
        }
        for remote in damaged {
            progress::note(&format!(
                "the cache of {} is damaged or stale; starting it anew",
                remote.url()
            ));
            remote.wipe()?;
        }
        read()
    }
}
