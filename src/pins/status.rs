//! Where each pin stands against its target.

use serde::Serialize;

use super::{Direction, Move, Pin, Pins, Problem, Project, Skipped};
use crate::base::text::count;
use crate::base::{Error, Exit, Kind, Result, Text, clock, parallel};
use crate::config::Hold;
use crate::git::{Cache, CheckoutState, Id, Snapshot, Url};

#[derive(Serialize)]
pub struct Status {
    pub pins: Vec<Row>,
    pub problems: Vec<Problem>,
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub path: String,
    pub url: Url,
    pub private: bool,
    pub follows: String,
    pub commit: Option<Id>,
    pub age_seconds: Option<i64>,
    pub target: Option<Id>,
    pub tag: Option<Text>,
    /// Of a move from the pin to its target.
    pub direction: Option<Direction>,
    /// How many commits the target has that the pin lacks.
    pub behind: Option<usize>,
    /// How many commits the pin has that the target lacks.
    pub ahead: Option<usize>,
    pub skipped: Vec<Skipped>,
    pub hold: Option<Hold>,
    pub checkout: Option<CheckoutState>,
    pub notes: Vec<String>,
    pub error: Option<Error>,
}

impl Status {
    pub fn read(project: &Project) -> Result<Status> {
        let (snapshot, cache) = (project.repo.index()?, project.cache()?);
        let pins = project.pins(&snapshot)?;
        let rows = cache.mending(|| {
            Ok(parallel::map(&pins.pins, |pin| Row::read(pin, &pins, &snapshot, cache)))
        })?;
        Ok(Status { pins: rows, problems: pins.problems })
    }

    pub fn exit(&self) -> Exit {
        let errors = self.pins.iter().filter_map(|row| row.error.as_ref().map(Error::exit));
        Exit::worst(errors.chain(self.problems.iter().map(Problem::exit)))
    }
}

impl Row {
    fn read(pin: &Pin, pins: &Pins, snapshot: &Snapshot, cache: &Cache) -> Row {
        let mut row = Row {
            name: pin.name.clone(),
            path: pin.place.path().to_string(),
            url: pin.source.url.clone(),
            private: pin.is_private(),
            follows: pins
                .pair_of(pin)
                .map_or(pin.source.followed(), |pair| format!("pair {}", pair.name)),
            commit: None,
            age_seconds: None,
            target: None,
            tag: None,
            direction: None,
            behind: None,
            ahead: None,
            skipped: Vec::new(),
            hold: pin.hold.clone(),
            checkout: None,
            notes: Vec::new(),
            error: None,
        };
        match row.fill(pin, pins, snapshot, cache) {
            Ok(()) => {}
            Err(error) if error.kind == Kind::Offline => {
                row.notes.push("not in the cache, and this run is offline".to_owned())
            }
            Err(error) if pin.excuses(&error) => {
                row.notes.push("not checked here: no access".to_owned())
            }
            Err(error) => row.error = Some(error),
        }
        row
    }

    fn fill(&mut self, pin: &Pin, pins: &Pins, snapshot: &Snapshot, cache: &Cache) -> Result<()> {
        let commit = *self.commit.insert(pin.commit(snapshot)?);
        self.checkout =
            pin.checkout(snapshot.repo())?.map(|checkout| checkout.state(commit)).transpose()?;
        let target = self.find_target(pin, pins, snapshot, cache);
        let remote = pin.remote(cache);
        // The age needs no target, so it is shown even when that is unknown.
        let is_there = remote.has_commit(commit);
        if let Ok(true) = is_there {
            self.age_seconds =
                Some(clock::now()?.as_second() - remote.objects()?.commit(commit)?.time);
        }
        let target = target?;
        if !is_there? {
            self.direction = Some(Direction::Gone);
            return remote.need_commit(commit);
        }
        let step = Move::classify(&pin.name, (&remote, commit), (&remote, target))?;
        if step.gone.is_some() {
            self.notes.push(format!("the target {} is not at {}", target.short(), pin.source.url));
            return Ok(());
        }
        (self.direction, self.behind, self.ahead) =
            (Some(step.direction), Some(step.gained.len()), Some(step.lost.len()));
        Ok(())
    }

    fn find_target(
        &mut self,
        pin: &Pin,
        pins: &Pins,
        snapshot: &Snapshot,
        cache: &Cache,
    ) -> Result<Id> {
        let commit = pin.commit(snapshot)?;
        let Some(pair) = pins.pair_of(pin) else {
            let target = pin.target(cache, commit)?;
            (self.tag, self.skipped) = (target.tag, target.skipped);
            return Ok(*self.target.insert(target.commit));
        };
        let members = pins.members(super::Unit::Pair(pair))?.into_iter();
        let current: Vec<_> =
            members.map(|pin| Ok((pin, pin.commit(snapshot)?))).collect::<Result<_>>()?;
        let (tested, skipped) = pair.target(cache, &current)?;
        self.skipped = skipped;
        let target = *self.target.insert(tested.map_or(commit, |tested| tested.pins[&pin.name]));
        // Also brings most of the history in one request.
        if let (Some(&(tip, _)), Some(_)) = (pin.source.tips(cache)?.first(), &pin.rules.fork) {
            let remote = pin.remote(cache);
            let behind = Move::classify(&pin.name, (&remote, commit), (&remote, tip))?.gained.len();
            if behind > 0 {
                self.notes.push(format!(
                    "{} behind its own {}",
                    count(behind, "commit"),
                    pin.source.followed()
                ));
            }
        }
        Ok(target)
    }
}
