//! Where records come from, and what the policy says of them. Nothing is read until it is asked.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use super::folder::{self, Records};
use super::record::Record;
use crate::base::mutex::lock;
use crate::base::{Error, Result};
use crate::config::AdvisoriesConfig;
use crate::forge::osv::{self, Query};
use crate::git::{Cache, Snapshot, Url};

/// A source of records, under one policy.
pub struct Database {
    config: AdvisoriesConfig,
    origin: Origin,
    /// The repositories that the policy calls private, under whichever pin.
    private: Vec<Url>,
    read: OnceLock<Result<Records>>,
    replies: Mutex<HashMap<Query, Result<Vec<Arc<Record>>>>>,
}

enum Origin {
    Osv,
    Disk(PathBuf),
    /// The policy's folder, and the content that the policy came from.
    Policy {
        folder: String,
        snapshot: Snapshot,
    },
}

impl fmt::Debug for Database {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.config.fmt(out)
    }
}

impl Database {
    pub fn new(config: AdvisoriesConfig, snapshot: &Snapshot, private: Vec<Url>) -> Database {
        let origin = match config.folder() {
            Some(folder) => {
                Origin::Policy { folder: folder.to_owned(), snapshot: snapshot.clone() }
            }
            None => Origin::Osv,
        };
        Database { config, origin, private, read: OnceLock::new(), replies: Mutex::default() }
    }

    /// The same policy, for the records that are in `folder` now.
    pub(super) fn reading(self, folder: PathBuf) -> Database {
        Database { origin: Origin::Disk(folder), ..self }
    }

    pub fn skips(&self, pin: &str) -> bool {
        self.config.unchecked.iter().any(|name| name == pin)
    }

    /// Set if some file of a folder is no record.
    pub fn fault(&self) -> Option<&Error> {
        self.read.get()?.as_ref().ok()?.fault.as_ref()
    }

    /// The reason, if the policy ignores an advisory with one of these names.
    pub(super) fn ignores(&self, names: &[&str]) -> Option<&str> {
        let is_named = |id: &str| names.iter().any(|name| name.eq_ignore_ascii_case(id));
        self.config.ignore.iter().find(|it| is_named(&it.id)).map(|it| &*it.why)
    }

    pub(super) fn is_private(&self, url: &Url) -> bool {
        self.private.iter().any(|private| private.is_same_repository(url))
    }

    /// `None` when the source is OSV's API.
    pub(super) fn folder(&self) -> Result<Option<&[Arc<Record>]>> {
        let read = match &self.origin {
            Origin::Osv => return Ok(None),
            Origin::Disk(path) => self.read.get_or_init(|| folder::read_disk(path)),
            Origin::Policy { folder, snapshot } => {
                self.read.get_or_init(|| folder::read_for_policy(snapshot, folder))
            }
        };
        Ok(Some(&read.as_ref().map_err(Error::clone)?.records))
    }

    /// Only for what anyone may know.
    pub(super) fn ask(&self, cache: &Cache, query: Query) -> Result<Vec<Arc<Record>>> {
        if let Some(reply) = lock(&self.replies).get(&query) {
            return reply.clone();
        }
        let parse = |value| {
            let fault = |cause| Error::invalid(format!("OSV sent a record that is none: {cause}"));
            serde_json::from_value::<Record>(value).map(Arc::new).map_err(fault)
        };
        let values = osv::fetch_records(cache.transport(), &query);
        let reply: Result<Vec<_>> = values.and_then(|it| it.into_iter().map(parse).collect());
        lock(&self.replies).insert(query, reply.clone());
        reply
    }
}
