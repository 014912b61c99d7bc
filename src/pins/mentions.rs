//! All the places that feed a build with one pin.
//!
//! A place is tied to the pin by a declaration, a variable, an object or an address. Equal text
//! with no such tie may be another pin's.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, OnceLock};

use regex::Regex;

use super::claims::Claims;
use super::{Pin, Pins};
use crate::base::Result;
use crate::base::text::own_regex;
use crate::config::{Globs, Place};
use crate::files::{
    Digest, Document, Facts, Fetch, ForgeAddress, NameShape, Spot, Survey, VersionComment, Written,
    beside, named_after,
};
use crate::git::{Snapshot, Url};

static CHECKSUM_FILE: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(
        r"(?i-u)(^|[/._-])(sha(1|256|512)(sums?)?|md5(sums?)?|(b2|check)?sums?|hash(es)?|digests?)(\.txt)?$",
    )
});

/// Ties the fetches of one snapshot to its pins.
pub struct Ties<'a> {
    pins: &'a Pins,
    pub snapshot: &'a Snapshot,
    survey: Arc<Survey>,
    claims: OnceLock<Claims<'a>>,
    generated: Vec<&'a Globs>,
}

/// What may mention a pin, as far as that can be told with no remote.
pub struct Candidates {
    pub written: Option<Written>,
    /// Its own declarations, and what uses its variable.
    pub direct: Vec<Arc<Fetch>>,
    /// Of the same repository or name, at whatever version.
    pub related: Vec<Arc<Fetch>>,
    /// The versions beside its variable's name or its repository, where no fetch is known.
    pub strays: Vec<Spot>,
}

/// What mentions a pin.
pub struct Mentions {
    pub written: Option<Written>,
    pub fetches: Vec<Arc<Fetch>>,
    /// The files and folders that are named after its downloads.
    pub names: Vec<Spot>,
    /// Its version where no fetch is known, but its variable or its repository is named.
    pub strays: Vec<Spot>,
    /// The files that may have those names, or the downloads' hashes.
    pub documents: Vec<Arc<Document>>,
}

impl<'a> Ties<'a> {
    pub fn new(pins: &'a Pins, snapshot: &'a Snapshot) -> Ties<'a> {
        let generated =
            pins.config.after_commands(|_| true).into_iter().map(|it| &it.writes).collect();
        Ties { pins, snapshot, survey: Survey::of(snapshot), claims: OnceLock::new(), generated }
    }

    /// These take in the files that `after` commands write.
    pub(super) fn with_generated(pins: &'a Pins, snapshot: &'a Snapshot) -> Ties<'a> {
        Ties { generated: Vec::new(), ..Ties::new(pins, snapshot) }
    }

    pub(super) fn claims(&self) -> &Claims<'a> {
        self.claims.get_or_init(|| Claims::of(self.pins, self.snapshot))
    }

    pub fn survey(&self) -> &Survey {
        &self.survey
    }

    pub fn candidates(&self, pin: &Pin) -> Result<Candidates> {
        let written = pin.location.written_in(self.snapshot)?;
        let own = written.as_ref().map(|it| it.fetches.clone()).unwrap_or_default();
        let spots = written.as_ref().map(Written::version_spots).unwrap_or_default();
        let unsurveyed = written.as_ref().map(Written::unsurveyed_fetches).unwrap_or_default();
        let has_own_name =
            |fetch: &Fetch| own.iter().flat_map(|it| &it.name).any(|it| fetch.has_name(it));
        let mut direct = own.clone();
        let mut related = Vec::new();
        for fetch in self.survey.fetches()?.chain(&unsurveyed) {
            if own.iter().any(|it| Arc::ptr_eq(it, fetch))
                || self.is_generated(fetch.statement.path())
            {
                continue;
            }
            if spots.iter().any(|spot| fetch.uses(spot)) {
                if !self.claims().is_anothers(fetch, pin) {
                    direct.push(Arc::clone(fetch));
                }
                continue;
            }
            let is_related = match &fetch.repository {
                Some(url) => pin.is_from(url) || pin.is_mirrored_at(url),
                None => !fetch.addresses.is_empty() && is_same_name(&fetch.title(), pin.project()),
            };
            // Two projects may each have a dependency of one name.
            let is_in_its_project = || fetch.overridden_by.is_some() || fetch.repository.is_none();
            if has_own_name(fetch) && is_in_its_project() || is_related {
                let claims = self.claims();
                if !claims.has(fetch) && (has_own_name(fetch) || !claims.has_name(fetch)) {
                    related.push(Arc::clone(fetch));
                }
            }
        }
        let strays = self.strays(pin, written.as_ref(), &direct)?;
        Ok(Candidates { written, direct, related, strays })
    }

    /// An `after` command keeps such a file true, by means that we may lack.
    pub(super) fn is_generated(&self, path: &str) -> bool {
        self.generated.iter().any(|writes| writes.matches(path))
    }

    /// The candidates that spell any of `facts`, and all that is tied to those in turn.
    pub fn mentions(
        &self,
        pin: &Pin,
        candidates: &Candidates,
        facts: &[&Facts],
    ) -> Result<Mentions> {
        let mut fetches = candidates.direct.clone();
        let mut spots = Vec::new();
        let twins = if candidates.related.is_empty() && candidates.strays.is_empty() {
            Vec::new()
        } else {
            self.claims().values_of_twins(pin)
        };
        for fetch in &candidates.related {
            let has_its_name =
                candidates.direct.iter().flat_map(|it| &it.name).any(|it| fetch.has_name(it));
            // While another pin of that repository is at the same version, this may be that one's.
            let is_spelled = |facts: &&Facts| {
                spells(fetch, facts) && (has_its_name || !twins.iter().any(|it| facts.is_named(it)))
            };
            if facts.iter().any(is_spelled) || is_blind_spot(fetch, pin) {
                spots.extend(fetch.revision.iter().flat_map(|it| it.version_spots()));
                fetches.push(Arc::clone(fetch));
            }
        }
        let mut strays = self.strays(pin, candidates.written.as_ref(), &fetches)?;
        let is_only_its = |facts: &&&Facts| !twins.iter().any(|it| facts.is_named(it));
        strays.retain(|it| facts.iter().filter(is_only_its).any(|facts| facts.is_named(it.text())));
        spots.extend(strays.iter().cloned());
        for fetch in self.survey.fetches()?.filter(|it| spots.iter().any(|spot| it.uses(spot))) {
            if !fetches.iter().any(|it| Arc::ptr_eq(it, fetch)) && !self.claims().has(fetch) {
                fetches.push(Arc::clone(fetch));
            }
        }
        let written = candidates.written.clone();
        // A fetch knows better how to write its own words.
        strays.retain(|spot| !fetches.iter().any(|it| it.uses(spot)));
        let scripts = written.iter().filter(|it| it.is_in_script());
        let documents = scripts.map(|it| Arc::clone(&it.spot.document)).collect();
        let mut mentions = Mentions { written, fetches, names: Vec::new(), strays, documents };
        if mentions.fetches.iter().any(|it| !it.addresses.is_empty()) {
            mentions.documents = self.documents_of(&mentions, pin)?;
            mentions.names = self.names_in(&mentions, pin, facts);
        }
        Ok(mentions)
    }

    fn documents_of(&self, mentions: &Mentions, pin: &Pin) -> Result<Vec<Arc<Document>>> {
        let downloads = mentions.fetches.iter().filter(|it| !it.addresses.is_empty());
        let hashes = downloads.clone().flat_map(|it| &it.hash).flat_map(|it| it.spots());
        let hashes = hashes.chain(downloads.clone().flat_map(|it| it.checks.iter().flatten()));
        let spots = downloads.flat_map(|it| it.spots().chain([&it.statement])).chain(hashes);
        let spots = spots.chain(mentions.written.iter().map(|it| &it.spot)).chain(&mentions.strays);
        let mut documents: Vec<Arc<Document>> = spots.map(|it| Arc::clone(&it.document)).collect();
        for (path, entry) in self.snapshot.entries() {
            if entry.mode.is_file()
                && CHECKSUM_FILE.is_match(path)
                && let Ok(Some(document)) = Document::read(self.snapshot, path)
                && !Digest::lookalikes_in(&document).is_empty()
            {
                let project = pin.project().to_lowercase();
                let is_its_own =
                    [path, &document.text].iter().any(|it| it.to_lowercase().contains(&project));
                let names = || mentions.fetches.iter().flat_map(|it| it.file_names());
                let is_read = documents
                    .iter()
                    .any(|it| it.text.contains(path.rsplit('/').next().unwrap_or(path)));
                if is_its_own || is_read || names().any(|name| document.text.contains(name)) {
                    documents.push(document);
                }
            }
        }
        documents.sort_by(|one, other| one.path.cmp(&other.path));
        documents.dedup_by(|one, other| one.path == other.path);
        Ok(documents)
    }

    fn names_in(&self, mentions: &Mentions, pin: &Pin, facts: &[&Facts]) -> Vec<Spot> {
        let mut shapes = vec![NameShape::of_project(pin.project())];
        for name in mentions.fetches.iter().flat_map(|it| it.file_names()) {
            shapes.extend(facts.iter().filter_map(|facts| NameShape::of_file(name, facts)));
        }
        let mut names = Vec::new();
        for document in &mentions.documents {
            for facts in facts {
                names.extend(named_after(document, &shapes, facts));
            }
        }
        // A patch or a folder of this repository keeps its name.
        let is_tracked = |name: &Spot| {
            self.snapshot.entries().any(|(path, _)| path.split('/').any(|it| it == name.text()))
        };
        let is_in_fetch =
            |name: &Spot| self.survey.fetches().is_ok_and(|mut all| all.any(|it| it.uses(name)));
        names.retain(|name| !is_tracked(name) && !is_in_fetch(name) && !self.claims().covers(name));
        names
    }

    /// Where else than from its own repository a build gets the pin, each with what says so.
    pub fn origins(&self, pin: &Pin) -> BTreeSet<(&'static str, String)> {
        let Ok(candidates) = self.candidates(pin) else { return BTreeSet::new() };
        let addresses = candidates.direct.iter().flat_map(|fetch| fetch.origins());
        let is_other = |origin: &String| !origin.parse().is_ok_and(|url| pin.is_from(&url));
        let mut origins: BTreeSet<_> =
            addresses.filter(is_other).map(|it| ("address", it)).collect();
        let Some((written, place)) = candidates.written.as_ref().zip(pin.location.place()) else {
            return origins;
        };
        for key in ["repo", "url"] {
            let find = |place: Place| written.spot.document.find(&place).ok().flatten();
            let Some(Written { value, .. }) = beside(place, key).and_then(find) else { continue };
            // The address of an archive changes with every version.
            let on_forge = ForgeAddress::parse(&value).map(|it| it.repository);
            let is_download =
                candidates.direct.iter().flat_map(|it| &it.addresses).any(|it| it.text == value);
            if on_forge.is_some() || !is_download {
                origins.insert((key, on_forge.unwrap_or(value)));
            }
        }
        origins
    }
}

impl Candidates {
    /// Whether there is nothing to move but a commit's id, so that no tag need be known.
    pub fn is_only_a_commit(&self) -> bool {
        if !self.strays.is_empty() {
            return false;
        }
        let Some(written) = &self.written else { return self.related.is_empty() };
        let is_plain = |fetch: &Arc<Fetch>| {
            let mut words = fetch.revision.iter().chain(&fetch.version).chain(&fetch.labels);
            fetch.addresses.is_empty()
                && fetch.shallow.is_none()
                && fetch.comments.is_empty()
                && words.all(|word| word.text == written.value)
        };
        written.commit().is_some()
            && written.comments.is_empty()
            && self.related.is_empty()
            && self.direct.iter().all(is_plain)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Fetch>> {
        self.direct.iter().chain(&self.related)
    }
}

impl Mentions {
    pub fn is_empty(&self) -> bool {
        self.written.is_none() && self.fetches.is_empty() && self.strays.is_empty()
    }

    pub fn comments(&self) -> Vec<VersionComment> {
        let mut comments = self.written.as_ref().map(|it| it.comments.clone()).unwrap_or_default();
        for comment in self.fetches.iter().flat_map(|fetch| &fetch.comments) {
            if !comments.iter().any(|known| known.spot.overlaps(&comment.spot)) {
                comments.push(comment.clone());
            }
        }
        comments
    }
}

impl Pin {
    pub fn is_from(&self, repository: &Url) -> bool {
        self.source.url.is_same_repository(repository)
    }

    /// As `https://mirror.example/github.com/owner/name` is.
    fn is_mirrored_at(&self, repository: &Url) -> bool {
        let url = &self.source.url;
        let start = repository.slug().strip_suffix(url.slug()).and_then(|it| it.strip_suffix('/'));
        start.zip(url.host()).is_some_and(|(start, host)| start.ends_with(host))
    }

    /// The name of its repository.
    pub fn project(&self) -> &str {
        self.source.url.slug().rsplit('/').next().unwrap_or_default()
    }
}

fn spells(fetch: &Fetch, facts: &Facts) -> bool {
    match &fetch.repository {
        Some(_) => facts.is_named(fetch.revision_text()),
        None => fetch.address_paths().any(|path| !facts.spelled_in(&path.text).is_empty()),
    }
}

/// A download of the pin's repository, in the pin's own file, whose version we can't follow. It
/// most likely takes the pin's, and then its hash must move.
fn is_blind_spot(fetch: &Fetch, pin: &Pin) -> bool {
    fetch.revision.as_ref().is_some_and(|it| it.why_unknown().is_some())
        && (fetch.hash.is_some() || fetch.is_checked)
        && pin.is_kept_in(fetch.statement.path())
}

fn is_same_name(one: &str, other: &str) -> bool {
    one.replace('_', "-").eq_ignore_ascii_case(&other.replace('_', "-"))
}
