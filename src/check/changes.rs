//! `changes`: what happened to every pin between two revisions, for release notes.

use serde::Serialize;

use crate::base::{Error, Exit, Result, Text, Visibility, parallel};
use crate::git::{Cache, Commit, Id, Snapshot};
use crate::pins::{Direction, Move, Pin, Pins, Project};
use crate::registry::{Diff, Registry};

/// The differences between two commits of the repository.
#[derive(Serialize)]
pub struct Changes {
    pub from: Id,
    pub to: Id,
    pub pins: Vec<PinChange>,
    /// `None` unless both have a registry.
    pub architectures: Option<Architectures>,
}

/// A pin that was added, moved or removed.
#[derive(Default, Serialize)]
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
    pub commits: Vec<Commit>,
    pub lost_commits: Vec<Commit>,
    /// Upstream's commits that a fork's partial takes stand for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub taken_commits: Vec<Commit>,
    /// Those of the gained commits, newest first.
    pub tags: Vec<Text>,
    /// The home page of its repository.
    pub url: Option<String>,
    pub compare: Option<String>,
    /// Why its commits aren't known.
    pub error: Option<Error>,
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

impl Changes {
    pub fn between(project: &Project, from: &str, to: &str) -> Result<Changes> {
        let repo = &project.repo;
        let cache = project.cache()?;
        let from = repo.resolve(from)?;
        let to = repo.resolve(to)?;
        let before = repo.at(from)?;
        let after = repo.at(to)?;
        let mut old = project.committed_pins(&before)?;
        let mut new = project.committed_pins(&after)?;
        let mut now = project.pins(&repo.index()?)?;
        super::change::share_privacy(
            [&mut old, &mut new, &mut now].into_iter().flat_map(|it| &mut it.pins).collect(),
        );
        let removed = old.pins.iter().filter(|pin| same_in(&new, pin).is_none());
        let mut sides: Vec<(&Pin, Result<Sides<'_>>)> = Vec::new();
        for pin in new.pins.iter().chain(removed) {
            // A file pin may be older than the policy that names it.
            let old_pin = same_in(&old, pin).unwrap_or(pin);
            let new_pin = same_in(&new, pin).unwrap_or(pin);
            let was = old_pin.location.revision_in(&before).ok().flatten();
            let is = new_pin.location.revision_in(&after).ok().flatten();
            if was != is {
                let found = pinned_in(cache, old_pin, &before)
                    .and_then(|old| Ok(Sides { old, new: pinned_in(cache, new_pin, &after)? }));
                sides.push((pin, found));
            }
        }
        let pins = parallel::map(&sides, |(pin, found)| {
            let change = cache.retry_if_damaged(|| PinChange::of(cache, pin, found.clone()?));
            let sides = found.clone().unwrap_or_default();
            let change = change.unwrap_or_else(|error| match pin.excuses(&error) {
                true => PinChange::new(pin, sides, "moved; not checked here: no access"),
                false => PinChange { error: Some(error), ..PinChange::new(pin, sides, "moved") },
            });
            let change = PinChange {
                from_tag: sides.old.and_then(|(pin, id)| pin.shown_tag(cache, Some(&before), id)),
                to_tag: sides.new.and_then(|(pin, id)| pin.shown_tag(cache, Some(&after), id)),
                ..change
            };
            let mut visibility = pin.visibility(cache);
            if let Some((old, _)) = sides.old {
                visibility = visibility.max(old.visibility(cache));
            }
            visibility.view(PinChange { private: visibility == Visibility::Private, ..change })
        });
        Ok(Changes { from, to, pins, architectures: architectures(&old, &before, &new, &after)? })
    }

    pub fn exit(&self) -> Exit {
        if self.pins.iter().any(|pin| pin.error.is_some()) { Exit::CannotTell } else { Exit::Fine }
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
        let listed = if visibility == Visibility::Private {
            Default::default()
        } else {
            new.remote(cache).tags()?
        };
        let tags_of = |commit: &Commit| {
            let own = listed.iter().filter(|tag| tag.id == commit.id);
            own.map(|tag| visibility.text(&tag.name)).collect::<Vec<_>>()
        };
        let base = PinChange::new(pin, sides, &step.describe());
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
            commits: step.gained,
            lost_commits: step.lost,
            taken_commits: step.taken,
            ..base
        })
    }
}

fn architectures(
    old: &Pins,
    before: &Snapshot,
    new: &Pins,
    after: &Snapshot,
) -> Result<Option<Architectures>> {
    // A registry may be older than the policy that names it, or outlast that.
    let read = |snapshot: &Snapshot, own: &Pins, other: &Pins| {
        let Some(registry) = own.config.registry.as_ref().or(other.config.registry.as_ref()) else {
            return Ok(None);
        };
        let path = &registry.path;
        snapshot.read(path)?.map(|text| Registry::parse(path, &text)).transpose()
    };
    Ok(read(before, old, new)?.zip(read(after, new, old)?).map(|(old, new)| {
        let lost =
            |one, other| Diff::between(one, other).lost().into_iter().map(str::to_owned).collect();
        Architectures { gained: lost(&new, &old), lost: lost(&old, &new) }
    }))
}
