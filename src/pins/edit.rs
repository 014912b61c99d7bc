//! The edits that move pins: every mention in the spelling that it has, and then the hashes.

use super::downloads::Downloads;
use super::leftovers::Transition;
use super::listed::Compared;
use super::location::edits_of;
use super::mentions::{Mentions, Ties};
use super::strays::ensure_key_is_its_own;
use super::tags::{is_version_among, tags_named_by};
use super::version::family_of;
use super::{Pin, Pins, ValueKind};
use crate::base::{Error, Result};
use crate::config::Tags;
use crate::files::{
    Facts, Fetch, Replacement, Traced, UNTAGGED, VersionComment, is_plain_name, is_shortened_id,
    version_in, version_of,
};
use crate::git::{Cache, Edit, Id, Snapshot, Tag};

/// Whom an edit is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Bump,
    /// A bisection, which must build commits that have no tag, and commits nothing.
    Trial,
    /// A trial that writes its commit as if it had no tag.
    UntaggedTrial,
}

/// Where one pin is to go.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub pin: &'a Pin,
    pub commit: Id,
    /// What the user has called that commit, which may be one of its tags.
    pub name: Option<&'a str>,
}

/// The edits, in their order, and what couldn't be verified about them.
#[derive(Default)]
pub struct Rewritten {
    pub edits: Vec<Edit>,
    pub doubts: Vec<String>,
}

/// One pin's part of a rewrite.
struct Rewrite<'a> {
    pin: &'a Pin,
    old: Facts,
    new: Facts,
    before: Mentions,
    purpose: Purpose,
}

impl Pins {
    /// All move at once, since they may share a variable. Either nothing of the old pins is left,
    /// or this fails with the lines.
    pub fn rewrite(
        &self,
        cache: &Cache,
        snapshot: &Snapshot,
        destinations: &[Destination<'_>],
        purpose: Purpose,
    ) -> Result<Rewritten> {
        let ties = Ties::new(self, snapshot);
        let mut done = Rewritten::default();
        let mut rewrites = Vec::new();
        let mut replacements = Vec::new();
        for destination in destinations {
            done.edits.extend(destination.pin.location.link_to(destination.commit));
            let rewrite = Rewrite::plan(cache, &ties, destination, purpose)?;
            replacements.extend(rewrite.replacements(cache)?);
            if purpose == Purpose::Bump {
                replacements.extend(destination.pin.date_replacements(snapshot)?);
            }
            rewrites.push(rewrite);
        }
        if rewrites.iter().all(|it| it.before.is_empty())
            && destinations.iter().all(|it| it.pin.rules.downloads.is_empty())
        {
            return Ok(done);
        }
        done.edits.extend(edits_of(&replacements)?);
        let mut after = snapshot.clone();
        done.edits.iter().try_for_each(|edit| after.apply(edit))?;
        let ties = Ties::new(self, &after);
        let mut hashes = Vec::new();
        for rewrite in &rewrites {
            let explained = |error| rewrite.clash_among(cache, &rewrites).unwrap_or(error);
            let mentions = rewrite.verified(cache, &ties).map_err(explained)?;
            let Rewrite { pin, new: facts, before, .. } = rewrite;
            let downloads = Downloads {
                cache,
                pin,
                ties: &ties,
                facts,
                mentions: &mentions,
                earlier: Some(before),
            };
            let files = pin.fetch_compared_files(cache, &after, Some(snapshot))?;
            if let Some(refusal) = files.iter().find_map(Compared::refusal) {
                return Err(refusal);
            }
            hashes.extend(files.iter().flat_map(Compared::replacements));
            done.doubts.extend(files.iter().filter_map(Compared::doubt));
            let answers = downloads.ask_besides(files.iter().map(|it| &it.listed), |_| true)?;
            hashes.extend(answers.wrong_hashes().map(|(written, real)| written.replaced_by(real)));
            done.doubts.extend(answers.doubts);
        }
        done.edits.extend(edits_of(&hashes)?);
        Ok(done)
    }
}

impl<'a> Rewrite<'a> {
    fn plan(
        cache: &Cache,
        ties: &Ties<'_>,
        destination: &Destination<'a>,
        purpose: Purpose,
    ) -> Result<Rewrite<'a>> {
        let Destination { pin, commit, .. } = *destination;
        let snapshot = ties.snapshot;
        let candidates = ties.candidates(pin)?;
        let untagged = |commit| Facts { commit, tags: Vec::new(), branch: None };
        let mut old = untagged(pin.require_pinned(cache, snapshot)?);
        let mut new = untagged(commit);
        let is_tag_object =
            candidates.written.as_ref().is_some_and(|it| it.commit() != Some(old.commit));
        if !candidates.is_only_a_commit() || is_tag_object || !pin.rules.downloads.is_empty() {
            old = pin.facts_in(cache, snapshot)?;
            if let Some(tag) = destination.tag(cache, snapshot, purpose)? {
                new = pin.facts_at(cache, commit, Some(tag))?;
            }
        }
        let before = ties.mentions(pin, &candidates, &[&old])?;
        Ok(Rewrite { pin, old, new, before, purpose })
    }

    /// Where two overlap the first counts, so those that know most come first.
    fn replacements(&self, cache: &Cache) -> Result<Vec<Replacement>> {
        let Rewrite { old, new, before, .. } = self;
        if let Some(written) = &before.written {
            ensure_key_is_its_own(self.pin, written, &before.fetches)?;
        }
        let mut replacements = Vec::new();
        for fetch in &before.fetches {
            self.ensure_is_same_dependency(fetch)?;
            replacements.extend(self.revision_replacements(fetch));
        }
        for value in before.written.iter().flat_map(|written| &written.values) {
            let fallback = old.is_named_exactly(&value.text).then_some(new.commit);
            replacements.extend(new.respell(value, old, fallback));
        }
        for fetch in &before.fetches {
            for (index, path) in fetch.address_paths().enumerate() {
                // A forge packs any commit. A trial has no need of the mirrors.
                let is_packed = index == 0 && fetch.repository.is_some() && !fetch.needs_tag;
                let takes_commit = is_packed || index > 0 && self.purpose != Purpose::Bump;
                replacements.extend(new.respell(&path, old, takes_commit.then_some(new.commit)));
            }
            for label in &fetch.labels {
                let is_file_name = !old.is_named(&label.text);
                replacements.extend(new.respell(label, old, is_file_name.then_some(new.commit)));
            }
            replacements.extend(self.version_replacements(fetch).unwrap_or_default());
            if new.tag().is_none() {
                replacements.extend(fetch.shallow.iter().map(|it| it.replaced_by("FALSE")));
            }
        }
        for name in &before.names {
            replacements.extend(new.respell(&Traced::written(name.clone()), old, Some(new.commit)));
        }
        for stray in &before.strays {
            // Whatever takes a tag there may be unable to take a commit.
            let fallback = (self.purpose != Purpose::Bump).then_some(new.commit);
            replacements.extend(new.respell(&Traced::written(stray.clone()), old, fallback));
        }
        replacements.extend(self.pin.comment_replacements(cache, &before.comments(), new)?);
        Ok(replacements)
    }

    fn revision_replacements(&self, fetch: &Fetch) -> Vec<Replacement> {
        let Rewrite { old, new, .. } = self;
        let Some(revision) = &fetch.revision else { return Vec::new() };
        let is_exact = fetch.is_exact && old.is_named_exactly(&revision.text);
        let mut replacements = new.respell(revision, old, is_exact.then_some(new.commit));
        if let Some(slot) = fetch.commit_slot.as_ref().filter(|_| new.tag().is_none()) {
            return vec![slot.spot.replaced_by(format!("{}{}", slot.text, new.commit))];
        }
        let stays_tag = new.tag().is_some() && old.tags.iter().any(|tag| tag.name == revision.text);
        for namespace in fetch.namespaces.iter().filter(|_| is_exact) {
            if !(stays_tag && namespace.text.ends_with("tags/")) {
                replacements.extend(namespace.spots().map(|spot| spot.replaced_by("")));
            }
        }
        replacements
    }

    fn version_replacements(&self, fetch: &Fetch) -> Option<Vec<Replacement>> {
        let version = fetch.version.as_ref()?;
        // Beside a tag, a lower VERSION is the least that the project accepts.
        let moves = self.old.is_named(&version.text) || is_shortened_id(fetch.revision_text());
        version.put(&version_of(&self.new.tag().filter(|_| moves)?.name))
    }

    /// Nobody would review the move of another dependency that only shares a variable.
    fn ensure_is_same_dependency(&self, fetch: &Fetch) -> Result<()> {
        let (Some(name), Some(url), Some(written)) =
            (&fetch.name, &fetch.repository, &self.before.written)
        else {
            return Ok(());
        };
        let is_own = written.fetches.iter().any(|own| own.has_name(name));
        let own_names = self
            .before
            .fetches
            .iter()
            .filter(|it| it.repository.iter().any(|url| self.pin.is_from(url)));
        if is_own || self.pin.is_from(url) || own_names.into_iter().any(|it| it.has_name(name)) {
            return Ok(());
        }
        let fault =
            format!("{name} shares a variable with {}, and would change too", self.pin.name);
        Err(Error::refused(fault).about(fetch.statement.position()).hint(
            "give it a variable of its own, or list it in pins.toml and put the two in a group",
        ))
    }

    /// Why it can't move if another pin needs another value in the same variable.
    fn clash_among(&self, cache: &Cache, all: &[Rewrite<'_>]) -> Option<Error> {
        let written = self.before.written.as_ref()?;
        let spots = written.version_spots();
        let version = |it: &Rewrite<'_>| it.new.tag().map(|tag| version_of(&tag.name));
        let shares = |other: &&Rewrite<'_>| {
            let mut theirs = other.before.written.iter().flat_map(|it| it.version_spots());
            theirs.any(|their| spots.iter().any(|spot| spot.overlaps(&their)))
        };
        let other = all.iter().filter(shares).find(|it| version(it) != version(self))?;
        let [first, second] = [other, self].map(|Rewrite { pin, new, .. }| {
            let tag = new.tag().map(|tag| pin.visibility(cache).text(tag.name.clone()).to_string());
            format!("{} goes to {}", pin.name, tag.unwrap_or(new.commit.short()))
        });
        let fault = format!("one variable can't hold two versions: {first}, and {second}");
        let hint = "wait until both have the same release, or give each a variable of its own";
        Some(Error::refused(fault).about(written.position()).hint(hint))
    }

    /// Reads the edited files anew, and judges them as `check` would.
    fn verified(&self, cache: &Cache, ties: &Ties<'_>) -> Result<Mentions> {
        let Rewrite { pin, old, new, .. } = self;
        if let Some(written) = &self.before.written
            && pin.fetch_pinned(cache, ties.snapshot).ok() != Some(Some(new.commit))
        {
            let shown =
                new.tag().map(|tag| pin.visibility(cache).text(tag.name.clone()).to_string());
            return Err(written.unfit_for(&shown.unwrap_or(new.commit.to_string())));
        }
        let mentions = ties.mentions(pin, &ties.candidates(pin)?, &[old, new])?;
        let flaws = Transition { pin, old, new }.flaws(&mentions, |_| true);
        let Some(first) = flaws.first() else { return Ok(mentions) };
        let lines: Vec<&str> = flaws.iter().take(20).map(|flaw| &*flaw.message).collect();
        let message = format!("{} can't move whole: {}", pin.name, lines.join("; "));
        Err(Error { message, ..first.clone() })
    }
}

impl Destination<'_> {
    /// The tag that the files are to call the commit by.
    pub fn tag(&self, cache: &Cache, snapshot: &Snapshot, purpose: Purpose) -> Result<Option<Tag>> {
        let Destination { pin, commit, name } = *self;
        if purpose == Purpose::UntaggedTrial {
            return Ok(None);
        }
        let listed = pin.remote(cache).tags()?;
        let named = name.map(|name| tags_named_by(&listed, name.trim_start_matches("refs/tags/")));
        let is_it = |tag: &&Tag| tag.id == commit && is_plain_name(&tag.name);
        if let Some(tag) = named.into_iter().flatten().find(is_it) {
            return Ok(Some(tag.clone()));
        }
        let written = pin.location.written_in(snapshot)?;
        let current = written.map(|it| pin.require_resolved(cache, &it)).transpose()?;
        let Some(current) = current.filter(|it| it.kind == ValueKind::Tag).and_then(|it| it.tag)
        else {
            return pin.tag_on(cache, commit);
        };
        if current.id == commit && purpose == Purpose::Trial {
            return Ok(Some(current));
        }
        // A tag of another kind would change what the pin follows from then on.
        let followed = pin.source.tags(cache)?.unwrap_or_default();
        let is_akin =
            |tag: &Tag| followed.contains(tag) || family_of(&tag.name) == family_of(&current.name);
        let found = pin.tag_on(cache, commit)?.filter(is_akin);
        Ok(found.or(Some(current).filter(|tag| tag.id == commit)))
    }
}

impl Pin {
    /// The tag to call `commit` by: the highest followed one, or else one that is a version.
    pub fn tag_on(&self, cache: &Cache, commit: Id) -> Result<Option<Tag>> {
        let is_it = |tag: &&Tag| tag.id == commit && is_plain_name(&tag.name);
        let followed = self.source.tags(cache)?;
        let listed = self.remote(cache).tags()?;
        let other = || Tags::around(&listed, commit).map(|(_, tag)| tag).filter(is_it);
        Ok(followed.iter().flatten().find(is_it).or_else(other).cloned())
    }

    /// Makes version comments true of `facts`.
    pub fn comment_replacements(
        &self,
        cache: &Cache,
        comments: &[VersionComment],
        facts: &Facts,
    ) -> Result<Vec<Replacement>> {
        let mut replacements = Vec::new();
        for comment in comments {
            let listed = self.remote(cache).tags()?;
            let old = comment.version();
            if old != UNTAGGED && !is_version_among(&listed, old) {
                continue;
            }
            let is_whole_name = old == UNTAGGED || listed.iter().any(|tag| tag.name == old);
            let new = match facts.tag() {
                None => UNTAGGED.to_owned(),
                Some(tag) if is_whole_name => tag.name.clone(),
                Some(tag) => {
                    [old.trim_end_matches(version_in(old)), &version_of(&tag.name)].concat()
                }
            };
            replacements.push(comment.spot.replaced_by(new));
        }
        Ok(replacements)
    }
}
