//! Where each pin stands against its target.

use std::collections::HashSet;

use serde::Serialize;

use super::checkout::{NestedCheckout, nested_checkouts};
use super::floating::{self, Float, Floating};
use super::moved_tags::MovedTag;
use super::private_tree::{PrivateRow, PrivateTree};
use super::undeclared::{self, Undeclared};
use super::{Direction, Move, Pin, Pins, Problem, Project, Skipped, Unit, ValueKind};
use crate::base::text::{clip, count};
use crate::base::{Error, Exit, Kind, Result, Text, Visibility, clock, parallel};
use crate::config::{CommitNote, Follow, Tags};
use crate::git::{Cache, CheckoutState, History, Id, Snapshot, Url, is_on_hugging_face};

const NO_ACCESS: &str = "not checked here: no access";

/// The result of `status`.
#[derive(Serialize)]
pub struct Status {
    pub pins: Vec<Row>,
    pub problems: Vec<Problem>,
    /// With `--private`.
    pub private: Vec<PrivateRow>,
    /// The pins in files that pins.toml doesn't list.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undeclared: Vec<Undeclared>,
    /// The inputs that nothing pins.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub floating: Vec<Floating>,
}

/// Where one pin stands.
#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub path: String,
    pub url: Url,
    pub private: bool,
    pub follows: String,
    pub commit: Option<Id>,
    /// The tag or the branch that its file has in place of a commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// Whether that is a branch, which pins nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_branch: bool,
    pub age_seconds: Option<i64>,
    pub target: Option<Id>,
    pub tag: Option<Text>,
    /// The tag on `commit`, for a pin that follows tags.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pinned_tag: Option<String>,
    /// A later release than all the followed tags, under another prefix or flavour.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfollowed_tag: Option<Text>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moved_tags: Vec<MovedTag>,
    /// Of a move from the pin to its target.
    pub direction: Option<Direction>,
    /// How many commits the target has that the pin lacks.
    pub behind: Option<usize>,
    /// How many commits the pin has that the target lacks.
    pub ahead: Option<usize>,
    /// How many commits of its own a fork carries.
    pub patches: Option<usize>,
    /// How many commits of its own branch a fork or a member of a pair lacks.
    pub behind_branch: Option<usize>,
    pub skipped: Vec<Skipped>,
    pub hold: Option<CommitNote>,
    pub checkout: Option<CheckoutState>,
    /// The submodules inside the checkout.
    pub nested: Vec<NestedCheckout>,
    pub notes: Vec<String>,
    pub error: Option<Error>,
}

/// What `status` is asked about, in the order of the policy.
struct Chosen<'a> {
    pins: Vec<&'a Pin>,
    problems: Vec<Problem>,
}

impl<'a> Chosen<'a> {
    fn among(all: &'a Pins, names: &[String]) -> Result<Chosen<'a>> {
        let mut wanted = HashSet::new();
        for name in names {
            let path = name.trim_end_matches('/');
            match all.unit(name) {
                _ if all.is_table(name) => wanted.extend([name]),
                Ok(Unit::Pin(pin)) => wanted.extend([&pin.name]),
                Ok(Unit::Pair(pair)) => wanted.extend(pair.paths.keys()),
                Ok(Unit::Group(_, group)) => wanted.extend(&group.pins),
                Err(error) => {
                    let broken = all.problems.iter().find(|it| it.name == *name || it.path == path);
                    wanted.insert(&broken.ok_or(error)?.name);
                }
            }
        }
        let is_wanted = |name: &String, table: &Option<String>| {
            names.is_empty() || table.iter().chain([name]).any(|it| wanted.contains(it))
        };
        Ok(Chosen {
            pins: all.pins.iter().filter(|pin| is_wanted(&pin.name, &pin.table)).collect(),
            problems: all
                .problems
                .iter()
                .filter(|it| is_wanted(&it.name, &it.table))
                .cloned()
                .collect(),
        })
    }
}

impl Status {
    /// `names` are pins, pairs and groups. None stands for everything.
    pub fn read(
        project: &Project,
        names: &[String],
        private: Option<&PrivateTree>,
    ) -> Result<Status> {
        let snapshot = project.repo.index()?;
        let cache = project.cache()?;
        let pins = project.pins(&snapshot)?;
        let chosen = Chosen::among(&pins, names)?;
        let rows = cache.retry_if_damaged(|| {
            Ok(parallel::map(&chosen.pins, |pin| {
                let row = Row::read(pin, &pins, &snapshot, cache);
                let visibility = pin.visibility(cache);
                visibility.view(Row { private: visibility == Visibility::Private, ..row })
            }))
        })?;
        let mut private =
            private.map(|tree| tree.beside(&pins, &snapshot)).transpose()?.unwrap_or_default();
        if !names.is_empty() {
            private.retain(|row| chosen.pins.iter().any(|pin| pin.name == row.name.reveal()));
        }
        let mut undeclared = Vec::new();
        let mut floating = Vec::new();
        if names.is_empty() {
            let checked_out = undeclared::checked_out(&snapshot);
            undeclared = undeclared::find(&pins, &checked_out)?;
            floating = floating::find(&pins, &checked_out)?;
            floating.retain(|input| input.kind != Float::Name);
        }
        Ok(Status { pins: rows, problems: chosen.problems, private, undeclared, floating })
    }

    pub fn exit(&self) -> Exit {
        let errors = self.pins.iter().map(Row::exit);
        let private = self.private.iter().filter_map(|row| row.error.as_ref().map(Error::exit));
        Exit::worst(errors.chain(private).chain(self.problems.iter().map(Problem::exit)))
    }
}

impl Row {
    /// Whether it wasn't looked at, as `access_optional` permits.
    pub fn is_excused(&self) -> bool {
        self.notes.iter().any(|note| note == NO_ACCESS)
    }

    pub fn is_unread_model(&self) -> bool {
        let is_unreachable = self.error.as_ref().is_some_and(|it| it.kind == Kind::Unreachable);
        is_unreachable && is_on_hugging_face(&self.url)
    }

    pub fn exit(&self) -> Exit {
        match &self.error {
            Some(error) => error.exit(),
            None if self.direction.is_none() && !self.is_excused() => Exit::CannotTell,
            None => Exit::Fine,
        }
    }

    fn read(pin: &Pin, pins: &Pins, snapshot: &Snapshot, cache: &Cache) -> Row {
        let mut row = Row {
            name: pin.name.clone(),
            path: pin.location.path().to_string(),
            url: pin.source.url.clone(),
            private: pin.is_private(),
            follows: pins
                .pair_of(pin)
                .map_or(pin.source.followed(), |pair| format!("pair {}", pair.name)),
            commit: None,
            value: None,
            is_branch: false,
            age_seconds: None,
            target: None,
            tag: None,
            pinned_tag: None,
            unfollowed_tag: None,
            moved_tags: Vec::new(),
            direction: None,
            behind: None,
            ahead: None,
            patches: None,
            behind_branch: None,
            skipped: Vec::new(),
            hold: pin.hold.clone(),
            checkout: None,
            nested: Vec::new(),
            notes: Vec::new(),
            error: None,
        };
        match row.fill(pin, pins, snapshot, cache) {
            Ok(()) => {}
            Err(error) if error.kind == Kind::Offline => {
                row.notes.push("not in the cache, and this run is offline".to_owned())
            }
            Err(error) if pin.excuses(&error) => row.notes.push(NO_ACCESS.to_owned()),
            Err(error) => row.error = Some(error),
        }
        row
    }

    fn fill(&mut self, pin: &Pin, pins: &Pins, snapshot: &Snapshot, cache: &Cache) -> Result<()> {
        let found = pin.location.written_in(snapshot)?;
        let name = found.as_ref().filter(|it| it.commit().is_none());
        self.value = name.map(|written| clip(&written.value, 60));
        let commit = *self.commit.insert(pin.require_pinned(cache, snapshot)?);
        if let Some(written) = &found {
            self.is_branch = pin.require_resolved(cache, written)?.kind == ValueKind::Branch;
            // If the remote can't be asked, the search for the target says so.
            let flaws = pin.fetch_flaws_of(cache, written).unwrap_or_default();
            self.notes.extend(flaws.iter().map(Error::with_fix));
        }
        let target = self.find_target(pin, pins, snapshot, cache);
        // After the fetch, which may show that the paths in the checkout are private.
        let shown = pin.with_found_visibility(cache);
        if let Err(error) = self.read_checkout(&shown, snapshot, commit) {
            let cause = shown.source.visibility.text(error.to_string());
            self.notes.push(format!("its checkout can't be read: {cause}"));
        }
        if let Some(url) = &pin.source.local_url {
            self.notes.push(format!("fetched from {url}, as this clone's git settings say"));
        }
        let remote = pin.remote(cache);
        // The age needs no target, so it is shown even when that is unknown.
        let is_there = remote.fetch_commit(commit);
        if let Ok(true) = is_there {
            self.age_seconds =
                Some(clock::now()?.as_second() - remote.objects()?.commit(commit)?.time);
        }
        let target = target?;
        if pins.pair_of(pin).is_none() {
            self.follows = pin.source.followed_at(cache);
        }
        self.read_tags(pin, pins, snapshot, cache, commit)?;
        if !is_there? {
            self.direction = Some(Direction::Gone);
            return remote.require_commit(commit);
        }
        if pin.rules.fork.is_some() || pins.pair_of(pin).is_some() {
            self.fetch_own_branch_distance(pin, cache, commit, target)?;
        }
        if pin.rules.fork.is_some() {
            return self.fill_fork(pin, pins, snapshot, cache, target);
        }
        let step = Move::fetch_classified(&pin.name, (&remote, commit), (&remote, target))?;
        if step.gone.is_some() {
            self.notes.push(format!("the target {} is not at {}", target.short(), pin.source.url));
            return Ok(());
        }
        (self.direction, self.behind, self.ahead) =
            (Some(step.direction), Some(step.gained.len()), Some(step.lost.len()));
        if commit != target && pin.is_unwatched(cache, commit, target)? {
            self.notes.push("the target changes none of the paths in `watch`".to_owned());
        }
        if pin.source.follow.is_none() && pins.pair_of(pin).is_none() {
            self.suggest_tags(pin, pins, cache, commit);
        }
        match pin.fetch_flaws_of_files(cache, snapshot) {
            // Most hashes beside a pin that has no list are of other things.
            Err(error) if error.kind == Kind::Offline && pin.table.is_none() => {}
            flaws => self.notes.extend(flaws?.iter().map(Error::with_fix)),
        }
        Ok(())
    }

    fn read_tags(
        &mut self,
        pin: &Pin,
        pins: &Pins,
        snapshot: &Snapshot,
        cache: &Cache,
        commit: Id,
    ) -> Result<()> {
        self.moved_tags = pin.fetch_moved_tags(cache, pins, snapshot, commit)?;
        self.notes.extend(self.moved_tags.iter().map(MovedTag::describe));
        if pin.source.tags(cache)?.is_some() {
            self.pinned_tag = pin.shown_tag(cache, Some(snapshot), commit);
        }
        // A fork gets its releases from upstream.
        let upstream =
            pin.upstream_source().filter(|it| matches!(it.follow, Some(Follow::Tags(_))));
        if let Some(later) = upstream.as_ref().unwrap_or(&pin.source).fetch_unfollowed(cache)? {
            self.notes.push(later.describe());
            self.unfollowed_tag = Some(later.tag);
        }
        Ok(())
    }

    /// For a pin whose target comes from elsewhere: from a pair, or from a fork's upstream.
    fn fetch_own_branch_distance(
        &mut self,
        pin: &Pin,
        cache: &Cache,
        commit: Id,
        target: Id,
    ) -> Result<()> {
        let Some(tip) = pin.source.fetch_tip(cache)?.map(|tip| tip.commit) else { return Ok(()) };
        let behind = History::fetching(&pin.remote(cache).objects()?)
            .difference(commit, tip)?
            .only_new
            .len();
        self.behind_branch = Some(behind);
        // A member that lags its pair has enough to say already.
        if behind > 0 && (pin.rules.fork.is_some() || commit == target) {
            let branch = pin.source.follow.as_ref().map(|_| pin.source.followed_at(cache));
            let branch = branch.as_deref().unwrap_or("default branch");
            let why =
                if pin.rules.fork.is_some() { "" } else { ", whose tip the pair doesn't name" };
            self.notes.push(format!("{} behind its own {branch}{why}", count(behind, "commit")));
        }
        Ok(())
    }

    fn read_checkout(&mut self, pin: &Pin, snapshot: &Snapshot, commit: Id) -> Result<()> {
        let repo = snapshot.repo();
        self.checkout = pin.checkout(repo)?.map(|checkout| checkout.state(commit)).transpose()?;
        self.nested = nested_checkouts(pin, repo)?;
        Ok(())
    }

    /// For a pin that nobody has written a policy for, and that is probably meant to follow releases.
    fn suggest_tags(&mut self, pin: &Pin, pins: &Pins, cache: &Cache, commit: Id) {
        let has_table = pin.table.is_some() || pins.config.pins.contains_key(&pin.name);
        if has_table || pin.visibility(cache) == Visibility::Private {
            return;
        }
        let listed = pin.remote(cache).tags().unwrap_or_default();
        if let Some((tags, tag)) = Tags::around(&listed, commit) {
            self.notes.push(format!(
                "it is on the tag {}, but follows the default branch; to follow such tags, run \
                 `onebit-pins init`, or put `{}` in its table in pins.toml",
                tag.name,
                tags.to_toml()
            ));
        }
    }

    fn find_target(
        &mut self,
        pin: &Pin,
        pins: &Pins,
        snapshot: &Snapshot,
        cache: &Cache,
    ) -> Result<Id> {
        let commit = pin.require_pinned(cache, snapshot)?;
        let Some(pair) = pins.pair_of(pin) else {
            let target = match pin.rules.fork {
                Some(_) => pin.fetch_upstream_target(cache, snapshot.repo(), commit)?,
                None => pin.fetch_target(cache, commit)?,
            };
            (self.tag, self.skipped) = (target.tag, target.skipped);
            return Ok(*self.target.insert(target.commit));
        };
        let (tested, skipped) =
            pair.fetch_target(cache, &pins.require_commits_of(cache, pair, snapshot)?)?;
        self.skipped = skipped;
        let target = *self.target.insert(tested.map_or(commit, |tested| tested.pins[&pin.name]));
        // Brings most of the history in one request.
        pin.source.fetch_tip(cache)?;
        Ok(target)
    }

    /// A fork is never at its target: it contains it, or lacks some of it.
    fn fill_fork(
        &mut self,
        pin: &Pin,
        pins: &Pins,
        snapshot: &Snapshot,
        cache: &Cache,
        target: Id,
    ) -> Result<()> {
        let commit = pin.require_pinned(cache, snapshot)?;
        let upstream = pin.upstream(snapshot.repo())?.1;
        let mut known = pins.fetch_named_for(cache, pin)?;
        if let Some(mirror) = pin.rules.fork.as_ref().and_then(|fork| fork.mirror.as_ref()) {
            known.extend(pin.remote(cache).fetch_branch(Some(mirror))?);
        }
        match pin.fetch_distance(cache, commit, &upstream, target, &known)? {
            None => {
                self.notes.push(format!("the target {} is not at {}", target.short(), upstream.url))
            }
            Some(distance) => {
                self.direction =
                    Some(if distance.behind == 0 { Direction::Same } else { Direction::Ahead });
                (self.behind, self.patches) = (Some(distance.behind), Some(distance.patches));
            }
        }
        Ok(())
    }
}
