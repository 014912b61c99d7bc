//! *values*: all that the files say of a pin is true and agrees: each mention, comment and hash.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Change, Finding, FindingBuilder, RuleOutcome};
use crate::base::{Error, Kind, Result, parallel};
use crate::files::{Digest, Document, Facts, Fetch, Spot, Written, cache_variable_at, version_of};
use crate::pins::floating::reason_for;
use crate::pins::{
    Candidates, Downloads, Mentions, Pin, Pins, Ties, Transition, generated_leftovers,
};

/// One pin whose mentions a change may have made untrue.
struct Edited<'a> {
    pin: &'a Pin,
    /// `None` if the base can't be read, or lacks the pin.
    before: Option<Candidates>,
    after: Candidates,
    /// The signatures of the candidates at the base.
    known: HashSet<String>,
}

/// What was found about one pin.
#[derive(Default)]
struct Judged {
    flaws: Vec<Error>,
    doubts: Vec<String>,
}

/// The two sides of the change.
struct Sides<'a> {
    change: &'a Change<'a>,
    base: Ties<'a>,
    head: Ties<'a>,
    /// The files in which it writes a hash that they didn't have.
    with_new_hashes: Vec<Arc<Document>>,
}

/// `None` unless the change edits more of a pin than a commit's id.
pub fn judge(change: &Change<'_>, allow_rollback: bool) -> Option<Finding> {
    let mut finding = FindingBuilder::new("values", "pin");
    let head_pins = change.head_pins.as_ref().unwrap_or(&change.policy);
    let mut with_new_hashes = Vec::new();
    finding.attempt(|_| {
        with_new_hashes = files_with_new_hashes(change)?;
        Ok(())
    });
    let sides = Sides {
        with_new_hashes,
        change,
        base: Ties::new(&change.base_pins, &change.base),
        head: Ties::new(head_pins, &change.head),
    };
    let edits_builds = change.edits_build_files() || !sides.with_new_hashes.is_empty();
    let mut edited = Vec::new();
    for pin in &change.policy.pins {
        let is_touched = pin.files.iter().any(|path| change.touches(path))
            || pin
                .rules
                .downloads
                .iter()
                .flat_map(|it| &it.hash)
                .any(|it| change.touches(&it.path));
        if edits_builds || is_touched || change.moves(&pin.name) {
            judge_lost_tag(&mut finding, change, pin, allow_rollback);
            note_cache_variables(&mut finding, change, pin);
            finding.attempt_for(pin, |finding| {
                edited.extend(sides.edited(pin)?);
                for flaw in sides.generated_leftovers(head_pins, pin)? {
                    finding.error(flaw);
                }
                Ok(())
            });
        }
    }
    let judged = parallel::map(&edited, |it| sides.judge(it));
    for (edited, judged) in edited.iter().zip(judged) {
        finding.attempt_for(edited.pin, |finding| {
            let Judged { flaws, doubts } = judged?;
            for flaw in flaws {
                finding.error(flaw);
            }
            for doubt in doubts {
                finding.waive(doubt);
            }
            finding.compared(1);
            Ok(())
        });
    }
    Some(finding.finish(""))
        .filter(|it| it.outcome != RuleOutcome::NotApplicable || !it.details.is_empty())
}

/// CMake keeps such a variable's old value wherever it has already run.
fn note_cache_variables(finding: &mut FindingBuilder, change: &Change<'_>, pin: &Pin) {
    let moved = change.moves(&pin.name).then(|| pin.location.written_in(&change.head).ok()?);
    let spots = moved.flatten().map(|it| it.version_spots()).unwrap_or_default();
    if let Some(name) = spots.iter().find_map(cache_variable_at) {
        let pin = &pin.name;
        finding.note(format!(
            "{name} is a cache variable, so an existing build folder keeps the old {pin} until `cmake --fresh`"
        ));
    }
}

fn files_with_new_hashes(change: &Change<'_>) -> Result<Vec<Arc<Document>>> {
    const LARGEST: usize = 1 << 20;
    let files = change.head.entries().filter(|(_, entry)| entry.mode.is_file());
    let paths: Vec<&str> = files.map(|(path, _)| path).filter(|it| change.touches(it)).collect();
    let mut documents = Vec::new();
    change.head.each_file(&paths, LARGEST, |path, _, bytes| {
        let document = Document::of_bytes(path, bytes);
        if !Digest::lookalikes_in(&document).is_empty() {
            documents.push(document);
        }
    })?;
    documents.retain(|document| {
        let old = change.base.read(&document.path).ok().flatten().unwrap_or_default();
        Digest::lookalikes_in(document).iter().any(|hash| !old.contains(hash.text()))
    });
    Ok(documents)
}

fn judge_lost_tag(finding: &mut FindingBuilder, change: &Change<'_>, pin: &Pin, is_allowed: bool) {
    if change.moves(&pin.name)
        && let Ok(Some(was)) = pin.location.written_in(&change.base)
        && let Err(error) = pin.require_resolved(change.cache, &was)
        && error.kind == Kind::Gone
    {
        let doubt = format!("what {} loses can't be told: {error}", pin.name);
        let fix =
            "if the move is meant, --allow-rollback (on a pull request, the label `pin rollback`)";
        if is_allowed { finding.waive(doubt) } else { finding.fail(doubt, fix) }
    }
}

impl<'a> Sides<'a> {
    /// `None` if there is nothing to judge. It asks no remote.
    fn edited(&self, pin: &'a Pin) -> Result<Option<Edited<'a>>> {
        // The rule *direction* reports a value that can't be read.
        if !matches!(pin.location.revision_in(self.head.snapshot), Ok(Some(_))) {
            return Ok(None);
        }
        let after = self.head.candidates(pin)?;
        let was_there = matches!(pin.location.revision_in(self.base.snapshot), Ok(Some(_)));
        let before = was_there.then(|| self.base.candidates(pin)).transpose()?;
        let known: HashSet<String> =
            before.iter().flat_map(Candidates::all).map(|it| it.signature()).collect();
        let is_changed = self.change.moves(&pin.name)
            || after.all().any(|fetch| !known.contains(&fetch.signature()))
            || before.as_ref().map(|it| claims(&it.written)) != Some(claims(&after.written))
            || self.has_other_declared_hashes(pin)
            || before.as_ref().is_some_and(|it| new_strays(it, &after).next().is_some())
            || after.direct.iter().any(|fetch| self.has_other_loose_hashes(pin, fetch));
        let has_claims = !after.is_only_a_commit()
            || !pin.rules.downloads.is_empty()
            || after.direct.iter().flat_map(|it| &it.repository).any(|url| !pin.is_from(url));
        Ok((is_changed && has_claims).then_some(Edited { pin, before, after, known }))
    }

    fn generated_leftovers(&self, pins: &Pins, pin: &Pin) -> Result<Vec<Error>> {
        let Change { cache, base, head, .. } = self.change;
        let has_pin = |side| matches!(pin.location.revision_in(side), Ok(Some(_)));
        if !self.change.moves(&pin.name) || !has_pin(base) || !has_pin(head) {
            return Ok(Vec::new());
        }
        generated_leftovers(cache, pins, pin, base, head)
    }

    fn has_other_declared_hashes(&self, pin: &Pin) -> bool {
        let hashes = |ties: &Ties<'_>| {
            let found = Downloads::declared_hashes(pin, ties).ok()?;
            Some(Vec::from_iter(found.into_iter().map(|it| it.hex)))
        };
        hashes(&self.base) != hashes(&self.head)
    }

    /// Whether it edits the hashes in a file that checks a download in a way of its own.
    fn has_other_loose_hashes(&self, pin: &Pin, fetch: &Fetch) -> bool {
        let script = &fetch.statement.document;
        fetch.is_checked && self.with_new_hashes.iter().any(|it| pin.may_have_hash_in(it, script))
    }

    fn judge(&self, edited: &Edited<'_>) -> Result<Judged> {
        let Edited { pin, after, known, .. } = edited;
        let cache = self.change.cache;
        let new = match pin.facts_in(cache, self.head.snapshot) {
            // The rule *tags* reports it.
            Err(error) if error.kind == Kind::Gone => return Ok(Judged::default()),
            facts => facts?,
        };
        let old = match edited.before.as_ref().map(|_| pin.facts_in(cache, self.base.snapshot)) {
            Some(Err(error)) if matches!(error.kind, Kind::Gone | Kind::Refused) => None,
            old => old.transpose()?,
        };
        let earlier = edited.before.as_ref().zip(old.as_ref());
        let earlier = earlier.map(|(it, old)| self.base.mentions(pin, it, &[old])).transpose()?;
        let old = old.as_ref().unwrap_or(&new);
        let mentions = self.head.mentions(pin, after, &[old, &new])?;
        let is_new = |fetch: &Fetch| !known.contains(&fetch.signature());
        let has_moved = self.change.moves(&pin.name);
        let transition = Transition { pin, old, new: &new };
        let mut judged = Judged::default();
        judged.flaws.extend(self.untrue_value(edited, &mentions, &new)?);
        judged.flaws.extend(transition.flaws(&mentions, |fetch| has_moved || is_new(fetch)));
        for fetch in after.related.iter().filter(|fetch| is_new(fetch)) {
            if has_left(fetch, &mentions, earlier.as_ref(), after) {
                judged.flaws.push(transition.disagreement(fetch));
            } else if fetch.is_setting && !mentions.fetches.iter().any(|it| Arc::ptr_eq(it, fetch))
            {
                judge_override(&mut judged, &transition, fetch);
            }
        }
        for stray in edited.before.iter().flat_map(|before| new_strays(before, after)) {
            let count =
                |it: &Mentions| it.strays.iter().filter(|it| it.path() == stray.path()).count();
            if earlier.as_ref().is_some_and(|it| count(it) > count(&mentions))
                && !new.is_named(stray.text())
            {
                judged.flaws.push(transition.elsewhere(stray.text(), stray));
            }
        }
        judged.flaws.extend(earlier.iter().flat_map(|it| versions_ahead(pin, &new, &mentions, it)));
        judged.flaws.extend(self.lost_hash(pin, &mentions, earlier.as_ref()));
        if judged.flaws.is_empty() {
            let downloads = Downloads {
                cache,
                pin,
                ties: &self.head,
                facts: &new,
                mentions: &mentions,
                earlier: earlier.as_ref(),
            };
            let is_wanted =
                |it: &Fetch| has_moved || is_new(it) || self.has_other_loose_hashes(pin, it);
            self.ensure_known_origins(
                edited,
                earlier.as_ref(),
                mentions.fetches.iter().filter(|it| is_wanted(it)),
            )?;
            let listed =
                pin.fetch_listed_files(cache, self.head.snapshot, Some(self.base.snapshot))?;
            let answers = downloads.ask_besides(&listed, is_wanted)?;
            judged.flaws.extend(answers.wrong_hashes().map(|(written, real)| {
                let algorithm = written.algorithm.name();
                let name = &pin.name;
                let fault = format!("the {algorithm} hash of the archive of {name} is {real}, not the one written there");
                Error::refused(fault)
                    .about(written.spot.position())
                    .hint("find out why it differs, then write the true hash")
            }));
            let lacks_hash = |it: &Arc<Fetch>| {
                !it.addresses.is_empty()
                    && it.hash.is_none()
                    && !it.is_checked
                    && !answers.has_hash_of(it)
            };
            if mentions.fetches.iter().any(lacks_hash) && !has_declared_hash(pin) {
                judged.doubts.push(format!("the archive of {} has no hash to verify", pin.name));
            }
            judged.doubts.extend(answers.doubts);
        }
        Ok(judged)
    }

    /// A branch in place of a version, or a comment that names another commit.
    fn untrue_value(
        &self,
        edited: &Edited<'_>,
        mentions: &Mentions,
        new: &Facts,
    ) -> Result<Vec<Error>> {
        let Edited { pin, before, after, .. } = edited;
        let cache = self.change.cache;
        let (Some(written), Some(_)) = (&after.written, &new.branch) else {
            return pin.untrue_comments(cache, &mentions.comments(), new.commit);
        };
        let is_old =
            before.as_ref().is_some_and(|it| claims(&it.written) == claims(&after.written));
        let has_reason = written.fetches.iter().any(|fetch| reason_for(fetch).is_some());
        if is_old || has_reason { Ok(Vec::new()) } else { pin.fetch_flaws_of(cache, written) }
    }

    fn lost_hash(
        &self,
        pin: &Pin,
        mentions: &Mentions,
        earlier: Option<&Mentions>,
    ) -> Option<Error> {
        let downloads = |mentions: &Mentions, has_hash: bool| {
            let all = mentions.fetches.iter().filter(|it| !it.addresses.is_empty());
            all.filter(|it| (it.hash.is_some() || it.is_checked) == has_hash).count()
        };
        let loses_hash = earlier.is_some_and(|it| {
            downloads(it, true) > downloads(mentions, true)
                && downloads(it, false) < downloads(mentions, false)
        });
        let fault = format!("the archive of {} loses its hash", pin.name);
        let fix = "put it back, or allow that with --allow-policy-change";
        (loses_hash && !has_declared_hash(pin) && !self.change.is_policy_allowed)
            .then(|| Error::refused(fault).hint(fix))
    }

    /// Otherwise a pull request could make its judge request any address.
    fn ensure_known_origins<'f>(
        &self,
        edited: &Edited<'_>,
        earlier: Option<&Mentions>,
        mut fetches: impl Iterator<Item = &'f Arc<Fetch>>,
    ) -> Result<()> {
        let Edited { pin, before, .. } = edited;
        if self.change.is_policy_allowed {
            return Ok(());
        }
        let is_trusted = self.change.base_pins.pins.iter().any(|it| it.is_from(&pin.source.url));
        let tied = earlier.iter().flat_map(|it| &it.fetches);
        let known = before.iter().flat_map(Candidates::all).chain(tied);
        let known: HashSet<String> = known.flat_map(|it| it.origins()).collect();
        let is_known = |origin: &String| {
            let is_own = origin.parse().is_ok_and(|url: crate::git::Url| {
                pin.is_from(&url) && url.web_page() == pin.source.url.web_page()
            });
            known.contains(origin) || is_trusted && is_own
        };
        let is_asked = |fetch: &Fetch| {
            !fetch.addresses.is_empty() || fetch.repository.iter().any(|url| !pin.is_from(url))
        };
        let stranger = fetches.find(|it| is_asked(it) && !it.origins().iter().all(is_known));
        let position = stranger.map(|fetch| fetch.statement.position());
        let declared =
            (!is_trusted && !pin.rules.downloads.is_empty()).then(|| "pins.toml".to_owned());
        let Some(position) = position.or(declared) else { return Ok(()) };
        Err(Error::invalid(format!("{position}: an archive at a new address isn't downloaded")).hint(
            "a maintainer allows it with --allow-policy-change (on a pull request, the label `pin policy`)",
        ))
    }
}

/// A preset or a `-D` that makes the pin's own declaration fetch another version.
fn judge_override(judged: &mut Judged, transition: &Transition<'_>, fetch: &Fetch) {
    let flaw = transition.disagreement(fetch);
    match reason_for(fetch) {
        Some(reason) => judged.doubts.push(format!("{flaw}, because: {reason}")),
        None => {
            judged.flaws.push(flaw.hint("set the pin's version, or give the reason in a comment"))
        }
    }
}

fn new_strays<'a>(before: &'a Candidates, after: &'a Candidates) -> impl Iterator<Item = &'a Spot> {
    let is_same =
        |one: &Spot, other: &Spot| one.path() == other.path() && one.text() == other.text();
    after.strays.iter().filter(move |stray| !before.strays.iter().any(|it| is_same(it, stray)))
}

fn has_declared_hash(pin: &Pin) -> bool {
    pin.rules.downloads.iter().any(|it| it.hash.is_some())
}

/// Whether `fetch` stands where a mention of the pin stood, and has gone to another version alone.
fn has_left(
    fetch: &Arc<Fetch>,
    mentions: &Mentions,
    earlier: Option<&Mentions>,
    after: &Candidates,
) -> bool {
    let count = |mentions: &Mentions| {
        let is_there = |it: &&Arc<Fetch>| {
            it.statement.path() == fetch.statement.path() && it.title() == fetch.title()
        };
        mentions.fetches.iter().filter(is_there).count()
    };
    let is_tied = mentions.fetches.iter().any(|it| Arc::ptr_eq(it, fetch));
    // A new version in a declaration that CMake passes over is a bump that would do nothing.
    let is_overridden = fetch
        .overridden_by
        .as_ref()
        .is_some_and(|winner| after.direct.iter().any(|it| it.statement.overlaps(winner)));
    let is_known = fetch.revision.as_ref().is_some_and(|it| it.why_unknown().is_none());
    !is_tied && is_known && (is_overridden || earlier.is_some_and(|it| count(it) > count(mentions)))
}

/// A new `VERSION` beside the old tag is a bump that would do nothing. A lower one is a minimum.
fn versions_ahead(pin: &Pin, facts: &Facts, mentions: &Mentions, earlier: &Mentions) -> Vec<Error> {
    let numbers = |version: &str| -> Vec<u64> {
        version_of(version).split('.').map_while(|number| number.parse().ok()).collect()
    };
    let Some(pinned) = facts.tag().map(|tag| numbers(&tag.name)) else { return Vec::new() };
    let versions = |mentions: &Mentions| {
        Vec::from_iter(mentions.fetches.iter().filter_map(|it| it.version.clone()))
    };
    let known = versions(earlier);
    let mut ahead = versions(mentions);
    ahead.retain(|it| numbers(&it.text) > pinned && known.iter().all(|old| old.text != it.text));
    let flaw = |spot: &Spot| {
        Error::refused(format!(
            "this VERSION is higher than the tag at which {} is fetched",
            pin.name
        ))
        .about(spot.position())
        .hint(format!("onebit-pins bump {}", pin.name))
    };
    ahead.iter().filter_map(|version| version.spots().next().map(flaw)).collect()
}

fn claims(written: &Option<Written>) -> Option<(&str, Vec<&str>)> {
    let written = written.as_ref()?;
    Some((&written.value, written.comments.iter().map(|it| it.version()).collect()))
}
