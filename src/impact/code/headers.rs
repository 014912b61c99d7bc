//! Finds the files of a pin that an `#include` names, and those that they include in turn.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::declarations::Header;
use super::lexemes::Include;
use super::parser;
use crate::base::Result;
use crate::config::Globs;
use crate::git::Id;
use crate::impact::tree::Tree;

pub(super) const TOO_LARGE: &str = "it is over 4 MiB";
pub(super) const NOT_SENT: &str = "the remote can't send it";
const HEADERS: [&str; 9] = ["h", "hh", "hpp", "hxx", "cuh", "inc", "inl", "ipp", "def"];
const SOURCES: [&str; 8] = ["c", "cc", "cpp", "cxx", "cu", "hip", "m", "mm"];
/// Upstream may carry its own copy of one of these for some platform, which is not what we include.
const SYSTEM: &str = "assert ctype dirent dlfcn endian errno fcntl float getopt inttypes limits \
    malloc math memory pthread signal stdarg stdatomic stdbool stddef stdint stdio stdlib string \
    strings time unistd windows";

/// A template of a header, from which the build makes it, counts as that header.
fn without_template(path: &str) -> &str {
    path.strip_suffix(".in").or(path.strip_suffix(".cmake")).unwrap_or(path)
}

fn extension(path: &str) -> &str {
    without_template(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub fn is_source(path: &str) -> bool {
    HEADERS.contains(&extension(path)) || SOURCES.contains(&extension(path))
}

pub(super) fn may_be_included(path: &str) -> bool {
    is_source(path) || path.contains("include/") || !file_name(path).contains('.')
}

/// Whether it may declare what a library exports to other languages.
pub(super) fn is_c_header(path: &str) -> bool {
    let is_public = path.contains("include/") || !path.contains('/');
    extension(path) == "h" || is_public && ["hh", "hpp", "hxx"].contains(&extension(path))
}

/// The C and C++ files of a repository, by their names.
pub(super) struct Paths<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Paths<'a> {
    pub fn of(paths: impl Iterator<Item = &'a str>) -> Paths<'a> {
        let mut by_name: HashMap<&str, Vec<&str>> = HashMap::new();
        for path in paths.filter(|it| may_be_included(it)) {
            by_name.entry(file_name(without_template(path))).or_default().push(path);
        }
        Paths(by_name)
    }

    /// The file that `include` most likely means, for a file in `folder`. The build's own list of
    /// folders is unknown, so any folder may be on it.
    pub fn resolve(&self, include: &Include, folder: Option<&str>) -> Option<&'a str> {
        let name = include.name.trim_start_matches(['.', '/']);
        let stem = name.strip_suffix(".h").unwrap_or(name);
        if !include.is_quoted
            && (SYSTEM.split(' ').any(|it| it == stem) || name.starts_with("sys/"))
        {
            return None;
        }
        let has_name = |path: &&str| {
            let start = without_template(path).strip_suffix(name);
            // `<Eigen/Core>` may be anywhere, but a file called `version` is seldom `<version>`.
            let is_likely = name.contains(['.', '/']) || path.contains("include/");
            is_likely && start.is_some_and(|start| start.is_empty() || start.ends_with('/'))
        };
        let shared = |path: &str| {
            let both = folder.unwrap_or_default().split('/').zip(path.split('/'));
            both.take_while(|(ours, theirs)| ours == theirs).count()
        };
        let rank = |path: &&str| {
            let is_beside = folder.is_some_and(|it| {
                without_template(path)
                    .strip_prefix(it)
                    .is_some_and(|rest| rest.trim_start_matches('/') == name)
            });
            (
                is_beside,
                !is_sample(path),
                path.contains("include/"),
                shared(path),
                std::cmp::Reverse(path.len()),
            )
        };
        self.0.get(file_name(name))?.iter().copied().filter(has_name).max_by_key(rank)
    }
}

pub(super) fn is_sample(path: &str) -> bool {
    path.split('/').any(|it| ["test", "tests", "mock", "mocks", "bench", "docs"].contains(&it))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(super) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Parses each version of a header once, whichever commits have it.
pub(super) struct HeaderStore {
    /// The headers that the policy counts.
    counted: Globs,
    parsed: RefCell<HashMap<Id, Arc<Header>>>,
}

impl HeaderStore {
    pub fn new(counted: &Globs) -> HeaderStore {
        HeaderStore { counted: counted.clone(), parsed: RefCell::default() }
    }

    pub fn counts(&self, path: &str) -> bool {
        self.counted.is_empty() || self.counted.matches(path)
    }

    /// These files with all that they include, by path. Each round of includes takes one request.
    pub fn closure(&self, tree: &Tree, seeds: Vec<&str>) -> Result<BTreeMap<String, Arc<Header>>> {
        let paths = Paths::of(tree.files.keys().map(String::as_str));
        let mut found = BTreeMap::new();
        let mut next = seeds;
        while !next.is_empty() {
            next.sort_unstable();
            next.dedup();
            next.retain(|path| !found.contains_key(*path) && self.counts(path));
            let mut included = Vec::new();
            for (path, header) in next.iter().zip(self.read(tree, &next)?) {
                let folder = Some(folder_of(path));
                included.extend(header.includes.iter().filter_map(|it| paths.resolve(it, folder)));
                found.insert((*path).to_owned(), header);
            }
            next = included;
        }
        Ok(found)
    }

    pub fn read(&self, tree: &Tree, paths: &[&str]) -> Result<Vec<Arc<Header>>> {
        let mut parsed = self.parsed.borrow_mut();
        let is_new = |path: &&str| tree.blob(path).is_some_and(|blob| !parsed.contains_key(&blob));
        let mut unread: Vec<&str> = paths.iter().copied().filter(is_new).collect();
        for path in tree.prefetch_readable(&unread)? {
            let header = Header { fault: Some(NOT_SENT), ..Header::default() };
            parsed.extend(tree.blob(path).map(|blob| (blob, Arc::new(header))));
            unread.retain(|other| *other != path);
        }
        for (path, text) in unread.iter().zip(tree.texts(&unread)?) {
            let too_large = || Header { fault: Some(TOO_LARGE), ..Header::default() };
            let header = text.map_or_else(too_large, |text| parser::parse(&text));
            parsed.extend(tree.blob(path).map(|blob| (blob, Arc::new(header))));
        }
        let known = |path: &&str| tree.blob(path).and_then(|blob| parsed.get(&blob).cloned());
        Ok(paths.iter().map(|path| known(path).unwrap_or_default()).collect())
    }
}
