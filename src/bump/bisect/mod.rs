//! Finds the upstream commit that made the gate fail.
//!
//! It lives beside `bump` because each trial is a bump: pins, companions and registry together.

mod narrow;
mod search;
mod trial;

use std::path::PathBuf;

use serde::Serialize;

use self::narrow::{Blame, Bounds, Narrower};

pub use self::trial::{State, describe};
use self::trial::{Tester, Trial};
use super::{Plan, Planner};
use crate::base::disk::{self, Lock};
use crate::base::{Error, Result};
use crate::check::{Change, Range};
use crate::config::{FILE_NAME, Hold, edit};
use crate::gate::{CellResult, Coverage, Outcome, Site};
use crate::git::{Commit, Content, Edit, Graph, RepoPath};
use crate::pins::{Move, Project};

pub struct Request {
    pub base: Option<String>,
    pub only: Vec<String>,
    pub repeats: usize,
}

#[derive(Serialize)]
pub struct Bisection {
    pub pin: String,
    /// `None` when several commits are left.
    pub first_bad: Option<Commit>,
    /// The commits of `pin` that may be the first bad one, oldest first.
    pub suspects: Vec<Commit>,
    /// Other pins that had to move with it, and so may be to blame instead.
    pub moved_with: Vec<String>,
    pub good: State,
    pub bad: State,
    /// The newest good pins that may be pinned: a tested pair, where the failing pins were one.
    pub newest_good: State,
    pub cells: Vec<String>,
    pub failures: Vec<CellResult>,
    pub runs: usize,
    pub trials: Vec<Trial>,
    /// What each failure's `log` is relative to.
    pub folder: PathBuf,
    /// The home page of the pin's repository, unless it is private.
    #[serde(skip)]
    pub page: Option<String>,
    #[serde(skip)]
    pub private_pins: Vec<String>,
}

pub fn bisect(project: &Project, site: &Site, request: Request) -> Result<Bisection> {
    let (cache, snapshot) = (project.cache()?, project.repo.index()?);
    let pins = project.pins(&snapshot)?;
    crate::gate::configured(&pins.config)?;
    let ends = ends(project, request.base)?;
    let only = match request.only.is_empty() {
        true => failing_cells(project, &pins)?,
        false => request.only,
    };
    let _lock = Lock::wait(&site.work.join("bisect.lock"), "the bisection's work tree")?;
    let planner = Planner { cache, pins: &pins, snapshot };
    let mut tester = Tester::new(project, &planner, site, only, request.repeats)?;
    tester.confirm_ends(&ends.good, &ends.bad)?;

    let mut narrower = Narrower { planner: &planner, tester: &mut tester };
    let mut bounds = ends.clone();
    for pair in
        pins.pairs.iter().filter(|pair| pair.paths.keys().any(|name| ends.good.contains_key(name)))
    {
        bounds = narrower.among_pairs(pair, bounds)?;
    }
    let newest_good_pair = bounds.good.clone();
    bounds = narrower.among_pins(bounds)?;
    let outer = narrower.among_commits(&bounds)?;
    let newest_good = match must_stay_paired(&planner, outer.pin, &ends.bad)? {
        true => newest_good_pair,
        false => outer.bounds.good.clone(),
    };
    let Blame { pin, suspects, bounds } = narrower.within_merges(outer)?;

    let moved_with: Vec<String> =
        bounds.differing().into_iter().filter(|name| *name != pin.name).collect();
    // After a rewrite, the commit before the suspect may never have been tested.
    let objects = pin.remote(cache).objects()?;
    let is_new = !Graph::new(&objects).holds(bounds.good[&pin.name], bounds.bad[&pin.name])?;
    let follows_good = |commit: &&Commit| commit.parents.contains(&bounds.good[&pin.name]);
    Ok(Bisection {
        pin: pin.name.clone(),
        first_bad: suspects
            .first()
            .filter(|_| suspects.len() == 1 && moved_with.is_empty() && is_new)
            .filter(follows_good)
            .cloned(),
        suspects,
        moved_with,
        failures: tester.trial(&bounds.bad).map(|trial| trial.failures.clone()).unwrap_or_default(),
        good: bounds.good,
        bad: bounds.bad,
        newest_good,
        cells: tester.cells().to_vec(),
        runs: tester.runs,
        folder: tester.site.work.clone(),
        trials: tester.trials,
        page: pin.source.url.web_page().filter(|_| !pin.is_private()),
        private_pins: pins
            .pins
            .iter()
            .filter(|pin| pin.is_private())
            .map(|pin| pin.name.clone())
            .collect(),
    })
}

/// The base's pins and the index's. All else is the index's at both ends, so only pins differ.
fn ends(project: &Project, base: Option<String>) -> Result<Bounds> {
    let change = Change::read(project, &Range { base, head: None }, true)?;
    change.unreadable.first().map_or(Ok(()), |error| Err(error.clone()))?;
    let mut ends = Bounds { good: State::new(), bad: State::new() };
    for (moved, to) in change.arrivals() {
        let Some((source, from)) = &moved.from else { continue };
        if source.url != moved.pin.source.url {
            return Err(Error::invalid(format!(
                "{} changes its repository, so it has no one history to search",
                moved.pin.name
            )));
        }
        ends.good.insert(moved.pin.name.clone(), *from);
        ends.bad.insert(moved.pin.name.clone(), to);
    }
    match ends.good.is_empty() {
        true => Err(Error::invalid("no pin has moved since the base")
            .hint("name a commit whose pins pass, as in --base HEAD~1")),
        false => Ok(ends),
    }
}

/// Those of the receipt for this content. With no receipt, none, which stands for all.
fn failing_cells(project: &Project, pins: &crate::pins::Pins) -> Result<Vec<String>> {
    let cells = Coverage::find(project, pins, &project.repo.working()?)
        .map(|it| it.receipt.cells)
        .unwrap_or_default();
    Ok(cells
        .into_iter()
        .filter(|cell| cell.outcome == Outcome::Fail)
        .map(|cell| cell.name)
        .collect())
}

/// A commit between two tested pairs may be good, but `check` would refuse to pin it.
fn must_stay_paired(
    planner: &Planner<'_>,
    pin: &crate::pins::Pin,
    failing: &State,
) -> Result<bool> {
    let Some(pair) = planner.pins.pair_of(pin).filter(|_| pin.rules.fork.is_none()) else {
        return Ok(false);
    };
    Ok(pair
        .history(planner.cache)?
        .iter()
        .any(|tested| tested.pins[&pin.name] == failing[&pin.name]))
}

impl Planner<'_> {
    /// Plans the move to the newest good pins, with the first bad commit recorded in the same commit.
    pub fn plan_retreat(&self, found: &Bisection, culprit: &Commit) -> Result<Plan> {
        let mut plan = Plan::named(&found.pin);
        for (name, &to) in &found.newest_good {
            let pin = self.pins.pin(name)?;
            let (remote, from) = (pin.remote(self.cache), pin.commit(&self.snapshot)?);
            if from != to {
                plan.moves.push(Move::classify(name, (&remote, from), (&remote, to))?);
            }
        }
        let bad = Hold {
            commit: culprit.id,
            why: crate::base::text::clip(&format!("fails {}", found.cells.join(", ")), 200),
        };
        plan.notes.push(format!(
            "{} {} is recorded as known-bad: it {}",
            found.pin,
            bad.commit.short(),
            bad.why
        ));
        let mut after = self.snapshot.clone();
        let text =
            edit::add_known_bad(&after.read(FILE_NAME)?.unwrap_or_default(), &found.pin, &bad)?;
        plan.add_edit(
            &mut after,
            Edit { path: RepoPath::known(FILE_NAME), content: Content::Text(text) },
        )?;
        self.complete(&mut plan, after, true)?;
        Ok(plan)
    }
}

/// Says before an hour of builds that `--bump` would be refused at their end.
pub fn ensure_can_retreat(project: &Project) -> Result<()> {
    let (index, head) = (project.repo.index()?, project.repo.at(project.repo.head()?)?);
    let committed = head.read(FILE_NAME)?.filter(|_| project.options.config.is_none());
    let is_policy_committed = committed
        .zip(disk::read(&project.config_path())?)
        .is_some_and(|(then, now)| then.lines().eq(now.lines()));
    match is_policy_committed
        && index.gitlink_paths().all(|path| index.entry(path).ok() == head.entry(path).ok())
    {
        true => Ok(()),
        false => Err(Error::refused("--bump needs the failing pins and pins.toml to be committed")
            .hint("commit them, or leave out --bump")),
    }
}
