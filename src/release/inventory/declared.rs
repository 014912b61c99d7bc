//! What the files of one repository say that it pins. Nothing here asks a remote.

use std::collections::HashSet;
use std::sync::Arc;

use super::component::Hash;
use super::options::Options;
use crate::base::{Error, Result};
use crate::config::{Config, FILE_NAME};
use crate::files::{Digest, Fetch, Format};
use crate::git::{Snapshot, Url};
use crate::pins::floating::{self, Float};
use crate::pins::undeclared::{self, Undeclared};
use crate::pins::{Location, Pin, Pins};

/// The pins of the project, or of one of its pins.
pub(super) struct Declarations {
    pub snapshot: Snapshot,
    /// Those that the policy lists, and those that it could list.
    pub pins: Pins,
    /// The downloads that no repository is known for.
    pub archives: Vec<Arc<Fetch>>,
    /// Those of `pins` that are only a branch, and that the policy doesn't list.
    pub at_branches: HashSet<Location>,
    /// What its build fetches only with an option that nothing turns on.
    pub unused: Vec<Arc<Fetch>>,
    pub options: Options,
    pub unmanaged: Vec<Unmanaged>,
    pub errors: Vec<Error>,
}

/// An input of the build that the policy doesn't hold still.
pub(super) struct Unmanaged {
    pub position: String,
    pub fetch: Option<Arc<Fetch>>,
    /// What is wrong with it, as the end of a sentence.
    pub flaw: &'static str,
}

/// A download's address as the build has it, which may have a password.
pub(super) struct WrittenDownload {
    pub address: String,
    pub hash: Option<Hash>,
}

impl Declarations {
    pub fn of(mut pins: Pins, snapshot: Snapshot, options: Options) -> Result<Declarations> {
        let mut errors = Vec::new();
        for problem in &pins.problems {
            let table = problem.table.as_ref().unwrap_or(&problem.name);
            let is_private = pins.config.pins.get(table).is_some_and(|it| it.is_private());
            let is_only_a_section =
                problem.is_leftover && snapshot.gitlink(&problem.path)?.is_none();
            if !is_private && !is_only_a_section {
                errors.push(problem.error.clone());
            }
        }
        let mut unmanaged = Vec::new();
        let floating = floating::find(&pins, &snapshot)?;
        for floating in &floating {
            let flaw = match floating.kind {
                Float::Name => continue,
                Float::Branch => "is cloned at a branch",
                Float::NoHash => "is downloaded with no hash",
            };
            unmanaged.push(Unmanaged::of(&floating.fetch, flaw));
        }
        let has_policy = snapshot.entry(FILE_NAME)?.is_some() || !pins.config.pins.is_empty();
        let mut archives = Vec::new();
        let mut unused = Vec::new();
        let mut at_branches = HashSet::new();
        let mut addresses = HashSet::new();
        for found in undeclared::find(&pins, &snapshot)? {
            let Some(fetch) = &found.fetch else {
                let flaw = "may fetch something, and can't be read";
                unmanaged.push(Unmanaged { position: found.path, fetch: None, flaw });
                continue;
            };
            // What only a workflow clones is a tool, and no part of the product.
            if Format::of(&found.path) == Some(Format::Workflow) {
                continue;
            }
            if has_policy || found.error.is_some() {
                unmanaged.push(Unmanaged::of(fetch, "is not a managed pin"));
            }
            // A script fetches all sorts of things, such as the rivals in a benchmark.
            let is_managed_by_init = !has_policy && found.error.is_none();
            if fetch.name.is_none() && fetch.hash.is_none() && !is_managed_by_init {
                continue;
            }
            if options.rule_out(fetch) {
                if fetch.repository.is_some() || WrittenDownload::of(fetch).is_some() {
                    unused.push(Arc::clone(fetch));
                }
            } else if !found.keys.is_empty() {
                let pin = assumed(&found, &snapshot)?;
                if floating
                    .iter()
                    .any(|it| it.kind == Float::Branch && Arc::ptr_eq(&it.fetch, fetch))
                {
                    at_branches.extend(pin.as_ref().map(|pin| pin.location.clone()));
                }
                pins.pins.extend(pin);
            } else if let Some(download) = WrittenDownload::of(fetch)
                && addresses.insert(download.address)
            {
                archives.push(Arc::clone(fetch));
            }
        }
        Ok(Declarations {
            snapshot,
            pins,
            archives,
            at_branches,
            unused,
            options,
            unmanaged,
            errors,
        })
    }

    /// The URL as the files have it, which a relative one needs no clone's settings to make sense of.
    pub fn written_url(&self, pin: &Pin) -> Url {
        let of_section = pin.section.as_ref().and_then(|it| it.url.as_ref()?.parse().ok());
        let of_file = || {
            let written = pin.location.written_in(&self.snapshot).ok()??;
            written.fetches.iter().find_map(|fetch| fetch.repository.clone())
        };
        let written = of_section.or_else(|| pin.rules.url.clone()).or_else(of_file);
        written.unwrap_or_else(|| pin.source.url.clone())
    }
}

/// The pin that `init` would list.
fn assumed(found: &Undeclared, snapshot: &Snapshot) -> Result<Option<Pin>> {
    const NAME: &str = "found";
    let config = Config::parse(FILE_NAME, &format!("[pins.{NAME}]\n{}", found.keys))?;
    let pins = Pins::declared_by(&[], Arc::new(config), snapshot)?;
    let pin = pins.pin(NAME).ok();
    Ok(pin.map(|pin| Pin { name: found.name.clone(), ..pin.clone() }))
}

impl Unmanaged {
    fn of(fetch: &Arc<Fetch>, flaw: &'static str) -> Unmanaged {
        Unmanaged { position: fetch.statement.position(), fetch: Some(Arc::clone(fetch)), flaw }
    }
}

impl WrittenDownload {
    /// `None` for a clone, and for an address that only a build can tell.
    pub fn of(fetch: &Fetch) -> Option<WrittenDownload> {
        let address = fetch.addresses.first().filter(|it| it.why_unknown().is_none())?;
        let digest = fetch.hash.as_ref().and_then(|hash| Digest::parse(hash).ok());
        let hash = digest.map(|it| Hash { algorithm: it.algorithm, hex: it.hex });
        address
            .text
            .contains("://")
            .then(|| WrittenDownload { address: address.text.clone(), hash })
    }

    pub fn is_local(&self) -> bool {
        self.address.starts_with("file:")
    }
}
