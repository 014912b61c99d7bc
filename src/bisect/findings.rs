//! What a search found, as data for the reports.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Serialize;

use super::bounds::PinCommits;
use super::evidence::Speeds;
use super::likeliest::Likeliest;
use super::search::Undecided;
use super::stages::{Conclusion, Doubt};
use super::trial::{Tester, Trial};
use crate::base::{Result, Visibility};
use crate::gate::{self, CellResult};
use crate::git::{Commit, Id};
use crate::pins::Pin;

/// What a search found.
#[derive(Serialize)]
pub struct Bisection {
    pub pin: String,
    /// `None` when `doubt` or `undecided` says why.
    pub first_bad: Option<Commit>,
    /// The commits of `pin` that may be the first bad one, oldest first.
    pub suspects: Vec<Commit>,
    /// Other pins that had to move with it, and so may be to blame instead.
    pub moved_with: Vec<String>,
    pub good: PinCommits,
    pub bad: PinCommits,
    /// The newest good pins that may be pinned: a tested pair, where the failing pins were one.
    pub newest_good: PinCommits,
    pub cells: Vec<String>,
    pub failures: Vec<CellResult>,
    /// What the speeds that fail at `bad` are at `good`. One commit may lose only the last bit.
    pub good_speeds: Speeds,
    /// By failing cell of a public build, the commands that show the fault.
    pub commands: IndexMap<String, Vec<String>>,
    pub runs: usize,
    pub builds: usize,
    /// The probability that one of `suspects` is to blame.
    pub confidence: f64,
    /// Why the search stopped short of the wanted confidence.
    pub undecided: Option<Undecided>,
    pub doubt: Option<Doubt>,
    /// Why commits between `good` and `bad` count as neither. Each completes "a commit that".
    pub obstacles: Vec<&'static str>,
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

/// What upstream may be told of a [`Bisection`].
pub struct Regression {
    pub pin: String,
    pub page: Option<String>,
    pub first_bad: Option<Id>,
    pub suspects: Vec<Commit>,
    pub moved_with: Vec<String>,
    pub good: PinCommits,
    pub bad: PinCommits,
    pub is_build_failure: bool,
    /// `None` stands for a cell of a private build.
    pub failures: Vec<Option<CellResult>>,
    pub good_speeds: Speeds,
    pub commands: IndexMap<String, Vec<String>>,
}

impl Bisection {
    pub(super) fn of(
        conclusion: Conclusion<'_>,
        tester: &Tester<'_>,
        local_folders: Vec<PathBuf>,
    ) -> Result<Bisection> {
        let Conclusion { blame, doubt, newest_good } = conclusion;
        let planner = tester.planner;
        let runner = &tester.runner;
        let rules = gate::configured(&planner.pins.config)?;
        let folder = runner.workspace.work.clone();

        let mut failures = tester.evidence.failed_cells(&blame.bounds.bad).to_vec();
        let mut commands = IndexMap::new();
        for cell in &mut failures {
            // The log of an earlier search may have been removed since.
            cell.measurement.log.take_if(|log| !folder.join(log).exists());
            if !cell.private {
                let focus = &runner.request.focus;
                let lines =
                    gate::commands_to_reproduce(rules, &runner.workspace, &cell.name, focus)?;
                commands.insert(cell.name.clone(), lines);
            }
        }
        let mut moved_with = blame.bounds.differing();
        moved_with.retain(|name| *name != blame.pin.name);
        let is_certain = doubt.is_none() && tester.undecided.is_none();
        let is_private = |pin: &Pin| pin.visibility(&planner.cache) == Visibility::Private;
        let private_pins = planner.pins.pins.iter().filter(|pin| is_private(pin));
        Ok(Bisection {
            pin: blame.pin.name.clone(),
            first_bad: if is_certain { blame.suspects.first().cloned() } else { None },
            obstacles: tester.obstacles_at(blame.pin, &blame.suspects),
            good_speeds: tester.evidence.speeds_of(&blame.bounds.good, &failures),
            suspects: blame.suspects,
            moved_with,
            good: blame.bounds.good,
            bad: blame.bounds.bad,
            newest_good,
            cells: tester.cells().to_vec(),
            failures,
            commands,
            runs: runner.runs,
            builds: runner.builds,
            confidence: blame.confidence,
            undecided: tester.undecided,
            doubt,
            likeliest: blame.likeliest,
            trials: tester.trials.clone(),
            folder,
            is_build_failure: tester.sought.is_build_failure(),
            page: blame.pin.source.url.web_page().filter(|_| !is_private(blame.pin)),
            private_pins: private_pins.map(|pin| pin.name.clone()).collect(),
            local_folders,
        })
    }

    /// Those of `cells` that fail at `bad`. The others may fail only from a later commit on.
    pub fn failing_cells(&self) -> Vec<String> {
        self.failures.iter().map(|cell| cell.name.clone()).collect()
    }
}
