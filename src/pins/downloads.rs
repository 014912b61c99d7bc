//! Asks for all that a pin's mentions fetch: that it is there, and which hash it has.

use super::listed::{DigestKind, ListedFile};
use super::mentions::{Mentions, Ties};
use super::{Pin, Source};
use crate::base::digest::Algorithm;
use crate::base::text::clip;
use crate::base::{Error, Kind, Result};
use crate::config::DownloadConfig;
use crate::files::{Digest, Document, Facts, Fetch, Spot, Traced, version_of};
use crate::forge::download;
use crate::git::{Cache, Id};

pub(super) const LIST_IT: &str = "list each address with its hash under `downloads` in pins.toml";

/// The downloads of one pin, as a snapshot has them.
pub struct Downloads<'a, 't> {
    pub cache: &'a Cache,
    pub pin: &'a Pin,
    pub ties: &'a Ties<'t>,
    pub facts: &'a Facts,
    pub mentions: &'a Mentions,
    /// The mentions before the pin moved.
    pub earlier: Option<&'a Mentions>,
}

/// What the servers have said.
#[derive(Default)]
pub struct Answers {
    /// Each written hash, with the true one.
    hashes: Vec<(Digest, String)>,
    /// The hashes that git objects account for.
    listed: Vec<Spot>,
    pub(super) proofs: Vec<Proof>,
    /// What couldn't be asked.
    pub doubts: Vec<String>,
}

/// A download, and the hash that has turned out to be its own.
pub(super) struct Proof {
    pub address: String,
    pub earlier_address: Option<String>,
    pub hash: Spot,
}

impl Answers {
    pub fn wrong_hashes(&self) -> impl Iterator<Item = &(Digest, String)> {
        self.hashes.iter().filter(|(written, real)| written.hex != *real)
    }

    /// Whether a hash has been found for this download.
    pub fn has_hash_of(&self, fetch: &Fetch) -> bool {
        let address = fetch.addresses.first().map(|it| &it.text);
        self.proofs.iter().any(|proof| Some(&proof.address) == address)
    }

    pub(super) fn is_listed(&self, spot: &Spot) -> bool {
        self.listed.iter().any(|it| it.overlaps(spot))
    }

    pub(super) fn has_hash_at(&self, spot: &Spot) -> bool {
        self.is_listed(spot) || self.hashes.iter().any(|(known, _)| known.spot.overlaps(spot))
    }

    pub(super) fn expect(&mut self, digest: Digest, real: String) -> Result<()> {
        match self.hashes.iter().find(|(known, _)| known.spot.overlaps(&digest.spot)) {
            None => self.hashes.push((digest, real)),
            Some((_, other)) if *other == real => {}
            Some(_) => {
                return Err(Error::refused("this one hash is for several downloads, which differ")
                    .about(digest.spot.position())
                    .hint("give each its own hash"));
            }
        }
        Ok(())
    }
}

impl Downloads<'_, '_> {
    /// A file that a release lacks is an error of the kind `Gone`. The digests of `listed` are
    /// known to be those of files in the pin's commit.
    pub fn ask_besides<'f>(
        &self,
        listed: impl IntoIterator<Item = &'f ListedFile>,
        is_wanted: impl Fn(&Fetch) -> bool,
    ) -> Result<Answers> {
        let digests = listed.into_iter().flat_map(|file| &file.digests);
        let listed = digests.map(|digest| digest.spot.clone()).collect();
        let mut answers = Answers { listed, ..Answers::default() };
        for declared in &self.pin.rules.downloads {
            self.ask_declared(declared, &mut answers)?;
        }
        for fetch in self.mentions.fetches.iter().filter(|fetch| is_wanted(fetch)) {
            let asked = match fetch.addresses.is_empty() {
                true => self.ask_other_repository(fetch),
                false => self.ask_download(fetch, &mut answers),
            };
            asked.map_err(|error| match error.message.contains(fetch.statement.path()) {
                true => error,
                false => error.about(spot_of(fetch).position()),
            })?;
        }
        // The hash of a download that wasn't asked for would seem to be no one's.
        if self.mentions.fetches.iter().all(|it| it.addresses.is_empty() || is_wanted(it)) {
            self.account_for_other_hashes(&mut answers)?;
        }
        Ok(answers)
    }

    /// The hashes that `downloads` names.
    pub fn declared_hashes(pin: &Pin, ties: &Ties<'_>) -> Result<Vec<Digest>> {
        let all = pin.rules.downloads.iter().map(|declared| hashes_of(declared, ties));
        Ok(all.collect::<Result<Vec<_>>>()?.concat())
    }

    fn ask_declared(&self, declared: &DownloadConfig, answers: &mut Answers) -> Result<()> {
        let tag = self.facts.tag().map(|tag| &*tag.name);
        let address = address_of(declared, Some(self.facts.commit), tag).ok_or_else(|| {
            let name = &self.pin.name;
            let commit = self.facts.commit.short();
            Error::refused(format!("the `downloads` of {name} need a tag, and {commit} has none"))
                .hint("follow tags, or name one with --to")
        })?;
        self.ensure_present(&address)?;
        for digest in hashes_of(declared, self.ties)? {
            let real = self.hash(&address, digest.algorithm)?;
            answers.expect(digest, real)?;
        }
        Ok(())
    }

    /// A build may clone the same revision from elsewhere, as from a fork in another branch of an `if`.
    fn ask_other_repository(&self, fetch: &Fetch) -> Result<()> {
        let Some(url) = fetch.repository.as_ref().filter(|url| !self.pin.is_from(url)) else {
            return Ok(());
        };
        let url = self.ties.snapshot.repo().absolute_url(url)?;
        if self.pin.is_from(&url) || !fetch.is_exact || fetch.fault.is_some() {
            return Ok(());
        }
        let remote = Source::new(url.clone(), None, self.pin.source.visibility).remote(self.cache);
        let revision = fetch.revision_text();
        match remote.resolve_revision(revision) {
            Err(error) if matches!(error.kind, Kind::Gone | Kind::Invalid) => {
                let fault = format!("this clones {url}, which lacks `{}`", clip(revision, 60));
                Err(Error::new(Kind::Gone, fault).hint("bring that repository up to date first"))
            }
            found => found.map(drop),
        }
    }

    fn ask_download(&self, fetch: &Fetch, answers: &mut Answers) -> Result<()> {
        let [address, mirrors @ ..] = &fetch.addresses[..] else { return Ok(()) };
        let is_commit = |hash: &&Traced| hash.text == self.facts.commit.to_string();
        let digest = fetch.hash.as_ref().filter(|hash| !is_commit(hash)).map(Digest::parse);
        let has_declared = !self.pin.rules.downloads.is_empty();
        let why_unknown =
            address.why_unknown().map(|why| format!("its address can't be told: {why}"));
        if let Some(why) = why_unknown.or_else(|| digest.clone()?.err()) {
            let has_stale_hash = match &digest {
                Some(Ok(digest)) => !answers.has_hash_at(&digest.spot),
                Some(Err(_)) => !has_declared,
                None => !has_declared && fetch.is_checked && !self.loose_hashes()?.is_empty(),
            };
            if has_stale_hash {
                let fault = format!(
                    "the hash of this download of {} can't move, since {why}",
                    self.pin.name
                );
                return Err(Error::refused(fault).hint(LIST_IT));
            }
            if !has_declared {
                let position = spot_of(fetch).position();
                answers.doubts.push(format!("{position}: this download wasn't tried, since {why}"));
            }
            return Ok(());
        }
        let Some(Ok(digest)) = digest else {
            self.ensure_present(&address.text)?;
            self.find_hashes_by_value(fetch, answers)?;
            return mirrors.iter().try_for_each(|mirror| self.ask_mirror(mirror, None, answers));
        };
        let Some(real) = self.digests(&address.text, &[digest.algorithm])?.remove(0) else {
            return self.keep_unproven(fetch, digest, answers);
        };
        for mirror in mirrors {
            self.ask_mirror(mirror, Some((digest.algorithm, &real)), answers)?;
        }
        answers.proofs.push(self.proof(fetch, &digest));
        answers.expect(digest, real)
    }

    /// A hash that only the weights would give can stay, as long as its file does.
    fn keep_unproven(&self, fetch: &Fetch, digest: Digest, answers: &mut Answers) -> Result<()> {
        let position = digest.spot.position();
        let file = self.pin.fetch_served_file(self.cache, &fetch.addresses[0].text)?;
        if let Some(earlier) = self.earlier_address(fetch)
            && self.was_there(&digest.spot)
            && self.pin.fetch_served_file(self.cache, earlier).ok() != Some(file)
        {
            return Err(needs_whole_file().about(position));
        }
        answers.doubts.push(format!("{position}: git has only the SHA-256 of this file"));
        answers.listed.push(digest.spot);
        Ok(())
    }

    /// A build goes on to the next address where a mirror lacks the file, but not where it has another.
    fn ask_mirror(
        &self,
        mirror: &Traced,
        expected: Option<(Algorithm, &str)>,
        answers: &mut Answers,
    ) -> Result<()> {
        let position = mirror.spots().last().map(Spot::position).unwrap_or_default();
        let is_same = match expected {
            _ if mirror.why_unknown().is_some() => return Ok(()),
            Some((algorithm, real)) => self.hash(&mirror.text, algorithm).map(|it| it == real),
            None => self.ensure_present(&mirror.text).map(|()| true),
        };
        let names_version = !self.facts.spelled_in(&mirror.text).is_empty();
        match is_same {
            Ok(true) => {}
            Ok(false) => {
                let fault =
                    format!("this mirror has another file than the archive of {}", self.pin.name);
                return Err(Error::refused(fault)
                    .about(position)
                    .hint("update the mirror, or remove it"));
            }
            Err(error) if names_version && error.kind != Kind::Offline => {
                answers.doubts.push(format!("{position}: the mirror doesn't have it yet: {error}"));
            }
            Err(error) => return Err(error.about(position)),
        }
        Ok(())
    }

    pub(super) fn hash(&self, address: &str, algorithm: Algorithm) -> Result<String> {
        self.digests(address, &[algorithm])?.remove(0).ok_or_else(needs_whole_file)
    }

    /// Each is `None` where it would take a download of the pin's own weights.
    pub(super) fn digests(
        &self,
        address: &str,
        algorithms: &[Algorithm],
    ) -> Result<Vec<Option<String>>> {
        let Some(file) = self.pin.fetch_served_file(self.cache, address)? else {
            let digests = download::digests(self.cache.transport(), address, algorithms)?;
            return Ok(digests.into_iter().map(Some).collect());
        };
        let remote = self.pin.remote(self.cache);
        algorithms.iter().map(|&it| file.digest(&remote, DigestKind::Content(it))).collect()
    }

    fn ensure_present(&self, address: &str) -> Result<()> {
        match self.pin.fetch_served_file(self.cache, address)? {
            Some(_) => Ok(()),
            None => download::ensure_present(self.cache.transport(), address),
        }
    }
}

fn needs_whole_file() -> Error {
    Error::refused("only the whole file would give this kind of digest, and it is in LFS")
        .hint("keep its SHA-256 instead, which git has")
}

/// `None` if it needs a fact that is unknown.
pub fn address_of(
    declared: &DownloadConfig,
    commit: Option<Id>,
    tag: Option<&str>,
) -> Option<String> {
    let mut address = declared.url.clone();
    if address.contains("{commit}") {
        address = address.replace("{commit}", &commit?.to_string());
    }
    if address.contains('{') {
        address = address.replace("{tag}", tag?).replace("{version}", &version_of(tag?));
    }
    Some(address)
}

pub fn hashes_of(declared: &DownloadConfig, ties: &Ties<'_>) -> Result<Vec<Digest>> {
    let Some(hash) = &declared.hash else { return Ok(Vec::new()) };
    let document = Document::read(ties.snapshot, &hash.path)?.ok_or_else(|| {
        Error::invalid(format!("git has nothing at {}, where `downloads` has a hash", hash.path))
            .hint("add and commit it, or fix the path in pins.toml")
    })?;
    let written = document.require(&hash.place())?;
    let parse = |value| {
        Digest::parse(value).map_err(|why| {
            Error::refused(why).about(written.position()).hint("write a hash there, in hex")
        })
    };
    written.values.iter().map(parse).collect()
}

/// Where its address is, or else its command.
fn spot_of(fetch: &Fetch) -> &Spot {
    fetch.addresses.first().and_then(|it| it.spots().next()).unwrap_or(&fetch.statement)
}
