//! One thing that a build fetches: a clone at a revision, or a download.

use super::address::{self, ForgeAddress, Served};
use super::comments::VersionComment;
use super::document::{Replacement, Spot};
use super::traced::Traced;
use crate::base::text::clip;
use crate::git::Url;

const NAMESPACES: [&str; 4] = ["refs/tags/", "refs/heads/", "tags/", "origin/"];

/// What one command, declaration or entry fetches. One whose variables may have several values
/// gives a `Fetch` for each.
#[derive(Clone)]
pub struct Fetch {
    pub statement: Spot,
    /// The name that CMake knows it by.
    pub name: Option<String>,
    pub repository: Option<Url>,
    /// A commit, a tag or a branch, or only a version unless `is_exact`.
    pub revision: Option<Traced>,
    /// Whether git or a forge gets the revision as it stands.
    pub is_exact: bool,
    /// Such as `refs/tags/`, before a revision.
    pub namespaces: Vec<Traced>,
    /// A download and its mirrors. A clone has none.
    pub addresses: Vec<Traced>,
    pub hash: Option<Traced>,
    /// Whether something nearby verifies the download, though we can't tell by which hash.
    pub is_checked: bool,
    /// For each hash that a script uses along with it, all the values that this may have.
    pub checks: Vec<Vec<Spot>>,
    /// Whether it surely is fetched, and is not an address that only stands in a file.
    pub is_command: bool,
    /// Whether it is what a declaration fetches once a preset or a `-D` has set its variable.
    pub is_setting: bool,
    /// Its other words that may spell the pin, such as the name to save a download under.
    pub labels: Vec<Traced>,
    /// CPM's `VERSION`, which a commit that has no tag can't make true.
    pub version: Option<Traced>,
    pub comments: Vec<VersionComment>,
    /// A `GIT_SHALLOW` that is on.
    pub shallow: Option<Spot>,
    /// Whether it can't fetch a commit by its id, as `git clone --branch` can't.
    pub needs_tag: bool,
    /// Where a commit goes if the revision can't be one, and the text that goes before it.
    pub commit_slot: Option<Replacement>,
    /// The earlier declaration of the same name that CMake uses instead.
    pub overridden_by: Option<Spot>,
    /// Why it can't be a pin.
    pub fault: Option<String>,
    /// Set if CMake itself fetches it.
    pub declared: Option<Declared>,
}

/// How a command of CMake's fetches something.
#[derive(Clone)]
pub struct Declared {
    pub fetcher: Fetcher,
    /// False in a function that nothing is known to call.
    pub is_called: bool,
    /// Whether a download is unpacked.
    pub is_extracted: bool,
    /// The paths after `GIT_SUBMODULES`. Without that keyword, a clone gets all its submodules.
    pub submodules: Option<Vec<String>>,
}

/// The part of CMake that does the fetching.
#[derive(Clone, Copy, PartialEq)]
pub enum Fetcher {
    /// CPM uses it too.
    FetchContent,
    /// Also a project's own macro, which may use either.
    ExternalProject,
    FileDownload,
}

impl Fetch {
    pub(super) fn at(statement: Spot) -> Fetch {
        Fetch {
            statement,
            name: None,
            repository: None,
            revision: None,
            is_exact: false,
            namespaces: Vec::new(),
            addresses: Vec::new(),
            hash: None,
            is_checked: false,
            checks: Vec::new(),
            is_command: false,
            is_setting: false,
            labels: Vec::new(),
            version: None,
            comments: Vec::new(),
            shallow: None,
            needs_tag: false,
            commit_slot: None,
            overridden_by: None,
            fault: None,
            declared: None,
        }
    }

    pub(super) fn set_repository(&mut self, repository: &Traced) {
        match (repository.why_unknown(), repository.text.parse()) {
            (Some(why), _) => self.fault = Some(why.to_owned()),
            (None, Err(fault)) => self.fault = Some(fault),
            (None, Ok(url)) => self.repository = Some(url),
        }
    }

    /// For a revision that is handed to git.
    pub(super) fn set_revision(&mut self, written: &Traced) {
        let namespace = NAMESPACES.into_iter().find(|it| written.text.starts_with(it));
        let start = namespace.map_or(0, str::len);
        if start > 0 {
            self.namespaces.push(written.slice(0..start));
        }
        self.set_exact_revision(written.slice(start..written.text.len()));
    }

    fn set_exact_revision(&mut self, revision: Traced) {
        if let Some(why) = revision.why_unknown() {
            self.fault = Some(why.to_owned());
        } else if revision.text.is_empty() {
            self.fault = Some("its revision is empty".to_owned());
        }
        self.is_exact = true;
        self.revision = Some(revision);
    }

    /// The first address on a forge gives the repository and the revision, and the rest are mirrors.
    pub(super) fn set_addresses(&mut self, mut addresses: Vec<Traced>) {
        let mut on_forge = None;
        for (index, address) in addresses.iter().enumerate() {
            let Some(parts) = ForgeAddress::parse(&address.text) else { continue };
            self.namespaces.extend(parts.namespace.clone().map(|range| address.slice(range)));
            on_forge.get_or_insert((index, parts));
        }
        if let Some((index, parts)) = on_forge {
            addresses[..=index].rotate_right(1);
            let address = &addresses[0];
            match address.slice(0..parts.revision.start).why_unknown() {
                Some(why) => self.fault = Some(why.to_owned()),
                None => self.set_repository(&Traced::implied(&parts.repository)),
            }
            let revision = address.slice(parts.revision);
            if revision.text.contains('%') && self.fault.is_none() {
                let fault = "its URL spells the tag with %; write it as git does, `+` for %2B";
                self.fault = Some(fault.to_owned());
            }
            self.needs_tag = parts.served == Served::ReleaseFile;
            self.set_exact_revision(revision);
        } else if let Some(first) = addresses.first() {
            self.revision = address::version_in_path(&first.text).map(|range| first.slice(range));
            if self.revision.is_none() {
                let fault = first.why_unknown().unwrap_or("its URL names no version");
                self.fault = Some(fault.to_owned());
            }
        }
        self.addresses = addresses;
    }

    /// The part of each address that may spell the pin. A host or a repository may have the same digits.
    pub fn address_paths(&self) -> impl Iterator<Item = Traced> {
        self.addresses.iter().map(|address| {
            let on_forge = ForgeAddress::parse(&address.text).map(|it| it.revision.start);
            let start = on_forge.unwrap_or_else(|| address::path_start(&address.text));
            address.slice(start..address.text.len())
        })
    }

    /// The names that its downloads have on the server.
    pub fn file_names(&self) -> impl Iterator<Item = &str> {
        self.addresses.iter().map(|it| address::file_name(&it.text))
    }

    /// The bytes that say what it fetches.
    pub fn spots(&self) -> impl Iterator<Item = &Spot> {
        self.revision.iter().chain(&self.addresses).chain(&self.labels).flat_map(Traced::spots)
    }

    pub fn uses(&self, spot: &Spot) -> bool {
        self.spots().any(|own| own.overlaps(spot))
    }

    pub fn revision_text(&self) -> &str {
        self.revision.as_ref().map_or("", |it| &it.text)
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.name.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name))
    }

    /// Its declared name, or else its repository's, or else its file's.
    pub fn title(&self) -> String {
        let of_repository = || Some(address::repository_name(self.repository.as_ref()?.slug()));
        let of_file = || {
            let name = self.file_names().next()?;
            let stem = name.split(self.revision_text()).next().filter(|it| !it.is_empty());
            let stem = stem.unwrap_or(name).split('.').next()?;
            Some(stem.trim_end_matches("-v").trim_end_matches(['-', '_']))
        };
        clip(self.name.as_deref().or_else(of_repository).or_else(of_file).unwrap_or_default(), 60)
    }

    /// Where it fetches from, with nothing that a new version changes: repositories, or else hosts.
    pub fn origins(&self) -> Vec<String> {
        let of_address = |address: &Traced| {
            let host = || address.text[..address::path_start(&address.text)].to_owned();
            ForgeAddress::parse(&address.text).map_or_else(host, |it| it.repository)
        };
        if self.addresses.is_empty() {
            return self.repository.iter().map(Url::to_string).collect();
        }
        self.addresses.iter().map(of_address).collect()
    }

    /// All that it says, wherever it stands. Two that agree in this fetch the same.
    pub fn signature(&self) -> String {
        let mut signature = format!("{:?} {}", self.name, self.shallow.is_some());
        signature.extend(self.repository.iter().map(|url| format!("\0{url}")));
        let words = self.namespaces.iter().chain(&self.revision).chain(&self.addresses);
        for word in words.chain(&self.hash).chain(&self.labels).chain(&self.version) {
            signature.push('\0');
            signature += &word.text;
        }
        signature.extend(self.checks.iter().flatten().map(Spot::text));
        signature.extend(self.comments.iter().map(|it| format!("\0{}", it.version())));
        signature
    }
}
