//! Decides what to do about each thing that a tree's CMake files fetch.

use std::collections::HashSet;
use std::sync::Arc;

use super::unpacked::{Download, shown};
use crate::base::Error;
use crate::config::FILE_NAME;
use crate::files::{Fetch, Fetcher, Format};
use crate::git::Url;

/// The names that a forge's archive of a moving branch usually has.
const BRANCHES: [&str; 4] = ["main", "master", "develop", "HEAD"];

/// Where a declaration gets its source.
pub enum Target {
    Clone { url: Url, revision: String },
    Download(Download),
}

impl Target {
    /// The error says why the same bytes can't be had each time.
    pub fn of(fetch: &Fetch) -> Result<Target, Error> {
        if fetch.addresses.is_empty() {
            return Target::clone_of(fetch);
        }
        let mut words = fetch.addresses.iter().take(1).chain(&fetch.hash);
        if let Some(why) = words.find_map(|word| word.why_unknown()) {
            return Err(unreadable(why));
        }
        let is_moving = BRANCHES.contains(&fetch.revision_text())
            || fetch.namespaces.iter().any(|it| it.text.contains("heads"))
            || fetch.addresses[0].text.contains("/latest/");
        if is_moving && fetch.hash.is_none() {
            return Err(floating("its URL names no fixed version, and it has no hash"));
        }
        let known = fetch.addresses.iter().filter(|address| address.why_unknown().is_none());
        Ok(Target::Download(Download {
            addresses: known.map(|address| address.text.clone()).collect(),
            hash: fetch.hash.as_ref().map(|hash| hash.text.clone()),
            is_extracted: fetch.declared.as_ref().is_some_and(|it| it.is_extracted),
        }))
    }

    fn clone_of(fetch: &Fetch) -> Result<Target, Error> {
        let (None, Some(url)) = (&fetch.fault, &fetch.repository) else {
            return Err(unreadable(fetch.fault.as_deref().unwrap_or("it names no repository")));
        };
        match fetch.revision_text() {
            "" => Err(floating("it has no GIT_TAG")),
            revision => Ok(Target::Clone { url: url.clone(), revision: revision.to_owned() }),
        }
    }

    /// What `offline.cmake` looks it up by. A download has a key for each mirror.
    pub fn keys(&self) -> Vec<String> {
        match self {
            Target::Clone { url, revision } => vec![format!("git {url}#{revision}")],
            Target::Download(Download { addresses, is_extracted, .. }) => {
                let kind = if *is_extracted { "archive" } else { "file" };
                addresses.iter().map(|address| format!("{kind} {}", shown(address))).collect()
            }
        }
    }
}

fn unreadable(why: &str) -> Error {
    Error::invalid(format!("what it fetches is unknown: {why}"))
        .hint("spell out its address and version, or mark its file `export-ignore`")
}

pub fn floating(why: &str) -> Error {
    Error::refused(format!("it pins nothing: {why}")).hint("name a commit or a tag, or give a hash")
}

/// A larger file is data, and turns no option on.
pub const SCRIPT_LIMIT: usize = 1 << 20;

/// Whether a file's words may turn on the options of the dependencies below it. A dependency's own
/// scripts try all its options, so only those of the project count.
pub fn may_set_options(path: &str, is_own: bool) -> bool {
    match Format::of(path) {
        Some(Format::Cmake) => true,
        Some(Format::Json) => is_own && path.ends_with("Presets.json"),
        Some(Format::Text) => false,
        Some(_) => is_own,
        None => is_own && [FILE_NAME, "pyproject.toml"].contains(&path),
    }
}

/// What the projects around a dependency have said before its own CMake files run.
#[derive(Clone, Default)]
pub struct Surroundings {
    /// Their words. An option among them may be turned on.
    pub named: Arc<HashSet<String>>,
    /// In lower case. CMake keeps the first declaration of a name.
    pub declared: HashSet<String>,
}

/// How a dependency's own CMake files come to run.
#[derive(Clone, Copy)]
pub enum Entrance<'a> {
    Submodule { path: &'a str },
    Fetched { index: usize },
}

impl Surroundings {
    /// Adds the names that `fetches` declare before the dependency is entered.
    pub fn at(&self, entrance: Entrance<'_>, fetches: &[Arc<Fetch>]) -> Surroundings {
        let mut inner = self.clone();
        for (at, fetch) in fetches.iter().enumerate() {
            let statement = &fetch.statement;
            let before = &statement.document.text[..statement.range.start];
            let is_earlier = match entrance {
                Entrance::Submodule { path } => {
                    let name = path.rsplit('/').next().unwrap_or(path);
                    !before.lines().any(|it| it.contains("add_subdirectory") && it.contains(name))
                }
                Entrance::Fetched { index } if at <= index => true,
                // Several are often declared, and then made available together.
                Entrance::Fetched { index } => {
                    let own = &fetches[index].statement;
                    let between = before.get(own.range.start..).unwrap_or_default().to_lowercase();
                    let populates = ["makeavailable", "_populate", "cpmadd", "cpmfind"];
                    own.path() == statement.path()
                        && !populates.iter().any(|it| between.contains(it))
                }
            };
            if is_earlier {
                inner.declared.extend(content_name(fetch));
            }
        }
        inner
    }

    pub fn overrides(&self, fetch: &Fetch) -> bool {
        fetch.overridden_by.is_some()
            || content_name(fetch).is_some_and(|it| self.declared.contains(&it))
    }
}

/// The name by which FetchContent knows it, if its declaration is known to run.
pub fn content_name(fetch: &Fetch) -> Option<String> {
    let declared = fetch.declared.as_ref()?;
    let counts = declared.fetcher == Fetcher::FetchContent && declared.is_called;
    fetch.name.as_ref().filter(|_| counts).map(|name| name.to_lowercase())
}
