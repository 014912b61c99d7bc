//! Reads one declared pin from its remote.

use super::address::{shown_download, shown_repository};
use super::component::{Ancestor, Component, Hash, ModelFile, Patch, Role};
use super::contents::PinnedFiles;
use super::declared::{Declarations, WrittenDownload};
use super::nested;
use super::packed::PackedFiles;
use crate::base::{Error, Result, Visibility};
use crate::files::Fetch;
use crate::git::{Access, Cache, Id, Remote, Snapshot, Url};
use crate::impact::{self, OurFiles};
use crate::pins::{Pin, Revision, Ties, ValueKind, downloads, lfs};
use crate::release::licence::{Licence, Terms};

/// Reads the pins that one repository declares.
pub(super) struct Reader<'a> {
    pub cache: &'a Cache,
    pub declarations: &'a Declarations,
    /// The address that is shown for that repository.
    pub parent: Option<&'a Url>,
    /// Whether that repository is the project.
    pub is_top: bool,
    /// A snapshot with no files.
    pub blank: &'a Snapshot,
}

/// What has become of one declaration.
pub(super) enum Reading {
    Public(Box<Found>),
    Private,
    /// It couldn't be read, and may be private.
    Doubtful(Error),
}

/// A component, with as much as could be learned of it.
#[derive(Default)]
pub(super) struct Found {
    pub component: Component,
    pub inner: Option<Declarations>,
    pub errors: Vec<Error>,
    /// Whether it is at a branch, whose commit is another tomorrow.
    pub is_floating: bool,
}

impl Reader<'_> {
    pub fn pin(&self, pin: &Pin) -> Reading {
        let mut found = Found { component: self.as_written(pin), ..Found::default() };
        let remote = pin.remote(self.cache);
        let located = self.cache.retry_if_damaged(|| self.locate(pin));
        if let Err(error) = &located
            && let Some(found) = self.without_repository(pin, &found.component, error)
        {
            return Reading::Public(Box::new(found));
        }
        match judge(&remote, located.is_ok()) {
            Secrecy::Public => {}
            Secrecy::Private => return Reading::Private,
            Secrecy::Doubtful => return Reading::Doubtful(doubt()),
        }
        let read = located.and_then(|place| self.read_commit(pin, &remote, place, &mut found));
        found.errors.extend(read.err());
        found.errors.extend(self.add_downloads(pin, &mut found.component).err());
        found.settle(pin);
        Reading::Public(Box::new(found))
    }

    pub fn archive(&self, fetch: &Fetch) -> Reading {
        let component = Component {
            id: fetch.title(),
            name: fetch.title(),
            role: if self.is_top { Role::Direct } else { Role::Fetched },
            tag: fetch
                .revision
                .as_ref()
                .filter(|it| it.why_unknown().is_none())
                .map(|it| it.text.clone()),
            ..Component::default()
        };
        let mut found = Found { component, ..Found::default() };
        if let Some(written) = WrittenDownload::of(fetch) {
            let read = self.read_download(&written, &mut found);
            found.errors.extend(read.err());
        }
        Reading::Public(Box::new(found))
    }

    /// No remote is asked, so that no release waits on a server that its build never needs.
    pub fn unused(&self, fetch: &Fetch) -> Reading {
        let revision = fetch.revision.as_ref().filter(|it| it.why_unknown().is_none());
        let commit = revision.and_then(|it| Id::parse(&it.text));
        let gap = "It was not read, since it needs an option that is off.";
        let component = Component {
            id: fetch.title(),
            name: fetch.title(),
            role: Role::Unused,
            repository: fetch.repository.as_ref().and_then(|it| shown_repository(it, self.parent)),
            commit,
            tag: revision.filter(|_| commit.is_none()).map(|it| it.text.clone()),
            downloads: Vec::from_iter(WrittenDownload::of(fetch).as_ref().map(shown_download)),
            gaps: [gap.to_owned()].into(),
            ..Component::default()
        };
        Reading::Public(Box::new(Found { component, ..Found::default() }))
    }

    /// All that needs no remote.
    fn as_written(&self, pin: &Pin) -> Component {
        // A malformed list is reported once the commit has been read.
        let listed = pin.declared_files(&self.declarations.snapshot).unwrap_or_default();
        let is_gitlink = pin.location.is_gitlink();
        let folder = pin.name.rsplit('/').next().filter(|_| is_gitlink);
        let mut component = Component {
            id: pin.name.clone(),
            name: folder.unwrap_or(&pin.name).to_owned(),
            role: match is_gitlink {
                _ if self.is_top => Role::Direct,
                true => Role::Submodule,
                false => Role::Fetched,
            },
            repository: shown_repository(&self.declarations.written_url(pin), self.parent),
            is_model: lfs::is_on_hugging_face(&pin.source.url) || !listed.is_empty(),
            files: ModelFile::as_listed(&listed),
            ..Component::default()
        };
        match pin.location.revision_in(&self.declarations.snapshot) {
            Ok(Some(Revision::Commit(commit))) => component.commit = Some(commit),
            Ok(Some(Revision::Name(name))) => component.tag = Some(name.to_string()),
            Ok(None) | Err(_) => {}
        }
        component
    }

    fn locate(&self, pin: &Pin) -> Result<Place> {
        let snapshot = &self.declarations.snapshot;
        let remote = pin.remote(self.cache);
        let mut place = match pin.location.written_in(snapshot)? {
            None => Place { commit: pin.written_commit(snapshot)?, tag: None, is_branch: false },
            Some(written) => {
                let resolved = pin.require_resolved(self.cache, &written)?;
                let tag = pin.written_tag(self.cache, &written)?.map(|tag| tag.name);
                Place {
                    commit: resolved.commit,
                    tag,
                    is_branch: resolved.kind == ValueKind::Branch,
                }
            }
        };
        remote.fetch_content_of(place.commit)?;
        place.commit = remote.objects()?.peel(place.commit).unwrap_or(place.commit);
        Ok(place)
    }

    fn read_commit(
        &self,
        pin: &Pin,
        remote: &Remote,
        place: Place,
        found: &mut Found,
    ) -> Result<()> {
        let Found { component, inner, errors, is_floating } = found;
        let commit = place.commit;
        *is_floating = place.is_branch;
        if !place.is_branch {
            component.commit = Some(commit);
            match remote.tags() {
                Ok(tags) => component.known_tags = tags,
                Err(error) => errors.push(error),
            }
            component.tag = place.tag.or_else(|| component.tag_on(commit));
        }
        let files = PinnedFiles::fetch(remote, commit)?;
        component.terms = Terms::read(&files)?;
        if place.is_branch {
            return Ok(());
        }
        if component.is_model {
            component.terms.consider_model_card(&files)?;
            let listed = pin.declared_files(&self.declarations.snapshot)?;
            component.files = ModelFile::fetch_all(&files, &listed)?;
        }
        let gitlinks = remote.objects()?.gitlinks(commit)?;
        let options = &self.declarations.options;
        *inner =
            Some(nested::declarations(self.blank, &files, &gitlinks, &pin.source.url, options)?);
        if self.is_top {
            let ours = OurFiles::of(&self.declarations.snapshot);
            let patches = impact::patches_of(&self.declarations.pins, pin, &ours, remote, commit)?;
            component.patches =
                patches.into_iter().map(|(path, text)| Patch { path, text }).collect();
            component.ancestor = self.ancestor(pin, &files)?;
        }
        Ok(())
    }

    /// `None` for a pin that is no fork, and for one whose upstream is private.
    fn ancestor(&self, pin: &Pin, files: &PinnedFiles) -> Result<Option<Ancestor>> {
        let Some(source) = pin.upstream_source() else { return Ok(None) };
        let pins = &self.declarations.pins;
        if pins.private_urls().iter().any(|url| url.is_same_repository(&source.url)) {
            return Ok(None);
        }
        let written = pins.config.pins.get(&pin.name).and_then(|rules| rules.fork.as_ref());
        let upstream = Component {
            name: source.url.slug().rsplit('/').next().unwrap_or_default().to_owned(),
            repository: written.and_then(|fork| shown_repository(&fork.upstream, self.parent)),
            ..Component::default()
        };
        let ancestor = Ancestor::fetch(self.cache, &files.remote, files.commit, &source, upstream);
        match judge(&source.remote(self.cache), ancestor.is_ok()) {
            Secrecy::Public => ancestor.map(Some).map_err(|error| error.about("its upstream")),
            Secrecy::Private => Ok(None),
            Secrecy::Doubtful => Err(doubt().about("its upstream")),
        }
    }

    fn written_downloads(&self, pin: &Pin) -> Result<Vec<WrittenDownload>> {
        let Declarations { pins, snapshot, .. } = self.declarations;
        let candidates = Ties::new(pins, snapshot).candidates(pin)?;
        let is_allowed = |it: &WrittenDownload| self.is_top || !it.is_local();
        let written = candidates.direct.iter().filter_map(|fetch| WrittenDownload::of(fetch));
        Ok(written.filter(is_allowed).collect())
    }

    fn add_downloads(&self, pin: &Pin, component: &mut Component) -> Result<()> {
        let Declarations { pins, snapshot, .. } = self.declarations;
        let mut all = Vec::new();
        for declared in &pin.rules.downloads {
            let tag = component.tag.as_deref();
            let Some(address) = downloads::address_of(declared, component.commit, tag) else {
                continue;
            };
            let digests = downloads::hashes_of(declared, &Ties::new(pins, snapshot))?;
            let hash =
                digests.into_iter().next().map(|it| Hash { algorithm: it.algorithm, hex: it.hex });
            all.push(WrittenDownload { address, hash });
        }
        all.extend(self.written_downloads(pin)?);
        for download in all.iter().map(shown_download) {
            if component.downloads.iter().all(|known| known.address != download.address) {
                component.downloads.push(download);
            }
        }
        Ok(())
    }

    /// An address may only look like a forge's. Its download then says what the repository can't.
    fn without_repository(&self, pin: &Pin, written: &Component, error: &Error) -> Option<Found> {
        let download = self.written_downloads(pin).ok()?.into_iter().next()?;
        let mut found = Found { component: written.clone(), ..Found::default() };
        self.read_download(&download, &mut found).ok()?;
        if self.has_no_repository(pin) {
            found.component.repository = None;
        } else {
            found.errors.push(error.clone());
        }
        found.settle(pin);
        Some(found)
    }

    /// Whether its server, which has just sent the download, has no repository there for a stranger.
    fn has_no_repository(&self, pin: &Pin) -> bool {
        let is_local = pin.source.url.host().is_none();
        is_local || pin.remote(self.cache).fetch_access() == Access::NeedsCredentials
    }

    fn read_download(&self, written: &WrittenDownload, found: &mut Found) -> Result<()> {
        let mut download = shown_download(written);
        found.component.downloads = vec![download.clone()];
        let packed = PackedFiles::fetch(self.cache, written)?;
        download.hashes.clone_from(&packed.hashes);
        found.component.downloads = vec![download];
        found.component.terms = Terms::read(&packed)?;
        let url = written.address.parse().map_err(Error::invalid)?;
        let options = &self.declarations.options;
        found.inner = Some(nested::declarations(self.blank, &packed, &[], &url, options)?);
        Ok(())
    }
}

impl Found {
    /// The policy's word on the licence is the last.
    fn settle(&mut self, pin: &Pin) {
        if let Some(expression) = &pin.rules.license {
            self.component.terms.licence = Licence::Declared(expression.as_str().to_owned());
        }
    }
}

/// What a pin's value stands for.
struct Place {
    commit: Id,
    tag: Option<String>,
    is_branch: bool,
}

enum Secrecy {
    Public,
    Private,
    Doubtful,
}

fn judge(remote: &Remote, was_read: bool) -> Secrecy {
    let is_unknown = remote.fetch_access() == Access::Unknown;
    match remote.fetch_visibility() {
        Visibility::Public => Secrecy::Public,
        // A server that is silent gives us nothing but what our own files say.
        Visibility::Private if is_unknown && !was_read => Secrecy::Public,
        Visibility::Private if !is_unknown && was_read => Secrecy::Private,
        // A forge answers alike for a private repository and for one that is gone.
        Visibility::Private => Secrecy::Doubtful,
    }
}

fn doubt() -> Error {
    Error::invalid("a stranger can't read it and it may be private, so it is left out")
        .hint("check its URL and your access, or set `private` for it in pins.toml")
}
