//! Which of a dependency's fetches its build can reach, judged as the source archive judges it.

use std::collections::HashSet;
use std::sync::Arc;

use crate::base::Result;
use crate::files::{CmakeTree, Extent, Fetch, Format, names_in};
use crate::git::Snapshot;
use crate::release::licence::Files;
use crate::release::sources::{SCRIPT_LIMIT, may_set_options};

/// What is known of the options of one repository's build.
pub(super) struct Options {
    /// The words of its files and of the projects around it, which may turn on its pins' options.
    named: HashSet<String>,
    /// `None` for the project, all of whose fetches count.
    reached: Option<Vec<Arc<Fetch>>>,
}

impl Options {
    pub fn of_project(snapshot: &Snapshot) -> Result<Options> {
        let named = words_in(snapshot, |path| may_set_options(path, true))?;
        Ok(Options { named, reached: None })
    }

    /// `snapshot` has the build files of one of its pins.
    pub fn of_pin(&self, snapshot: &Snapshot) -> Result<Options> {
        let extent = Extent::Defaults { named: &self.named };
        let read = |path: &str, limit: usize| -> Result<Option<Vec<u8>>> {
            Ok(snapshot.read_bytes(path)?.filter(|bytes| bytes.len() <= limit))
        };
        let cmake = CmakeTree::read(&Files::paths(snapshot), &read, extent)?;
        let mut named = words_in(snapshot, |path| may_set_options(path, false))?;
        named.extend(self.named.iter().cloned());
        // What a malformed file leads to is unknown.
        let reached = cmake.faults.is_empty().then_some(cmake.fetches);
        Ok(Options { named, reached })
    }

    pub fn rule_out(&self, fetch: &Fetch) -> bool {
        let is_it = |it: &Arc<Fetch>| {
            it.statement.overlaps(&fetch.statement) || it.name.is_some() && it.name == fetch.name
        };
        Format::of(fetch.statement.path()) == Some(Format::Cmake)
            && self.reached.as_ref().is_some_and(|reached| !reached.iter().any(is_it))
    }
}

fn words_in(snapshot: &Snapshot, counts: impl Fn(&str) -> bool) -> Result<HashSet<String>> {
    let mut paths = Files::paths(snapshot);
    paths.retain(|path| counts(path));
    let mut words = HashSet::new();
    snapshot.each_file(&paths, SCRIPT_LIMIT, |_, _, bytes| {
        words.extend(names_in(&String::from_utf8_lossy(bytes)).map(String::from));
    })?;
    Ok(words)
}
