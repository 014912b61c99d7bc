//! Tests one set of pins, and counts how its runs end.

use std::time::Instant;

use indexmap::IndexSet;
use serde::Serialize;

use super::SearchOptions;
use super::belief::RunTally;
use super::bounds::{Bounds, PinCommits, describe};
use super::contents::{TrialContents, is_fault_of_sources};
use super::evidence::{Evidence, Sample};
use super::fixed::FixedFault;
use super::runner::{GateRunner, chosen, ensure_complete, failures};
use super::search::{TrialMark, Undecided};
use super::symptom::{Reading, Sought};
use crate::base::text::count;
use crate::base::{Error, Kind, Result, disk, progress};
use crate::bump::Planner;
use crate::gate::{CellResult, Workspace};
use crate::git::Commit;
use crate::pins::{Pin, Project};

/// How many runs in a row may say nothing, at pins whose earlier runs did say something.
const MOST_STRAY_RUNS: usize = 5;

/// One set of pins that was tested.
#[derive(Clone, Serialize)]
pub struct Trial {
    pub pins: PinCommits,
    pub mark: TrialMark,
    #[serde(flatten)]
    pub tally: RunTally,
    /// Why it is skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Obstacle>,
}

/// Why a trial is neither good nor bad.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    Unbuilt,
    OtherFailure,
    FixedFault,
    Untagged,
}

impl Obstacle {
    fn describe(self) -> &'static str {
        match self {
            Obstacle::Unbuilt => "doesn't build",
            Obstacle::OtherFailure => "fails in another way than the bump",
            Obstacle::FixedFault => "has a known-bad commit without its `fixed_by`",
            Obstacle::Untagged => "has no tag, and even the old pin fails without its tag",
        }
    }
}

/// Runs trials, and remembers their results.
pub struct Tester<'a> {
    pub planner: &'a Planner<'a>,
    pub options: &'a SearchOptions,
    pub runner: GateRunner<'a>,
    pub contents: TrialContents<'a>,
    /// The base's pins and the bump's.
    pub ends: Bounds,
    /// This and `evidence` are empty until the ends are confirmed.
    pub sought: Sought,
    pub evidence: Evidence,
    pub trials: Vec<Trial>,
    /// Pins that work only at commits with a tag.
    pub needing_tags: Vec<&'a Pin>,
    /// Faults that this search has run into, though the bump has their fixes.
    pub avoided: Vec<FixedFault>,
    /// Why a step had no answer. The later steps rest on it, so they run nothing and have none.
    pub undecided: Option<Undecided>,
    started: Instant,
}

impl<'a> Tester<'a> {
    pub fn new(
        project: &'a Project,
        planner: &'a Planner<'a>,
        workspace: Workspace,
        options: &'a SearchOptions,
        only: Vec<String>,
        ends: Bounds,
    ) -> Result<Tester<'a>> {
        let runner = GateRunner::new(project, workspace, only);
        if options.is_fresh {
            disk::remove(&runner.results_folder())?;
        }
        Ok(Tester {
            planner,
            options,
            contents: TrialContents::new(
                planner,
                ends.clone(),
                runner.results_folder().join("after"),
            ),
            runner,
            ends,
            sought: Sought::default(),
            evidence: Evidence::default(),
            trials: Vec::new(),
            needing_tags: Vec::new(),
            avoided: Vec::new(),
            undecided: None,
            started: Instant::now(),
        })
    }

    pub fn cells(&self) -> &[String] {
        &self.runner.request.selection.only
    }

    pub fn is_out_of_time(&self) -> bool {
        self.options.budget.is_some_and(|budget| self.started.elapsed() >= budget)
    }

    pub fn trial(&self, pins: &PinCommits) -> Option<&Trial> {
        self.trials.iter().find(|trial| trial.pins == *pins)
    }

    /// Why trials at these commits were skipped, with each reason once.
    pub fn obstacles_at(&self, pin: &Pin, commits: &[Commit]) -> Vec<&'static str> {
        let is_there = |trial: &&Trial| commits.iter().any(|it| it.id == trial.pins[&pin.name]);
        let obstacles = self.trials.iter().filter(is_there).filter_map(|trial| trial.obstacle);
        obstacles.map(Obstacle::describe).collect::<IndexSet<_>>().into_iter().collect()
    }

    /// Runs the cells at `pins` once, and on while they have passed fewer times than `--repeat`.
    pub fn sample(&mut self, pins: &PinCommits) -> Result<()> {
        if let Some(obstacle) = self.foreseen_obstacle(pins)? {
            return self.skip(pins, obstacle);
        }
        let content = match self.contents.at(pins) {
            Err(error) if is_fault_of_sources(&error) => return self.skip(pins, Obstacle::Unbuilt),
            content => content?,
        };
        let mut stray_runs = 0;
        loop {
            self.runner.logs.keep_only(self.evidence.all_failed_cells())?;
            let run = match self.runner.run_trial(pins, &content) {
                // Its sources can't be checked out.
                Err(error) if error.kind == Kind::Refused => {
                    return self.skip(pins, Obstacle::Unbuilt);
                }
                run => run?,
            };
            let failed = failures(&run);
            if *pins == self.ends.bad {
                self.sought.allow_errors_of(&failed);
            }
            let reading = self.sought.read(&failed);
            if reading != Reading::Shows {
                ensure_complete(&run, pins)?;
            }
            let has_told_before = self.trial(pins).is_some_and(|trial| trial.tally.runs() > 0);
            let sample = match reading {
                Reading::Passes => Sample::Pass,
                Reading::Shows => Sample::Fail,
                Reading::OnlyBuilds => Sample::OnlyBuilds,
                _ if has_told_before && stray_runs < MOST_STRAY_RUNS => {
                    stray_runs += 1;
                    continue;
                }
                Reading::Unbuilt => return self.skip(pins, Obstacle::Unbuilt),
                Reading::FailsOtherwise => return self.skip(pins, Obstacle::OtherFailure),
            };
            if sample == Sample::Pass {
                self.evidence.note_speeds(pins, chosen(&run));
            }
            let tally = self.count(pins, &[sample], self.sought.shown_by(&failed))?;
            if tally.failures > 0 || tally.passes as usize >= self.options.repeats {
                return Ok(());
            }
        }
    }

    /// Adds runs at `pins` to the evidence, and returns the tally of all its runs.
    pub fn count(
        &mut self,
        pins: &PinCommits,
        samples: &[Sample],
        failed: Vec<CellResult>,
    ) -> Result<RunTally> {
        self.evidence.add(pins, samples, failed)?;
        let tally = self.update_trial(pins);
        progress::note(&format!(
            "bisect: {}: failed {} of {}",
            describe(pins),
            tally.failures,
            count(tally.runs() as usize, "run")
        ));
        Ok(tally)
    }

    /// Takes in the earlier runs at `pins`, unless they no longer count.
    pub fn recall(&mut self, pins: &PinCommits) -> Result<()> {
        let is_skipped = self.trial(pins).is_some_and(|trial| trial.mark == TrialMark::Skipped);
        if is_skipped || self.update_trial(pins).runs() == 0 {
            return Ok(());
        }
        match self.foreseen_obstacle(pins)? {
            Some(obstacle) => self.skip(pins, obstacle),
            None => Ok(()),
        }
    }

    fn update_trial(&mut self, pins: &PinCommits) -> RunTally {
        let mut tally = self.evidence.tally(pins);
        // An end may be known only from a receipt.
        if *pins == self.ends.good {
            tally.passes = tally.passes.max(1);
        } else if *pins == self.ends.bad {
            tally.failures = tally.failures.max(1);
        }
        if tally.runs() > self.trial(pins).map_or(0, |trial| trial.tally.runs()) {
            let trial = self.trial_at(pins);
            trial.tally = tally;
            // The mark is a guess, until a search decides.
            trial.mark = if tally.failures > 0 { TrialMark::Bad } else { TrialMark::Good };
        }
        tally
    }

    /// Why a run at `pins` would say nothing, where that is known without one.
    fn foreseen_obstacle(&self, pins: &PinCommits) -> Result<Option<Obstacle>> {
        if self.ends.has_end(pins) {
            return Ok(None);
        }
        let cache = &self.planner.cache;
        for pin in &self.needing_tags {
            if pin.tag_on(cache, pins[&pin.name])?.is_none() {
                return Ok(Some(Obstacle::Untagged));
            }
        }
        for fault in &self.avoided {
            if fault.is_brought(cache, &self.ends.good, pins)? {
                return Ok(Some(Obstacle::FixedFault));
            }
        }
        Ok(None)
    }

    fn skip(&mut self, pins: &PinCommits, obstacle: Obstacle) -> Result<()> {
        let what = format!("{}: {}", describe(pins), obstacle.describe());
        if self.ends.has_end(pins) {
            return Err(Error::invalid(format!(
                "an end of the search has changed, so no commit is blamed: {what}"
            ))
            .hint("if the machine was at fault, mend it and add --rerun"));
        }
        progress::note(&format!("bisect: {what}; stepping around it"));
        let trial = self.trial_at(pins);
        trial.mark = TrialMark::Skipped;
        trial.obstacle = Some(obstacle);
        Ok(())
    }

    fn trial_at(&mut self, pins: &PinCommits) -> &mut Trial {
        let known = self.trials.iter().position(|trial| trial.pins == *pins);
        let at = known.unwrap_or(self.trials.len());
        if known.is_none() {
            let tally = RunTally::default();
            self.trials.push(Trial {
                pins: pins.clone(),
                mark: TrialMark::Good,
                tally,
                obstacle: None,
            });
        }
        &mut self.trials[at]
    }
}
