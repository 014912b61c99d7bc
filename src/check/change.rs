//! The two sides of a change, the policy that judges it, and the pins that it moves.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::landing::{Landing, Moved};
use super::locations::{Locations, with_new_submodules};
use crate::base::{Error, Kind, Result, Visibility};
use crate::config::{Config, FILE_NAME, Globs};
use crate::files::Format;
use crate::git::{Cache, Id, RefName, Snapshot};
use crate::pins::{Pin, Pins, Project, Source};

/// The two revisions that are compared.
#[derive(Clone, Default)]
pub struct Range {
    /// The default is the default branch.
    pub base: Option<String>,
    /// The default is the index.
    pub head: Option<String>,
    /// The branch that the change is to land on, when `base` is only its commit.
    pub branch: Option<RefName>,
}

impl Range {
    pub fn between(base: Id, head: Id) -> Range {
        Range { base: Some(base.to_string()), head: Some(head.to_string()), branch: None }
    }
}

/// Whose policy judges a change.
#[derive(Clone, Copy, PartialEq)]
pub enum PolicySource {
    Base,
    /// The change's own, which a person must allow.
    Head,
}

impl PolicySource {
    pub fn head_if(is_allowed: bool) -> PolicySource {
        if is_allowed { PolicySource::Head } else { PolicySource::Base }
    }
}

/// A base and a head, with the pins that differ between them.
pub struct Change<'a> {
    pub cache: &'a Cache,
    /// The merge base, so that a branch is not blamed for being behind.
    pub base_commit: Id,
    pub head_commit: Option<Id>,
    /// `head_commit`, or the parents that the index would be committed with.
    pub heads: Vec<Id>,
    pub base: Snapshot,
    pub head: Snapshot,
    /// `head`, with the other pins where the base has put them since.
    pub landed: Snapshot,
    /// The base's tip, if it has moved since the merge base.
    pub overtaken_by: Option<Id>,
    pub base_pins: Pins,
    pub head_pins: Result<Pins>,
    /// The base's policy unless a change to it is allowed, plus the submodules that are new.
    pub policy: Pins,
    /// Whether a change to the policy is allowed.
    pub is_policy_allowed: bool,
    /// Whether that policy is newer than the merge base's.
    pub has_newer_policy: bool,
    /// Why the base's own files were set aside, as --allow-policy-change permits.
    pub unreadable_base: Option<Error>,
    pub moved: Vec<Moved>,
    /// Why it can't be said whether some pin moved.
    pub unreadable: Vec<Unreadable>,
}

/// Why it can't be said whether, or where to, a pin moved.
pub enum Unreadable {
    Failed(Error),
    /// A pin with `access_optional` is written as a tag, and this run has no access.
    Excused {
        pin: String,
        error: Error,
    },
}

impl Unreadable {
    pub fn error(&self) -> &Error {
        match self {
            Unreadable::Failed(error) | Unreadable::Excused { error, .. } => error,
        }
    }
}

/// The base as it is now, when it has moved on since the change branched off.
struct BaseTip {
    commit: Id,
    snapshot: Snapshot,
    pins: Pins,
}

impl<'a> Change<'a> {
    pub fn read(
        project: &'a Project,
        range: &Range,
        policy_source: PolicySource,
    ) -> Result<Change<'a>> {
        let allow_policy_change = policy_source == PolicySource::Head;
        let repo = &project.repo;
        let head_commit = range.head.as_deref().map(|rev| repo.resolve(rev)).transpose()?;
        let heads = head_commit.map_or_else(|| repo.next_parents(), |id| Ok(vec![id]))?;
        let base_commits = repo.tip_and_merge_base(range.base.as_deref(), &heads)?;
        let tip_commit = base_commits.tip;
        let base_commit = base_commits.merge_base;
        let branch = match (&range.branch, &range.base) {
            (None, Some(rev)) => repo.branch_named_by(rev)?,
            (branch, _) => branch.clone(),
        };
        let base = repo.at(base_commit)?;
        let head = head_commit.map_or_else(|| repo.index(), |id| repo.at(id))?;

        let tip = (tip_commit != base_commit).then(|| repo.at(tip_commit)).transpose()?;

        // A policy file that git has on no side is the user's own, as with --config.
        let has_policy = |side: &Snapshot| !matches!(side.entry(FILE_NAME), Ok(None));
        let is_tracked = [&base, &head].into_iter().chain(&tip).any(has_policy);
        let outside = (project.options.config.is_some() || !is_tracked)
            .then(|| project.config())
            .transpose()?;
        let config_of = |side: &Snapshot, name: &str| match &outside {
            Some(config) => Ok(Arc::clone(config)),
            None => Config::parse(name, &side.read(FILE_NAME)?.unwrap_or_default()).map(Arc::new),
        };
        let mut head_pins = config_of(&head, FILE_NAME)
            .and_then(|config| Pins::load(config, &head)?.landing_on(branch.as_ref(), repo));
        let mut unreadable_base = None;
        let mut load_base = |side: &Snapshot, commit: Id| {
            let config = config_of(side, &format!("{}:{FILE_NAME}", commit.short()));
            let sections = side.sections();
            if let Some(error) = config.as_ref().err().or(sections.as_ref().err()) {
                if !allow_policy_change {
                    let hint = "fix it in this change, and judge that with --allow-policy-change";
                    return Err(error.clone().hint(hint));
                }
                unreadable_base = Some(error.clone());
            }
            let sections = sections.or_else(|_| head.sections())?;
            let pins = Pins::declared_by(&sections, config.unwrap_or_default(), side);
            let without_policy = |error| match allow_policy_change {
                true => Pins::declared_by(&sections, Arc::default(), side),
                false => Err(error),
            };
            pins.or_else(without_policy)?.landing_on(branch.as_ref(), repo)
        };
        let mut base_pins = load_base(&base, base_commit)?;
        let mut tip = tip
            .map(|snapshot| {
                load_base(&snapshot, tip_commit).map(|pins| BaseTip {
                    commit: tip_commit,
                    snapshot,
                    pins,
                })
            })
            .transpose()?;
        let others = head_pins.iter_mut().chain(tip.iter_mut().map(|tip| &mut tip.pins));
        share_privacy(others.chain([&mut base_pins]).flat_map(|it| &mut it.pins).collect());
        let policy = match &head_pins {
            Ok(head_pins) if allow_policy_change => head_pins.clone(),
            Ok(head_pins) => with_new_submodules(&base_pins, head_pins),
            Err(_) => base_pins.clone(),
        };
        let mut change = Change {
            cache: project.cache()?,
            base_commit,
            head_commit,
            heads,
            base,
            landed: head.clone(),
            overtaken_by: None,
            head,
            base_pins,
            head_pins,
            policy,
            is_policy_allowed: allow_policy_change,
            has_newer_policy: false,
            unreadable_base,
            moved: Vec::new(),
            unreadable: Vec::new(),
        };
        change.find_moves(tip.as_ref().map(|tip| &tip.pins));
        change.join_renames(allow_policy_change);
        let is_judged_by = |tip: &BaseTip| {
            let gated =
                Vec::from_iter(tip.pins.config.gate.as_ref().map(|gate| gate.paths.clone()));
            !change.moved.is_empty() || change.adds_hold() || !change.touched(&gated).is_empty()
        };
        if let Some(tip) = tip.filter(is_judged_by) {
            change.judge_against(&tip, allow_policy_change)?;
        }
        Ok(change)
    }

    /// For the rules about files, between two contents that have the same pins and are no commits.
    pub(super) fn of_contents(
        cache: &'a Cache,
        policy: Pins,
        base: &Snapshot,
        head: &Snapshot,
    ) -> Change<'a> {
        Change {
            cache,
            base_commit: Id::ZERO,
            head_commit: None,
            heads: Vec::new(),
            base: base.clone(),
            head: head.clone(),
            landed: head.clone(),
            overtaken_by: None,
            base_pins: policy.clone(),
            head_pins: Ok(policy.clone()),
            policy,
            is_policy_allowed: false,
            has_newer_policy: false,
            unreadable_base: None,
            moved: Vec::new(),
            unreadable: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.base.entries().eq(self.head.entries())
    }

    /// The pins that end up at a new commit, each with that commit.
    pub fn arrivals(&self) -> impl Iterator<Item = (&Moved, Id)> {
        self.moved.iter().filter_map(|moved| Some((moved, moved.to?)))
    }

    pub fn landing(&self) -> Landing<'_> {
        Landing {
            cache: self.cache,
            policy: &self.policy,
            head_pins: self.head_pins.as_ref().ok(),
            base: &self.base,
            landed: &self.landed,
            moved: &self.moved,
            unpushed: &[],
            bumping: None,
        }
    }

    pub fn moves(&self, pin: &str) -> bool {
        self.moved.iter().any(|moved| moved.pin.name == pin)
    }

    pub fn touches(&self, path: &str) -> bool {
        self.base.entry(path).ok() != self.head.entry(path).ok()
    }

    /// Whether it adds, edits or removes a file that may say what a build fetches.
    pub fn edits_build_files(&self) -> bool {
        let mut entries = self.base.entries().chain(self.head.entries());
        entries.any(|(path, entry)| {
            entry.mode.is_file() && self.touches(path) && Format::of(path).is_some()
        })
    }

    /// The paths that it adds, edits or removes, of those that any of `globs` matches.
    pub fn touched(&self, globs: &[Globs]) -> BTreeSet<String> {
        if globs.iter().all(Globs::is_empty) {
            return BTreeSet::new();
        }
        let paths = self.base.entries().chain(self.head.entries()).map(|(path, _)| path);
        let is_one = |path: &&str| globs.iter().any(|it| it.matches(path)) && self.touches(path);
        paths.filter(is_one).map(str::to_owned).collect()
    }

    fn adds_hold(&self) -> bool {
        let at_base = Locations::of(&self.base_pins);
        let mut held =
            self.head_pins.iter().flat_map(|it| &it.pins).filter(|pin| pin.hold.is_some());
        held.any(|pin| at_base.get(&pin.location).is_none_or(|before| before.hold != pin.hold))
    }

    /// A change's author picks its merge base, and an old one has fewer rules and older pins. So a
    /// change that moves or holds a pin is judged against the base's tip.
    fn judge_against(&mut self, tip: &BaseTip, keeps_own_policy: bool) -> Result<()> {
        if !keeps_own_policy {
            self.policy = with_new_submodules(&tip.pins, &self.policy);
            self.has_newer_policy = tip.snapshot.entry(FILE_NAME)? != self.base.entry(FILE_NAME)?;
        }
        self.overtaken_by = Some(tip.commit);
        let at_tip = Locations::of(&tip.pins);
        for pin in &self.policy.pins {
            let ours = pin.location.revision_in(&self.head).ok();
            let theirs = pin.location.revision_in(&tip.snapshot).ok();
            let (Some(there), Some(Some(revision))) = (at_tip.get(&pin.location), &theirs) else {
                continue;
            };
            match self.moved.iter_mut().find(|moved| moved.pin.location == pin.location) {
                Some(moved) => {
                    if let Some(from) = earlier_commit(self.cache, there, &tip.snapshot)? {
                        (moved.pin, moved.from) = (pin.clone(), Some((there.source.clone(), from)));
                    }
                }
                None if theirs != ours => {
                    // The change needn't agree with a file that the base has added since.
                    for edit in pin.location.edits_to(&self.landed, revision).unwrap_or_default() {
                        self.landed.apply(&edit)?;
                    }
                }
                None => {}
            }
        }
        Ok(())
    }

    fn find_moves(&mut self, newer: Option<&Pins>) {
        let mut known = with_new_submodules(&self.policy, &self.base_pins);
        if let Some(newer) = newer {
            known = with_new_submodules(&known, newer);
        }
        let at_base = Locations::of(&self.base_pins);
        let in_policy = Locations::of(&self.policy);
        for pin in &known.pins {
            let before = at_base.get(&pin.location).unwrap_or(pin);
            let is_ours = in_policy.get(&pin.location).is_some();
            let was = before.location.revision_in(&self.base).ok().flatten();
            let is_about_it = pin.location.ensure_is_about(&pin.source.url, &self.head);
            let now = match is_about_it.and_then(|()| pin.location.revision_in(&self.head)) {
                // What has its name in another file is that file's pin.
                Ok(_) if !is_ours && self.has_left_its_file(pin) => Ok(None),
                Err(_) if !is_ours && !self.touches(pin.location.path()) => continue,
                // The pin was removed from both the policy and its file.
                Err(error) if !is_ours && error.kind == Kind::Refused => Ok(None),
                now => now,
            };
            let is_same_source = was.is_none() || before.source.url == pin.source.url;
            let moved = now.and_then(|now| {
                let find = || {
                    let from = earlier_commit(self.cache, before, &self.base)?;
                    let to = now
                        .as_ref()
                        .map(|_| pin.require_pinned(self.cache, &self.head))
                        .transpose()?;
                    Ok(Moved {
                        pin: pin.clone(),
                        from: from.map(|id| (before.source.clone(), id)),
                        to,
                    })
                };
                (now != was || !is_same_source).then(find).transpose()
            });
            match moved {
                Ok(moved) => self.moved.extend(moved),
                Err(error) if pin.excuses(&error) => {
                    self.unreadable.push(Unreadable::Excused { pin: pin.name.clone(), error });
                }
                Err(error) => self.unreadable.push(Unreadable::Failed(error.about(&pin.name))),
            }
        }
        let moved: HashSet<&str> = self.moved.iter().map(|it| &**it.pin.location.path()).collect();
        for path in self.head.gitlink_paths() {
            let is_moved = self.touches(path) && self.head.entry(path).is_ok();
            if is_moved && !moved.contains(path) {
                let error =
                    Error::invalid(format!("{path} moved, and no usable URL is declared for it"));
                self.unreadable
                    .push(Unreadable::Failed(error.hint("fix its section in .gitmodules")));
            }
        }
        let is_pin =
            |path: &&str| self.policy.pins.iter().any(|pin| &**pin.location.path() == *path);
        let conflicts = self.head.conflicts().filter(|path| !is_pin(path));
        let errors = conflicts.filter_map(|path| self.head.entry(path).err());
        self.unreadable.extend(errors.map(Unreadable::Failed));
    }

    fn has_left_its_file(&self, pin: &Pin) -> bool {
        let is_there = |side: &Snapshot| {
            let written = pin.location.written_in(side).ok().flatten();
            let mut fetches = written.iter().flat_map(|it| &it.fetches);
            fetches.any(|it| it.statement.path() == &**pin.location.path())
        };
        is_there(&self.base) && !is_there(&self.head)
    }

    /// A submodule that changes its path is still judged by where it was, and by what it followed.
    fn join_renames(&mut self, keeps_own_policy: bool) {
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
            if let Some((source, _)) = added.from.as_ref().filter(|_| !keeps_own_policy) {
                added.pin.source = source.clone();
            }
        }
        // A pin that has only changed its place in the files isn't removed.
        let stays =
            |it: &&Moved| it.from.is_some() && it.to.is_some() && !it.pin.location.is_gitlink();
        let staying: HashSet<String> =
            self.moved.iter().filter(stays).map(|it| it.pin.name.clone()).collect();
        self.moved.retain(|it| it.to.is_some() || !staying.contains(&it.pin.name));
    }
}

/// A malformed value at the base, or a tag that is gone, must not stand in the way of fixing it.
fn earlier_commit(cache: &Cache, pin: &Pin, base: &Snapshot) -> Result<Option<Id>> {
    match pin.fetch_pinned(cache, base) {
        Err(error) if matches!(error.kind, Kind::Refused | Kind::Invalid | Kind::Gone) => Ok(None),
        found => found,
    }
}

/// What any side calls private is private, whichever side's policy judges.
pub(super) fn share_privacy(pins: Vec<&mut Pin>) {
    let private: Vec<Pin> =
        pins.iter().filter(|pin| pin.is_private()).map(|pin| Pin::clone(pin)).collect();
    for pin in pins {
        let is_same_pin = |it: &Pin| {
            it.location == pin.location || it.source.url.is_same_repository(&pin.source.url)
        };
        if private.iter().any(is_same_pin) {
            pin.source.visibility = Visibility::Private;
        }
    }
}
