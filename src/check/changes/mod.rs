//! What happened to every pin between two revisions, for release notes.

mod credit;

use serde::Serialize;

use self::credit::Credits;
pub use self::credit::{Credited, PullRequest, Title};
use crate::base::{Error, Result, Text, Visibility, escape, parallel};
use crate::git::{Cache, Commit, Id, Snapshot};
use crate::pins::advisories::{Exposure, State};
use crate::pins::{Direction, Move, Pin, Pins, Project};
use crate::registry::{Diff, Registry};

/// The two revisions that are compared. A pin that is private in either, or today, is so in all.
pub struct Revisions {
    /// `None` for a first release.
    pub old: Option<Contents>,
    pub new: Contents,
    pub today: Pins,
}

/// One commit of the repository.
pub struct Contents {
    pub commit: Id,
    pub snapshot: Snapshot,
    pub pins: Pins,
}

/// The differences between two commits of the repository.
#[derive(Serialize)]
pub struct Changes {
    pub from: Option<Id>,
    pub to: Id,
    pub pins: Vec<PinChange>,
    /// `None` unless both have a registry.
    pub architectures: Option<Architectures>,
}

/// A pin that was added, moved or removed.
#[derive(Clone, Default, Serialize)]
pub struct PinChange {
    pub name: String,
    pub private: bool,
    /// "added", "removed", or the move in a few words.
    pub summary: String,
    pub direction: Option<Direction>,
    pub from: Option<Id>,
    pub to: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_tag: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_tag: Option<String>,
    pub gained: usize,
    pub lost: usize,
    /// Newest first.
    pub commits: Vec<Credited>,
    pub lost_commits: Vec<Credited>,
    /// Upstream's commits that a fork's partial takes stand for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub taken_commits: Vec<Credited>,
    /// How many commits, merges aside, were cut from those three lists.
    pub more_commits: usize,
    pub advisories_fixed: Vec<FixedAdvisory>,
    /// Those of the gained commits, newest first.
    pub tags: Vec<Text>,
    /// The home page of its repository.
    pub url: Option<String>,
    pub compare: Option<String>,
    /// Why its commits, or the advisories that it fixes, aren't known.
    pub error: Option<Error>,
}

/// A vulnerability that a pin had before its move, and no longer has.
#[derive(Clone, Serialize)]
pub struct FixedAdvisory {
    pub id: Text,
    pub aliases: Vec<Text>,
    pub summary: String,
}

/// The registry's rows that came and went.
#[derive(Serialize)]
pub struct Architectures {
    pub gained: Vec<String>,
    /// Also those that a backend no longer accepts.
    pub lost: Vec<String>,
}

/// A pin and its commit, in each of the two revisions that has it.
#[derive(Clone, Copy, Default)]
struct Sides<'a> {
    old: Option<(&'a Pin, Id)>,
    new: Option<(&'a Pin, Id)>,
}

impl Revisions {
    /// Without `from`, every pin is new.
    pub fn read(project: &Project, from: Option<Id>, to: Id) -> Result<Revisions> {
        let repo = &project.repo;
        let read = |commit: Id| -> Result<Contents> {
            let snapshot = repo.at(commit)?;
            Ok(Contents { commit, pins: project.committed_pins(&snapshot)?, snapshot })
        };
        let mut old = from.map(read).transpose()?;
        let mut new = read(to)?;
        let mut today = project.pins(&repo.index()?)?;
        let sets = old.iter_mut().map(|it| &mut it.pins).chain([&mut new.pins, &mut today]);
        super::change::share_privacy(sets.flat_map(|it| &mut it.pins).collect());
        Ok(Revisions { old, new, today })
    }

    /// The pins that the later revision no longer has.
    pub fn removed(&self) -> impl Iterator<Item = &Pin> {
        let old = self.old.iter().flat_map(|it| &it.pins.pins);
        old.filter(|pin| same_in(&self.new.pins, pin).is_none())
    }

    /// `None` if the pin is written the same in both.
    fn sides_of<'a>(&'a self, cache: &Cache, pin: &'a Pin) -> Option<Result<Sides<'a>>> {
        // A file pin may be older than the policy that names it.
        let then = |side: &'a Contents| same_in(&side.pins, pin).unwrap_or(pin);
        let written = |side: &'a Contents| then(side).location.revision_in(&side.snapshot).ok()?;
        let pinned = |side: &'a Contents| pinned_in(cache, then(side), &side.snapshot);
        let read = || {
            let old = self.old.as_ref().map(pinned).transpose()?.flatten();
            Ok(Sides { old, new: pinned(&self.new)? })
        };
        (self.old.as_ref().and_then(written) != written(&self.new)).then(read)
    }

    fn change_of(&self, cache: &Cache, pin: &Pin, found: &Result<Sides<'_>>) -> PinChange {
        let change = cache.retry_if_damaged(|| PinChange::of(cache, pin, found.clone()?));
        let sides = found.clone().unwrap_or_default();
        let mut change = change.unwrap_or_else(|error| match pin.excuses(&error) {
            true => PinChange::new(pin, sides, "moved; not checked here: no access"),
            false => PinChange { error: Some(error), ..PinChange::new(pin, sides, "moved") },
        });
        let before = self.old.as_ref().map(|it| &it.snapshot);
        let after = Some(&self.new.snapshot);
        change.from_tag = sides.old.and_then(|(pin, id)| pin.shown_tag(cache, before, id));
        change.to_tag = sides.new.and_then(|(pin, id)| pin.shown_tag(cache, after, id));
        let mut visibility = pin.visibility(cache);
        if let Some((old, _)) = sides.old {
            visibility = visibility.max(old.visibility(cache));
        }
        visibility.view(PinChange { private: visibility == Visibility::Private, ..change })
    }
}

impl Changes {
    /// Of the pins that `is_wanted` accepts.
    pub fn between(
        cache: &Cache,
        revisions: &Revisions,
        is_wanted: impl Fn(&Pin) -> bool,
    ) -> Result<Changes> {
        let Revisions { old, new, .. } = revisions;
        let all = new.pins.pins.iter().chain(revisions.removed()).filter(|pin| is_wanted(pin));
        let all: Vec<&Pin> = all.collect();
        let pins = parallel::map(&all, |pin| {
            Some(revisions.change_of(cache, pin, &revisions.sides_of(cache, pin)?))
        });
        let architectures = old.as_ref().map(|old| architectures(old, new)).transpose()?;
        Ok(Changes {
            from: old.as_ref().map(|it| it.commit),
            to: new.commit,
            pins: pins.into_iter().flatten().collect(),
            architectures: architectures.flatten(),
        })
    }
}

/// `None` if the snapshot lacks the pin.
fn pinned_in<'a>(
    cache: &Cache,
    pin: &'a Pin,
    snapshot: &Snapshot,
) -> Result<Option<(&'a Pin, Id)>> {
    match pin.location.revision_in(snapshot) {
        Ok(Some(_)) => Ok(Some((pin, pin.require_pinned(cache, snapshot)?))),
        _ => Ok(None),
    }
}

fn same_in<'a>(pins: &'a Pins, pin: &Pin) -> Option<&'a Pin> {
    // A pin whose file or folder was renamed is still the same.
    let is_renamed = |it: &&Pin| it.name == pin.name && it.is_from(&pin.source.url);
    let same_place = pins.pins.iter().find(|it| it.location == pin.location);
    same_place.or_else(|| pins.pins.iter().find(is_renamed))
}

impl PinChange {
    fn new(pin: &Pin, sides: Sides<'_>, summary: &str) -> PinChange {
        PinChange {
            name: pin.name.clone(),
            summary: summary.to_owned(),
            from: sides.old.map(|(_, commit)| commit),
            to: sides.new.map(|(_, commit)| commit),
            url: pin.source.url.web_page(),
            ..PinChange::default()
        }
    }

    pub fn named_error(&self) -> Option<Error> {
        Some(self.error.clone()?.about(&self.name))
    }

    /// Keeps `limit` commits in all, shared among its three lists, and no merges.
    pub fn cut_to(&mut self, limit: usize) {
        let mut lists = [&mut self.lost_commits, &mut self.commits, &mut self.taken_commits];
        for list in &mut lists {
            list.retain(|commit| !commit.is_merge);
        }
        // The shortest goes first, so that the others get the room that it leaves.
        lists.sort_by_key(|list| list.len());
        let mut room = limit;
        for (done, list) in lists.into_iter().enumerate() {
            let share = room / (3 - done);
            self.more_commits += list.len().saturating_sub(share);
            list.truncate(share);
            room -= list.len();
        }
    }

    fn of(cache: &Cache, pin: &Pin, sides: Sides<'_>) -> Result<PinChange> {
        let Sides { old: Some((old, from)), new: Some((new, to)) } = sides else {
            return Ok(PinChange::new(
                pin,
                sides,
                if sides.old.is_none() { "added" } else { "removed" },
            ));
        };
        let step = Move::fetch_between(cache, &pin.name, (&old.source, from), (&new.source, to))?;
        let step = step.with_taken(cache, new)?;
        if let Some(gone) = step.gone {
            return Err(new.remote(cache).gone(gone));
        }
        let visibility = pin.visibility(cache);
        let base = PinChange::new(pin, sides, &step.describe());
        if visibility == Visibility::Private {
            let direction = Some(step.direction);
            return Ok(PinChange {
                direction,
                gained: step.gained.len(),
                lost: step.lost.len(),
                ..base
            });
        }
        let listed = new.remote(cache).tags()?;
        let tags_of = |commit: &Commit| {
            let own = listed.iter().filter(|tag| tag.id == commit.id);
            own.map(|tag| visibility.text(&tag.name)).collect::<Vec<_>>()
        };
        let credits = Credits::open(cache, old, new, &step)?;
        let advisories = fetch_fixed(cache, new, from, to);
        Ok(PinChange {
            direction: Some(step.direction),
            gained: step.gained.len(),
            lost: step.lost.len(),
            tags: step.gained.iter().flat_map(tags_of).collect(),
            compare: step
                .pages
                .new
                .as_ref()
                .filter(|_| step.pages.old == step.pages.new)
                .map(|it| format!("{it}/compare/{from}...{to}")),
            commits: credits.of(new, &step.gained)?,
            lost_commits: credits.of(old, &step.lost)?,
            taken_commits: credits.of_upstream(new, &step.taken)?,
            error: advisories.as_ref().err().cloned(),
            advisories_fixed: advisories.unwrap_or_default(),
            ..base
        })
    }
}

/// Empty unless the policy has `[advisories]`.
fn fetch_fixed(cache: &Cache, pin: &Pin, from: Id, to: Id) -> Result<Vec<FixedAdvisory>> {
    let Some(database) = pin.advisories.as_deref().filter(|it| !it.skips(&pin.name)) else {
        return Ok(Vec::new());
    };
    let exposure = Exposure::fetch(database, cache, pin, &[from, to], &[])?;
    if let Some(fault) = database.fault() {
        return Err(fault.clone());
    }
    // After a change of repository, no record says that the move fixes anything.
    if !exposure.has(from) {
        return Ok(Vec::new());
    }
    let states = exposure.states_at(from)?.into_iter().zip(exposure.states_at(to)?);
    let mut fixed = Vec::new();
    for (advisory, (before, after)) in exposure.advisories.into_iter().zip(states) {
        if before.is_affected() && after == State::Clear {
            let summary = escape::without_addresses(&advisory.summary.to_string());
            fixed.push(FixedAdvisory { id: advisory.id, aliases: advisory.aliases, summary });
        }
    }
    Ok(fixed)
}

fn architectures(old: &Contents, new: &Contents) -> Result<Option<Architectures>> {
    // A registry may be older than the policy that names it, or outlast that.
    let read = |own: &Contents, other: &Contents| {
        let Some(registry) =
            own.pins.config.registry.as_ref().or(other.pins.config.registry.as_ref())
        else {
            return Ok(None);
        };
        let path = &registry.path;
        own.snapshot.read(path)?.map(|text| Registry::parse(path, &text)).transpose()
    };
    Ok(read(old, new)?.zip(read(new, old)?).map(|(old, new)| {
        let lost =
            |one, other| Diff::between(one, other).lost().into_iter().map(str::to_owned).collect();
        Architectures { gained: lost(&new, &old), lost: lost(&old, &new) }
    }))
}
