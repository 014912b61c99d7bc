//! Finds the upstream commit that made the gate fail.
//!
//! Each trial is planned as a bump is: pins, companions and registry together.

mod belief;
mod bounds;
mod contents;
mod ends;
mod evidence;
mod findings;
mod fixed;
mod groups;
mod history;
mod likeliest;
mod line;
mod logs;
mod merges;
mod narrow;
mod pairs;
mod rollback;
mod runner;
mod search;
#[cfg(test)]
mod simulation;
mod stages;
mod symptom;
#[cfg(test)]
mod tests;
mod trial;
mod undecided;
mod weights;

use std::path::PathBuf;
use std::time::Duration;

use self::bounds::Bounds;
pub use self::bounds::{PinCommits, describe};
pub use self::evidence::Speeds;
pub use self::findings::{Bisection, Regression};
pub use self::line::percent;
use self::narrow::Searcher;
pub use self::stages::Doubt;
use self::trial::Tester;
use crate::base::disk::Lock;
use crate::base::{Error, Result};
use crate::bump::{Bump, Planner};
use crate::check::{Change, PolicySource, Range};
use crate::config::Globs;
use crate::gate::{self, Coverage, Scope, Verdict, Workspace};
use crate::pins::{Pin, Pins, Project};

/// What to search, and how.
pub struct SearchOptions {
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

pub fn run(
    project: &Project,
    workspace: &Workspace,
    options: &SearchOptions,
) -> Result<(Bisection, Option<Bump>)> {
    if options.then_bump {
        rollback::ensure_possible(project)?;
    }
    let found = project.cache()?.retry_if_damaged(|| bisect(project, workspace, options))?;
    let bump = if options.then_bump { rollback::commit(project, &found) } else { None };
    Ok((found, bump))
}

fn bisect(project: &Project, workspace: &Workspace, options: &SearchOptions) -> Result<Bisection> {
    let snapshot = project.repo.index()?;
    let pins = project.pins(&snapshot)?;
    gate::configured(&pins.config)?;
    let ends = ends(project, options.base.clone())?;
    let only =
        if options.only.is_empty() { failing_cells(project, &pins)? } else { options.only.clone() };
    let _lock = Lock::wait(&workspace.work.join("bisect.lock"), "the bisection's work tree")?;
    let planner = Planner::new(project.cache()?, &pins, snapshot);

    let mut for_trials = workspace.clone();
    // The user's private checkout stays at one commit, so a pin that moves needs one of ours.
    let moves = |pin: &Pin| ends.good.contains_key(&pin.name);
    if pins.pins.iter().any(|pin| pin.is_private_file_pin() && moves(pin)) {
        for_trials.private = None;
    }
    let mut tester = Tester::new(project, &planner, for_trials, options, only, ends)?;
    tester.confirm_ends()?;
    let conclusion = Searcher { planner: &planner, tester: &mut tester }.conclude()?;
    let found = Bisection::of(conclusion, &tester, local_folders(project, workspace)?)?;
    tester.runner.logs.keep_only(&found.failures)?;
    Ok(found)
}

fn local_folders(project: &Project, workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let mut folders = Vec::from_iter(workspace.folders());
    folders.push(project.repo.root().to_owned());
    folders.push(project.cache()?.root().to_owned());
    folders.extend(dirs::home_dir());
    Ok(folders)
}

/// The base's pins and the index's. All else is the index's at both ends, so only pins differ.
fn ends(project: &Project, base: Option<String>) -> Result<Bounds> {
    let change = Change::read(project, &Range { base, ..Range::default() }, PolicySource::Head)?;
    if let Some(unreadable) = change.unreadable.first() {
        return Err(unreadable.error().clone());
    }
    let mut ends = Bounds { good: PinCommits::new(), bad: PinCommits::new() };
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
    if ends.good.is_empty() {
        return Err(Error::invalid("no pin has moved since the base")
            .hint("name a commit whose pins pass, as in --base HEAD~1"));
    }
    Ok(ends)
}

/// The cells that fail in this content's receipt. With no receipt there are none, which selects all.
fn failing_cells(project: &Project, pins: &Pins) -> Result<Vec<String>> {
    let found = Coverage::advice(project, pins, &project.repo.working()?, &Scope::Everything);
    let cells = found.into_iter().flat_map(|coverage| coverage.receipt.cells);
    Ok(cells.filter(|cell| cell.verdict() == Verdict::Fail).map(|cell| cell.name).collect())
}
