//! Finds the upstream commit that made the gate fail.
//!
//! Each trial is planned as a bump is: pins, companions and registry together.

mod belief;
mod ends;
mod evidence;
mod likeliest;
mod line;
mod narrow;
mod pairs;
mod rollback;
mod search;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;
mod trial;
mod undecided;
mod weights;

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Serialize;

pub use self::evidence::State;
use self::likeliest::Likeliest;
pub use self::line::percent;
use self::narrow::{Blame, Bounds, Searcher};
use self::pairs::ForkCommits;
use self::search::{Mark, Undecided};
pub use self::trial::describe;
use self::trial::{Tester, Trial};
use crate::base::disk::Lock;
use crate::base::{Error, Result, Visibility};
use crate::bump::{Bump, Planner};
use crate::check::{Change, PolicySource, Range};
use crate::config::Globs;
use crate::gate::{self, CellResult, Coverage, Outcome, Scope, Workspace};
use crate::git::{Commit, History, Id};
use crate::pins::{Pair, Pin, Pins, Project};

/// What to search, and how.
pub struct Request {
    pub base: Option<String>,
    pub only: Vec<String>,
    /// Commits that change these files of a pin are tried first.
    pub paths: Globs,
    pub repeats: usize,
    /// The probability at which a commit is named.
    pub confidence: f64,
    pub budget: Option<Duration>,
    /// Whether the trials of earlier searches are forgotten.
    pub is_fresh: bool,
    /// Whether a move to the newest good pins is committed at the end.
    pub then_bump: bool,
}

/// What a search found.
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
    /// By failing cell of a public build, the commands that show the fault.
    pub commands: IndexMap<String, Vec<String>>,
    pub runs: usize,
    pub builds: usize,
    /// That one of `suspects` is to blame.
    pub confidence: f64,
    /// Why the search stopped short of the wanted confidence.
    pub undecided: Option<Undecided>,
    #[serde(flatten)]
    pub likeliest: Likeliest,
    pub trials: Vec<Trial>,
    /// What each failure's `log` is relative to.
    pub folder: PathBuf,
    /// Whether what was sought is a build that fails.
    #[serde(skip)]
    pub is_build_failure: bool,
    /// The home page of the pin's repository, unless it is private.
    #[serde(skip)]
    pub page: Option<String>,
    #[serde(skip)]
    pub private_pins: Vec<String>,
    /// This machine's own folders, which a report leaves out.
    #[serde(skip)]
    pub local_folders: Vec<PathBuf>,
}

impl Bisection {
    /// Those of `cells` that fail at `bad`. The others may fail only from a later commit on.
    pub fn failing_cells(&self) -> Vec<String> {
        self.failures.iter().map(|cell| cell.name.clone()).collect()
    }
}

/// What upstream may be told of a [`Bisection`].
pub struct Regression {
    pub pin: String,
    pub page: Option<String>,
    pub first_bad: Option<Id>,
    pub suspects: Vec<Commit>,
    pub moved_with: Vec<String>,
    pub good: State,
    pub bad: State,
    pub is_build_failure: bool,
    /// `None` stands for a cell of a private build.
    pub failures: Vec<Option<CellResult>>,
    pub commands: IndexMap<String, Vec<String>>,
}

pub fn run(
    project: &Project,
    workspace: &Workspace,
    request: &Request,
) -> Result<(Bisection, Option<Bump>)> {
    if request.then_bump {
        rollback::ensure_possible(project)?;
    }
    let found = project.cache()?.retry_if_damaged(|| bisect(project, workspace, request))?;
    let bump = request.then_bump.then(|| rollback::commit(project, &found)).flatten();
    Ok((found, bump))
}

fn bisect(project: &Project, workspace: &Workspace, request: &Request) -> Result<Bisection> {
    let (cache, snapshot) = (project.cache()?, project.repo.index()?);
    let pins = project.pins(&snapshot)?;
    let rules = gate::configured(&pins.config)?;
    let ends = ends(project, request.base.clone())?;
    let only = match request.only.is_empty() {
        true => failing_cells(project, &pins)?,
        false => request.only.clone(),
    };
    let _lock = Lock::wait(&workspace.work.join("bisect.lock"), "the bisection's work tree")?;
    let planner = Planner::new(cache, &pins, snapshot);
    let mut workspace = workspace.clone();
    let local_folders = workspace
        .folders()
        .into_iter()
        .chain([project.repo.root().to_owned(), cache.root().to_owned()])
        .chain(dirs::home_dir())
        .collect();
    // The user's private checkout stays at one commit, so a pin that moves needs one of ours.
    if pins.pins.iter().any(|pin| pin.is_private_file_pin() && ends.good.contains_key(&pin.name)) {
        workspace.private = None;
    }
    let both = [ends.good.clone(), ends.bad.clone()];
    let mut tester = Tester::new(project, &planner, &workspace, request, only, both)?;
    tester.confirm_ends()?;
    let (Blame { pin, suspects, bounds, confidence, likeliest }, newest_good) =
        narrow(&mut Searcher { planner: &planner, tester: &mut tester }, &ends)?;
    let undecided = tester.undecided;

    let moved_with: Vec<String> =
        bounds.differing().into_iter().filter(|name| *name != pin.name).collect();
    // After a rewrite, the commit before the suspect may never have been tested.
    let objects = pin.remote(cache).objects()?;
    let is_new =
        !History::fetching(&objects).contains(bounds.good[&pin.name], bounds.bad[&pin.name])?;
    let follows_good = |commit: &&Commit| commit.parents.contains(&bounds.good[&pin.name]);
    let failures = tester.evidence.failed_cells(&bounds.bad).to_vec();
    let mut commands = IndexMap::new();
    for name in failures.iter().filter(|cell| !cell.private).map(|cell| &cell.name) {
        let lines = gate::commands_to_reproduce(rules, &workspace, name, &tester.request.focus)?;
        commands.insert(name.clone(), lines);
    }
    let is_private = |pin: &Pin| pin.visibility(cache) == Visibility::Private;
    Ok(Bisection {
        pin: pin.name.clone(),
        first_bad: suspects
            .first()
            .filter(|_| suspects.len() == 1 && moved_with.is_empty() && is_new)
            .filter(|_| undecided.is_none())
            .filter(follows_good)
            .cloned(),
        suspects,
        moved_with,
        failures,
        commands,
        good: bounds.good,
        bad: bounds.bad,
        newest_good,
        cells: tester.cells().to_vec(),
        is_build_failure: tester.seeks_build_failure,
        runs: tester.runs,
        builds: tester.builds,
        confidence,
        undecided,
        likeliest,
        folder: tester.workspace.work.clone(),
        trials: tester.trials,
        local_folders,
        page: pin.source.url.web_page().filter(|_| !is_private(pin)),
        private_pins: pins
            .pins
            .iter()
            .filter(|pin| is_private(pin))
            .map(|pin| pin.name.clone())
            .collect(),
    })
}

/// The base's pins and the index's. All else is the index's at both ends, so only pins differ.
fn ends(project: &Project, base: Option<String>) -> Result<Bounds> {
    let change = Change::read(project, &Range { base, ..Range::default() }, PolicySource::Head)?;
    change.unreadable.first().map_or(Ok(()), |it| Err(it.error().clone()))?;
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
fn failing_cells(project: &Project, pins: &Pins) -> Result<Vec<String>> {
    let found = Coverage::advice(project, pins, &project.repo.working()?, &Scope::Everything);
    let cells = found.into_iter().flat_map(|coverage| coverage.receipt.cells);
    Ok(cells.filter(|cell| cell.outcome == Outcome::Fail).map(|cell| cell.name).collect())
}

/// Narrows `ends` to one pin's commits, and says what the newest good pins are.
fn narrow<'a>(searcher: &mut Searcher<'a, '_>, ends: &Bounds) -> Result<(Blame<'a>, State)> {
    let moves = |pair: &&Pair| pair.paths.keys().any(|name| ends.good.contains_key(name));
    let pairs: Vec<&Pair> = searcher.planner.pins.pairs.iter().filter(moves).collect();
    let (mut bounds, mut good_pins) = (ends.clone(), Vec::new());
    for &pair in &pairs {
        bounds = searcher.among_pairs(pair, bounds, ForkCommits::Patched)?;
        good_pins.push(bounds.good.clone());
    }
    let mut has_patches = true;
    for &pair in &pairs {
        if let Some(unpatched) = searcher.unpatched(pair, &bounds)? {
            bounds = searcher.among_pairs(pair, unpatched, ForkCommits::Unpatched)?;
            has_patches = false;
        }
    }
    let blame = searcher.down_to_commits(bounds)?;
    if searcher.tester.undecided.is_some() {
        return Ok((blame, ends.good.clone()));
    }
    good_pins.extend(has_patches.then(|| blame.bounds.good.clone()));
    good_pins.retain(|pins| !searcher.tester.evidence.only_builds(pins));

    // Pins between two tested pairs may be good, but `check` would refuse them.
    for pair in pairs {
        if searcher.pair_under(pair, &ends.bad)?.is_some() {
            while let Some(newest) = good_pins.last()
                && searcher.pair_under(pair, newest)?.is_none()
            {
                good_pins.pop();
            }
        }
    }
    let newest_good = good_pins.pop().unwrap_or_else(|| ends.good.clone());
    let newest_good = with_innocent_pins(searcher, blame.pin, newest_good, &ends.bad)?;
    Ok((searcher.within_merges(blame)?, newest_good))
}

/// Pins that have nothing to do with the culprit keep their move, if that passes.
fn with_innocent_pins(
    searcher: &mut Searcher<'_, '_>,
    culprit: &Pin,
    good: State,
    failing: &State,
) -> Result<State> {
    let pair = searcher.planner.pins.pair_of(culprit);
    let mut newer = failing.clone();
    for (name, commit) in &mut newer {
        if *name == culprit.name || pair.is_some_and(|pair| pair.paths.contains_key(name)) {
            *commit = good[name];
        }
    }
    let passes = newer != good
        && searcher.tester.test(&newer)? == Mark::Good
        && !searcher.tester.evidence.only_builds(&newer);
    Ok(if passes { newer } else { good })
}
