//! Whether all the mentions of a pin agree with it. `bump` asks this of what it has written, and
//! `check` of what a person has.

use super::mentions::{Mentions, Ties};
use super::{Pin, Pins};
use crate::base::text::clip;
use crate::base::{Error, Kind, Result};
use crate::files::{Facts, Fetch, Spot, Traced, is_shortened_id};
use crate::git::{Cache, Snapshot};

/// A pin before a change, and after it.
pub struct Transition<'a> {
    pub pin: &'a Pin,
    pub old: &'a Facts,
    pub new: &'a Facts,
}

/// What the files that `after` commands write still have of a pin that has moved since `before`.
pub fn generated_leftovers(
    cache: &Cache,
    pins: &Pins,
    pin: &Pin,
    before: &Snapshot,
    after: &Snapshot,
) -> Result<Vec<Error>> {
    if pins.config.after_commands(|_| true).is_empty() {
        return Ok(Vec::new());
    }
    let usual = Ties::new(pins, after);
    let ties = Ties::with_generated(pins, after);
    let candidates = ties.candidates(pin)?;
    let is_generated = |fetch: &Fetch| usual.is_generated(fetch.statement.path());
    if candidates.strays.is_empty() && !candidates.all().any(|it| is_generated(it)) {
        return Ok(Vec::new());
    }
    let old = match pin.facts_in(cache, before) {
        Err(error) if matches!(error.kind, Kind::Gone | Kind::Refused) => return Ok(Vec::new()),
        old => old?,
    };
    let new = pin.facts_in(cache, after)?;
    let mut mentions = ties.mentions(pin, &candidates, &[&old])?;
    mentions.names.clear();
    mentions.strays.retain(|it| usual.is_generated(it.path()));
    let flaws = Transition { pin, old: &old, new: &new }.flaws(&mentions, is_generated);
    let fix = "have the `after` command rewrite that file, or take the file out of `writes`";
    Ok(flaws.into_iter().map(|flaw| Error::refused(flaw.message).hint(fix)).collect())
}

impl Transition<'_> {
    pub fn flaws(&self, mentions: &Mentions, is_judged: impl Fn(&Fetch) -> bool) -> Vec<Error> {
        let judged = mentions.fetches.iter().filter(|fetch| is_judged(fetch));
        let mut flaws: Vec<Error> = judged.filter_map(|fetch| self.flaw_of(fetch)).collect();
        let names =
            mentions.names.iter().chain(&mentions.strays).map(|name| Traced::written(name.clone()));
        flaws.extend(names.filter_map(|name| self.leftover_in(&name)));
        flaws.dedup_by(|one, other| one.message == other.message);
        flaws
    }

    fn flaw_of(&self, fetch: &Fetch) -> Option<Error> {
        let name = &self.pin.name;
        let at_statement = |fault: String, hint: &str| {
            Some(Error::refused(fault).about(fetch.statement.position()).hint(hint))
        };
        let is_id = is_shortened_id(fetch.revision_text()) && !self.is_tag(fetch.revision_text());
        if fetch.needs_tag && is_id {
            let fault = format!("this fetches {name} by a tag, and can't take a commit");
            return at_statement(fault, "pin a commit that has a tag");
        }
        let version = fetch.version.iter().filter(|_| self.new.tag().is_some());
        let words = fetch.revision.iter().chain(version).chain(&fetch.labels).cloned();
        if let Some(leftover) =
            words.chain(fetch.address_paths()).find_map(|it| self.leftover_in(&it))
        {
            return Some(leftover);
        }
        if let Some(revision) = self.revision_of_pin(fetch) {
            let text = &*revision.text;
            let is_named = self.new.is_named(text);
            // A release's files may be under a tag of their own, such as `assets-1.2.3`.
            let is_akin = !is_named && !self.new.spelled_in(text).is_empty() && fetch.needs_tag;
            if !self.new.is_named_exactly(text) && !is_akin && (fetch.is_exact || !is_named) {
                return Some(self.disagreement(fetch));
            }
            let is_tag = self.is_tag(text);
            for namespace in &fetch.namespaces {
                let is_wrong =
                    if namespace.text.ends_with("tags/") { is_id } else { is_id || is_tag };
                if is_wrong {
                    let fault = format!("{name} has no {}{}", namespace.text, clip(text, 60));
                    return at_statement(
                        fault,
                        "write `refs/tags/` before a tag, and nothing before a commit",
                    );
                }
            }
        }
        if let Some(shallow) = fetch.shallow.as_ref().filter(|_| is_id && self.new.tag().is_none())
        {
            let fault =
                format!("with GIT_SHALLOW, CMake can't fetch a commit of {name} that has no tag");
            return Some(
                Error::refused(fault).about(shallow.position()).hint("write GIT_SHALLOW FALSE"),
            );
        }
        // With a hash, a mirror is judged by what it serves.
        let spells_nothing = |path: &Traced| self.new.spelled_in(&path.text).is_empty();
        let mirror = fetch.address_paths().skip(1).find(spells_nothing);
        let mirror =
            mirror.filter(|_| fetch.hash.is_none() && self.old.commit != self.new.commit)?;
        let position = mirror.spots().last().unwrap_or(&fetch.statement).position();
        let fault =
            format!("this mirror of {name} doesn't name the new version in any way that we know");
        Some(
            Error::refused(fault)
                .about(position)
                .hint("remove the mirror, or give the download a hash"),
        )
    }

    /// For a fetch that went with the pin, and now names something else.
    pub fn disagreement(&self, fetch: &Fetch) -> Error {
        let spots = fetch.revision.iter().flat_map(Traced::version_spots);
        self.elsewhere(fetch.revision_text(), &spots.last().unwrap_or(fetch.statement.clone()))
    }

    pub fn elsewhere(&self, revision: &str, spot: &Spot) -> Error {
        let fault = format!(
            "`{}` is not where {} is pinned, which is {}",
            clip(revision, 60),
            self.pin.name,
            self.new.commit.short()
        );
        Error::refused(fault).about(spot.position()).hint(self.fix())
    }

    /// Another repository's revision may only share the pin's version.
    fn revision_of_pin<'f>(&self, fetch: &'f Fetch) -> Option<&'f Traced> {
        let is_its_own = fetch.repository.as_ref().is_some_and(|url| self.pin.is_from(url));
        fetch.revision.as_ref().filter(|it| is_its_own && it.why_unknown().is_none())
    }

    fn is_tag(&self, name: &str) -> bool {
        self.new.tags.iter().any(|tag| tag.name == name)
    }

    fn leftover_in(&self, traced: &Traced) -> Option<Error> {
        let stale = self.new.leftover_in(traced, self.old)?;
        let position = stale.version_spots().pop().or(traced.spots().next().cloned())?.position();
        let fault = format!("`{}` is still the old {}", clip(&stale.text, 60), self.pin.name);
        Some(Error::refused(fault).about(position).hint(self.fix()))
    }

    fn fix(&self) -> &'static str {
        match self.new.tag() {
            Some(_) => "move it with the pin, or list it in pins.toml as a pin of its own",
            None => "pin a commit that has a tag, or list this in pins.toml as a pin of its own",
        }
    }
}
