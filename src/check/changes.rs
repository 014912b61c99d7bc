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

/// A pin as one revision has it.
type Side<'a> = Option<(&'a Pin, Id)>;

impl Changes {
    pub fn between(project: &Project, from: &str, to: &str) -> Result<Changes> {
        let (repo, cache) = (&project.repo, project.cache()?);
        let (from, to) = (repo.resolve(from)?, repo.resolve(to)?);
        let (before, after) = (repo.at(from)?, repo.at(to)?);
        let (mut old, mut new) =
            (project.committed_pins(&before)?, project.committed_pins(&after)?);
        let mut now = project.pins(&repo.index()?)?;
        super::change::share_privacy(
            [&mut old, &mut new, &mut now].into_iter().flat_map(|it| &mut it.pins).collect(),
        );
        let removed = old.pins.iter().filter(|pin| same_in(&new, pin).is_none());
        let mut sides: Vec<(&Pin, Result<[Side<'_>; 2]>)> = Vec::new();
        for pin in new.pins.iter().chain(removed) {
            // A file pin may be older than the policy that names it.
            let both = [(&old, &before), (&new, &after)]
                .map(|(pins, snapshot)| (same_in(pins, pin).unwrap_or(pin), snapshot));
            let [was, is] = both.map(|(pin, it)| pin.location.revision_in(it).ok().flatten());
            let side = |at: usize, exists: bool| {
                let (pin, snapshot) = both[at];
                exists.then(|| pin.need_pinned(cache, snapshot).map(|it| (pin, it))).transpose()
            };
            let found = || Ok([side(0, was.is_some())?, side(1, is.is_some())?]);
            sides.extend((was != is).then(|| (pin, found())));
        }
        let pins = parallel::map(&sides, |(pin, found)| {
            let change = cache.retry_if_damaged(|| PinChange::of(cache, pin, found.clone()?));
            let sides = found.clone().unwrap_or_default();
            let change = change.unwrap_or_else(|error| match pin.excuses(&error) {
                true => PinChange::new(pin, sides, "moved; not checked here: no access"),
                false => PinChange { error: Some(error), ..PinChange::new(pin, sides, "moved") },
            });
            let mut visibility = pin.visibility(cache);
            if let Some((old, _)) = sides[0] {
                visibility = visibility.max(old.visibility(cache));
            }
            visibility.view(PinChange { private: visibility == Visibility::Private, ..change })
        });
        Ok(Changes {
            from,
            to,
            pins,
            architectures: architectures([&old, &new], [&before, &after])?,
        })
    }

    pub fn exit(&self) -> Exit {
        if self.pins.iter().any(|pin| pin.error.is_some()) { Exit::CannotTell } else { Exit::Fine }
    }
}

fn same_in<'a>(pins: &'a Pins, pin: &Pin) -> Option<&'a Pin> {
    pins.pins.iter().find(|it| it.location == pin.location)
}

impl PinChange {
    fn new(pin: &Pin, [from, to]: [Side<'_>; 2], summary: &str) -> PinChange {
        PinChange {
            name: pin.name.clone(),
            summary: summary.to_owned(),
            from: from.map(|it| it.1),
            to: to.map(|it| it.1),
            url: pin.source.url.web_page(),
            ..PinChange::default()
        }
    }

    fn of(cache: &Cache, pin: &Pin, sides: [Side<'_>; 2]) -> Result<PinChange> {
        let [Some((old, from)), Some((new, to))] = sides else {
            return Ok(PinChange::new(
                pin,
                sides,
                if sides[0].is_none() { "added" } else { "removed" },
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
        let [old_page, new_page] = &step.pages;
        let base = PinChange::new(pin, sides, &step.describe());
        Ok(PinChange {
            direction: Some(step.direction),
            gained: step.gained.len(),
            lost: step.lost.len(),
            tags: step.gained.iter().flat_map(tags_of).collect(),
            compare: new_page
                .as_ref()
                .filter(|_| old_page == new_page)
                .map(|it| format!("{it}/compare/{from}...{to}")),
            commits: step.gained,
            lost_commits: step.lost,
            taken_commits: step.taken,
            ..base
        })
    }
}

fn architectures(pins: [&Pins; 2], sides: [&Snapshot; 2]) -> Result<Option<Architectures>> {
    let configured =
        |pins: &Pins| pins.config.registry.as_ref().map(|registry| registry.path.clone());
    let read = |side: usize| {
        let Some(path) = configured(pins[side]).or_else(|| configured(pins[1 - side])) else {
            return Ok(None);
        };
        sides[side].read(&path)?.map(|text| Registry::parse(&path, &text)).transpose()
    };
    Ok(read(0)?.zip(read(1)?).map(|(old, new)| {
        let lost =
            |one, other| Diff::between(one, other).lost().into_iter().map(str::to_owned).collect();
        Architectures { gained: lost(&new, &old), lost: lost(&old, &new) }
    }))
}
