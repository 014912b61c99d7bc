//! The files of this repository that may use a pin.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use crate::base::Result;
use crate::base::mutex::lock;
use crate::files::Document;
use crate::git::Snapshot;

/// A larger file is generated, or is data.
const SIZE_LIMIT: usize = 4 << 20;

/// Reads each file once, however many pins move.
pub struct OurFiles<'a> {
    pub snapshot: &'a Snapshot,
    /// The names that a folder of ours has if it is for some pin.
    pub(super) pin_names: OnceLock<HashSet<String>>,
    read: Mutex<HashMap<String, Arc<Document>>>,
}

impl<'a> OurFiles<'a> {
    pub fn of(snapshot: &'a Snapshot) -> OurFiles<'a> {
        OurFiles { snapshot, pin_names: OnceLock::new(), read: Mutex::default() }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.snapshot.entries().filter(|(_, entry)| entry.mode.is_file()).map(|(path, _)| path)
    }

    pub(super) fn documents(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Arc<Document>>> {
        let wanted: Vec<&str> = self.paths().filter(|path| is_wanted(path)).collect();
        let mut read = lock(&self.read);
        let unread: Vec<&str> =
            wanted.iter().copied().filter(|it| !read.contains_key(*it)).collect();
        self.snapshot.each_file(&unread, SIZE_LIMIT, |path, _, bytes| {
            read.insert(path.to_owned(), Document::of_bytes(path, bytes));
        })?;
        Ok(wanted.iter().filter_map(|path| read.get(*path).cloned()).collect())
    }
}
