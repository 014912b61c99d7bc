//! The two sides of a change, the policy that judges it, and the pins that it moves.

use std::sync::Arc;

use crate::base::{Error, Result, Visibility};
use crate::config::{Config, FILE_NAME};
use crate::git::{Cache, Id, Repo, Snapshot};
use crate::pins::{Pin, Pins, Place, Project, Source};

#[derive(Clone, Default)]
pub struct Range {
    /// The default is the default branch.
    pub base: Option<String>,
    /// The default is the index.
    pub head: Option<String>,
}

pub struct Change<'a> {
    pub cache: &'a Cache,
    /// The merge base, so that a branch is not blamed for being behind.
    pub base_commit: Id,
    pub head_commit: Option<Id>,
    pub base: Snapshot,
    pub head: Snapshot,
    pub base_pins: Pins,
    pub head_pins: Result<Pins>,
    /// The base's policy unless a change to it is allowed, plus the submodules that are new.
    pub policy: Pins,
    pub moved: Vec<Moved>,
    /// Why it can't be said whether some pin moved.
    pub unreadable: Vec<Error>,
}

pub struct Moved {
    pub pin: Pin,
    /// `None` for a pin that the change adds.
    pub from: Option<(Source, Id)>,
    /// `None` for a pin that the change removes.
    pub to: Option<Id>,
}

impl<'a> Change<'a> {
    pub fn read(
        project: &'a Project,
        range: &Range,
        allow_policy_change: bool,
    ) -> Result<Change<'a>> {
        let repo = &project.repo;
        let head_commit = range.head.as_deref().map(|rev| repo.resolve(rev)).transpose()?;
        let base_commit =
            merge_base(repo, range.base.as_deref(), head_commit.map_or_else(|| repo.head(), Ok)?)?;
        let (base, head) =
            (repo.at(base_commit)?, head_commit.map_or_else(|| repo.index(), |id| repo.at(id))?);

        // A policy file that git has on neither side is the user's own, as with --config.
        let is_tracked =
            [&base, &head].iter().any(|side| !matches!(side.entry(FILE_NAME), Ok(None)));
        let outside = (project.options.config.is_some() || !is_tracked)
            .then(|| project.config())
            .transpose()?;
        let load = |side: &Snapshot, name: &str| {
            let config = match &outside {
                Some(config) => Arc::clone(config),
                None => Arc::new(Config::parse(name, &side.read(FILE_NAME)?.unwrap_or_default())?),
            };
            Pins::load(config, side)
        };
        let mut head_pins = load(&head, FILE_NAME);
        let mut base_pins = match load(&base, &format!("{}:{FILE_NAME}", base_commit.short())) {
            Err(_) if allow_policy_change => Pins::load(Arc::default(), &base)?,
            loaded => loaded?,
        };
        if let Ok(head_pins) = &mut head_pins {
            share_privacy(&mut base_pins, head_pins);
        }
        let policy = match &head_pins {
            Ok(head_pins) if allow_policy_change => head_pins.clone(),
            Ok(head_pins) => with_new_submodules(&base_pins, head_pins),
            Err(_) => base_pins.clone(),
        };
        let (moved, unreadable) = Default::default();
        let mut change = Change {
            cache: project.cache()?,
            base_commit,
            head_commit,
            base,
            head,
            base_pins,
            head_pins,
            policy,
            moved,
            unreadable,
        };
        change.find_moves();
        Ok(change)
    }

    /// The pins that end up at a new commit, each with that commit.
    pub fn arrivals(&self) -> impl Iterator<Item = (&Moved, Id)> {
        self.moved.iter().filter_map(|moved| Some((moved, moved.to?)))
    }

    pub fn moves(&self, pin: &str) -> bool {
        self.moved.iter().any(|moved| moved.pin.name == pin)
    }

    pub fn touches(&self, path: &str) -> bool {
        self.base.entry(path).ok() != self.head.entry(path).ok()
    }

    fn find_moves(&mut self) {
        let dropped =
            self.base_pins.pins.iter().filter(|old| same_place(&self.policy, &old.place).is_none());
        for pin in self.policy.pins.iter().chain(dropped) {
            let before = same_place(&self.base_pins, &pin.place).unwrap_or(pin);
            // A malformed file pin at the base must not stand in the way of mending it.
            let from = before
                .place
                .commit_in(&self.base)
                .ok()
                .flatten()
                .map(|id| (before.source.clone(), id));
            match pin.place.commit_in(&self.head) {
                Err(error) => self.unreadable.push(error.about(&pin.name)),
                Ok(to)
                    if from.as_ref().map(|(source, id)| (&source.url, *id))
                        == to.map(|id| (&pin.source.url, id)) => {}
                Ok(to) => self.moved.push(Moved { pin: pin.clone(), from, to }),
            }
        }
        self.join_renames();
        for path in self.head.gitlink_paths() {
            let is_moved = self.touches(path) && self.head.entry(path).is_ok();
            if is_moved && !self.moved.iter().any(|moved| &**moved.pin.place.path() == path) {
                self.unreadable.push(
                    Error::invalid(format!("{path} moved, and no usable URL is declared for it"))
                        .hint("mend its section in .gitmodules"),
                );
            }
        }
        let is_pin = |path: &&str| self.policy.pins.iter().any(|pin| &**pin.place.path() == *path);
        let conflicts = self.head.conflicts().filter(|path| !is_pin(path));
        self.unreadable.extend(conflicts.filter_map(|path| self.head.entry(path).err()));
    }

    /// A submodule that changes its path is still judged by where it was.
    fn join_renames(&mut self) {
        let removed: Vec<(Source, Id)> = self
            .moved
            .iter()
            .filter(|it| it.to.is_none())
            .filter_map(|it| it.from.clone())
            .collect();
        for added in self.moved.iter_mut().filter(|it| it.from.is_none()) {
            added.from = removed
                .iter()
                .find(|(source, _)| source.url.is_same_repository(&added.pin.source.url))
                .cloned();
        }
    }
}

fn merge_base(repo: &Repo, base: Option<&str>, head: Id) -> Result<Id> {
    let name = match base {
        Some(name) => name.to_owned(),
        None => repo.default_branch()?.map(|(_, full)| full).ok_or_else(|| {
            repo.with_fetch_hint(
                Error::invalid("there is no default branch to compare with"),
                "name the base with --base REV",
            )
        })?,
    };
    repo.merge_base(&name, repo.resolve(&name)?, head)
}

pub(super) fn same_place<'a>(pins: &'a Pins, place: &Place) -> Option<&'a Pin> {
    pins.pins.iter().find(|pin| pin.place.identity() == place.identity())
}

/// What either side calls private is private, whichever side's policy judges.
fn share_privacy(base: &mut Pins, head: &mut Pins) {
    let all = || base.pins.iter().chain(&head.pins);
    let private: Vec<Pin> = all().filter(|pin| pin.is_private()).cloned().collect();
    for pin in base.pins.iter_mut().chain(&mut head.pins) {
        let is_twin = |it: &Pin| {
            it.place.identity() == pin.place.identity()
                || it.source.url.is_same_repository(&pin.source.url)
        };
        if private.iter().any(is_twin) {
            pin.source.visibility = Visibility::Private;
        }
    }
}

/// The base has no opinion on a pin that it lacks, so the head's declaration stands.
fn with_new_submodules(base: &Pins, head: &Pins) -> Pins {
    let mut policy = base.clone();
    policy
        .pins
        .extend(head.pins.iter().filter(|pin| same_place(base, &pin.place).is_none()).cloned());
    policy
}
