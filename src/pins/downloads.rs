//! Asks for all that a pin's mentions fetch: that it is there, and which hash it has.

use super::mentions::{Mentions, Ties};
use super::{Pin, Source};
use crate::base::digest::Algorithm;
use crate::base::text::clip;
use crate::base::{Error, Kind, Result};
use crate::config::DownloadConfig;
use crate::files::{Digest, Document, Facts, Fetch, Spot, Traced, version_of};
use crate::forge::download;
use crate::git::Cache;

const LIST_IT: &str = "list each address with its hash under `downloads` in pins.toml";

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
    /// What couldn't be asked.
    pub doubts: Vec<String>,
}

impl Answers {
    pub fn wrong_hashes(&self) -> impl Iterator<Item = &(Digest, String)> {
        self.hashes.iter().filter(|(written, real)| written.hex != *real)
    }

    fn expect(&mut self, digest: Digest, real: String) -> Result<()> {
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
    /// A file that a release lacks is an error of the kind `Gone`.
    pub fn ask(&self, is_wanted: impl Fn(&Fetch) -> bool) -> Result<Answers> {
        let mut answers = Answers::default();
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
        Ok(answers)
    }

    /// The hashes that `downloads` names.
    pub fn declared_hashes(pin: &Pin, ties: &Ties<'_>) -> Result<Vec<Digest>> {
        let all = pin.rules.downloads.iter().map(|declared| hashes_of(declared, ties));
        Ok(all.collect::<Result<Vec<_>>>()?.concat())
    }

    fn ask_declared(&self, declared: &DownloadConfig, answers: &mut Answers) -> Result<()> {
        let mut address = declared.url.replace("{commit}", &self.facts.commit.to_string());
        if address.contains('{') {
            let tag = self.facts.tag().ok_or_else(|| {
                let name = &self.pin.name;
                let commit = self.facts.commit.short();
                Error::refused(format!(
                    "the `downloads` of {name} need a tag, and {commit} has none"
                ))
                .hint("follow tags, or name one with --to")
            })?;
            address =
                address.replace("{tag}", &tag.name).replace("{version}", &version_of(&tag.name));
        }
        download::ensure_present(self.cache.transport(), &address)?;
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
            let is_covered =
                |digest: &Digest| answers.hashes.iter().any(|it| it.0.spot.overlaps(&digest.spot));
            let has_stale_hash = match &digest {
                Some(Ok(digest)) => !is_covered(digest),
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
            download::ensure_present(self.cache.transport(), &address.text)?;
            self.find_hashes_by_value(fetch, &address.text, answers)?;
            return mirrors.iter().try_for_each(|mirror| self.ask_mirror(mirror, None, answers));
        };
        let real = self.hash(&address.text, digest.algorithm)?;
        for mirror in mirrors {
            self.ask_mirror(mirror, Some((digest.algorithm, &real)), answers)?;
        }
        answers.expect(digest, real)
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
            None => download::ensure_present(self.cache.transport(), &mirror.text).map(|()| true),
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

    /// For a hash that no keyword ties to its download: the old file's hash shows where it stands.
    fn find_hashes_by_value(
        &self,
        fetch: &Fetch,
        address: &str,
        answers: &mut Answers,
    ) -> Result<()> {
        let loose = self.loose_hashes()?;
        let digests =
            loose.iter().filter_map(|spot| Digest::parse(&Traced::written(spot.clone())).ok());
        let digests: Vec<Digest> = digests.collect();
        let algorithms: Vec<Algorithm> = digests.iter().map(|it| it.algorithm).collect();
        let transport = self.cache.transport();
        let new = download::digests(transport, address, &algorithms)?;
        let old = match self
            .earlier_address(fetch)
            .map(|it| download::digests(transport, it, &algorithms))
        {
            Some(Err(error)) if matches!(error.kind, Kind::Gone | Kind::Refused) => Vec::new(),
            old => old.transpose()?.unwrap_or_default(),
        };
        let mut is_found = false;
        for (index, (digest, real)) in digests.into_iter().zip(new).enumerate() {
            if digest.hex == real || old.get(index) == Some(&digest.hex) {
                is_found = true;
                answers.expect(digest, real)?;
            }
        }
        let has_declared = !self.pin.rules.downloads.is_empty();
        let nearby = loose.iter().find(|_| fetch.is_checked && !is_found && !has_declared);
        let Some(nearby) = nearby else { return Ok(()) };
        let fault = format!(
            "this download of {} is checked, but no hash near it, such as that at {}, is the file's",
            self.pin.name,
            nearby.position()
        );
        Err(Error::refused(fault).hint(LIST_IT))
    }

    /// What looks like a hash in the files of its downloads, and is no declaration's own.
    fn loose_hashes(&self) -> Result<Vec<Spot>> {
        let mut loose: Vec<Spot> =
            self.mentions.documents.iter().flat_map(Digest::lookalikes_in).collect();
        let fetches = self.ties.survey().fetches()?;
        let is_owned = |spot: &Spot| {
            fetches.clone().any(|it| it.hash.iter().chain(&it.revision).any(|it| it.overlaps(spot)))
        };
        let declared = Downloads::declared_hashes(self.pin, self.ties)?;
        loose.retain(|spot| !is_owned(spot) && !declared.iter().any(|it| it.spot.overlaps(spot)));
        Ok(loose)
    }

    /// The address that stood in its place before.
    fn earlier_address(&self, fetch: &Fetch) -> Option<&str> {
        let is_beside = |it: &&std::sync::Arc<Fetch>| {
            !it.addresses.is_empty() && it.statement.path() == fetch.statement.path()
        };
        let mut beside = self.mentions.fetches.iter().filter(is_beside);
        let index = beside.position(|it| std::ptr::eq(&**it, fetch))?;
        let earlier = &self.earlier?.fetches.iter().filter(is_beside).nth(index)?.addresses[0];
        earlier.why_unknown().is_none().then_some(&earlier.text)
    }

    fn hash(&self, address: &str, algorithm: Algorithm) -> Result<String> {
        Ok(download::digests(self.cache.transport(), address, &[algorithm])?.remove(0))
    }
}

fn hashes_of(declared: &DownloadConfig, ties: &Ties<'_>) -> Result<Vec<Digest>> {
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
