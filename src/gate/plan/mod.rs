//! Decides what is done next for a cell. It is a pure function of the cell, its conditions and the
//! receipts, so reuse and baselines are tested here with no build.

mod base;
mod gone;
mod skipped;
#[cfg(test)]
mod tests;

pub use self::base::{Base, MergeBase};
use super::receipt::{Baseline, CellResult, Conditions, Measurement, Outcome, Verdict};
use crate::config::{CaseRules, CheckKind};

/// Which cells are repeated although their inputs haven't changed.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Eq, Ord, clap::ValueEnum)]
pub enum Rerun {
    /// Only those that were incomplete
    #[default]
    Incomplete,
    /// Those that failed, too
    Failed,
    All,
}

/// One thing to do for a cell. `Reuse` and `Record` are its last.
#[derive(Debug)]
pub enum Step {
    /// The stored result says what a run would.
    Reuse,
    MeasureBase,
    Run(Option<Baseline>),
    /// Run the base's build and the change's by turns, to see whether a slowdown is real.
    RunInTurn,
    Record(Box<Measurement>),
}

/// What this run has done for a cell so far.
#[derive(Default)]
pub struct CellProgress {
    /// The result of `MeasureBase`. It is `NotRun` if the base's sources can't work at all.
    pub at_base: Option<Measurement>,
    /// The result of the last `Run` or `RunInTurn`.
    pub measured: Option<Measurement>,
    pub runs: usize,
    pub has_run_in_turn: bool,
}

/// All that decides a cell's next step.
pub struct Situation<'a> {
    pub kind: &'a CheckKind,
    pub conditions: &'a Conditions,
    /// What the receipts have of the cell, for the content that is tested.
    pub stored: &'a CellResult,
    pub rerun: Rerun,
    pub base: &'a Base,
    pub progress: &'a CellProgress,
    /// Whether only some of the cell's cases are run, as in a bisection.
    pub is_focused: bool,
}

/// What of a cell's result is compared with the base's.
#[derive(Clone, Copy)]
enum Compared<'a> {
    Nothing,
    /// Speeds or replies, for which the judge needs a baseline while the cell runs.
    Figures,
    /// Its cases, some of which may turn out to be skipped or gone.
    Cases(&'a CaseRules),
}

pub fn compares_with_base(kind: &CheckKind) -> bool {
    !matches!(compared(kind), Compared::Nothing)
}

fn compared(kind: &CheckKind) -> Compared<'_> {
    match kind {
        CheckKind::Bench(_) => Compared::Figures,
        CheckKind::Chat(rules) if !rules.prompts.is_empty() => Compared::Figures,
        CheckKind::Ops(rules) | CheckKind::Ctest(rules) if !rules.may_skip.is_all() => {
            Compared::Cases(rules)
        }
        _ => Compared::Nothing,
    }
}

pub fn next_step(situation: &Situation<'_>) -> Step {
    match (&situation.progress.measured, compared(situation.kind)) {
        (None, _) if situation.is_settled() => Step::Reuse,
        (None, Compared::Figures) => situation.start_with_figures(),
        (None, _) => Step::Run(None),
        (Some(measured), Compared::Figures) => situation.go_on_with_figures(measured),
        (Some(measured), Compared::Cases(rules)) if measured.outcome.worked() => {
            situation.go_on_with_cases(measured, rules)
        }
        (Some(measured), _) => Step::Record(Box::new(measured.clone())),
    }
}

impl Situation<'_> {
    fn is_settled(&self) -> bool {
        let stored = self.stored;
        let stands = match stored.outcome.verdict() {
            Verdict::Pass => self.rerun != Rerun::All,
            // A build is tried again, since what it lacked is most often outside its inputs.
            Verdict::Fail => self.rerun == Rerun::Incomplete && !stored.unbuilt,
            Verdict::Incomplete => false,
        };
        stands && stored.conditions.inputs == self.conditions.inputs && self.was_compared()
    }

    /// Whether the stored result was compared with this base, as far as it could be.
    fn was_compared(&self) -> bool {
        let stored = self.stored;
        let has_something = match compared(self.kind) {
            Compared::Nothing => false,
            Compared::Figures => stored.outcome.worked() || stored.baseline.is_some(),
            Compared::Cases(_) => stored.outcome.worked(),
        };
        let ran_all_cases =
            matches!(compared(self.kind), Compared::Cases(_)) && stored.skipped == 0;
        let key = match self.base {
            _ if !has_something => return true,
            Base::None => return true,
            Base::Unknown(_) => return stored.baseline.is_some() || ran_all_cases,
            Base::Given { key, .. } => key,
            Base::Merge(base) => &base.key,
        };
        match &stored.baseline {
            // A failure against a baseline that a person chose isn't cleared by choosing none.
            Some(_) if stored.outcome == Outcome::Fail && matches!(self.base, Base::Merge(_)) => {
                true
            }
            Some(_) => stored.judged_against() == Some(key),
            None if matches!(self.base, Base::Merge(_)) && stored.judged_against() != Some(key) => {
                false
            }
            None if ran_all_cases => {
                self.base.cases_for(&stored.name, stored, None).newest.is_none()
            }
            None => self.base.has_nothing_for(&stored.name, self.conditions),
        }
    }

    fn start_with_figures(&self) -> Step {
        let device = self.stored.device_digest.as_deref();
        let baseline = self.baseline(device);
        // Replies are compared only once, so it may be the baseline that was wrong.
        let is_in_doubt =
            self.stored.outcome == Outcome::Fail && matches!(self.kind, CheckKind::Chat(_));
        if (baseline.is_none() || is_in_doubt) && self.may_measure_base() {
            return Step::MeasureBase;
        }
        Step::Run(baseline.or_else(|| self.baseline(None)).or_else(|| self.stored.baseline.clone()))
    }

    fn go_on_with_figures(&self, measured: &Measurement) -> Step {
        if measured.may_be_slower && !self.progress.has_run_in_turn && self.base.can_be_run() {
            return Step::RunInTurn;
        }
        if !measured.outcome.worked() {
            return self.record(measured.clone());
        }
        match (&measured.baseline, self.base) {
            // It was judged by the baseline that it had before, for want of this base's.
            (Some(baseline), Base::Merge(base)) if baseline.key != base.key => {
                return self.record_uncompared(measured);
            }
            (Some(_), _) if self.is_focused => return self.record(measured.clone()),
            (Some(baseline), _) => return self.record(gone::judge_speeds(measured, baseline)),
            (None, _) => {}
        }
        // A cell says which device it has only by running, and that may not be its baseline's.
        match self.baseline(measured.device_digest.as_deref()) {
            Some(baseline) if self.progress.runs == 1 => Step::Run(Some(baseline)),
            None if self.may_measure_base() => Step::MeasureBase,
            _ => self.record_uncompared(measured),
        }
    }

    fn go_on_with_cases(&self, measured: &Measurement, rules: &CaseRules) -> Step {
        let at_base = self.progress.at_base.as_ref();
        let cases = self.base.cases_for(&self.stored.name, measured, at_base);
        let may_have_lost = !self.is_focused
            && cases.own.is_none()
            && cases.all.iter().any(|then| !gone::cases(measured, then).is_empty());
        let is_open = may_have_lost || measured.skipped > 0 && cases.newest.is_none();
        if is_open && self.may_measure_base() {
            return Step::MeasureBase;
        }
        let mut judged = measured.clone();
        if let Some(then) = cases.newest {
            judged = skipped::judge(judged, cases.key, &then.ran, &rules.may_skip);
        }
        if let Some(then) = cases.own.filter(|_| !self.is_focused && judged.outcome.worked()) {
            judged = gone::judge_cases(judged, then, &rules.may_skip);
        }
        match is_open && judged.outcome.worked() {
            true => self.record_uncompared(&judged),
            false => self.record(judged),
        }
    }

    fn record(&self, mut measurement: Measurement) -> Step {
        if let Base::Merge(base) = self.base {
            measurement.base_key = Some(base.key.clone());
        }
        Step::Record(Box::new(measurement))
    }

    /// A base that is broken in itself leaves nothing to compare with. One that this machine
    /// failed to run leaves the question open.
    fn record_uncompared(&self, measured: &Measurement) -> Step {
        let obstacle = match (self.base, &self.progress.at_base) {
            (Base::Unknown(why), _) => why,
            (_, Some(at_base)) if at_base.outcome == Outcome::Incomplete => &at_base.summary,
            _ => return self.record(measured.clone()),
        };
        let summary = format!("it can't be compared with the merge base: {obstacle}");
        self.record(Measurement { outcome: Outcome::Incomplete, summary, ..measured.clone() })
    }

    fn may_measure_base(&self) -> bool {
        self.base.can_be_run() && self.progress.at_base.is_none()
    }

    fn baseline(&self, device_digest: Option<&str>) -> Option<Baseline> {
        let at_base = self.progress.at_base.as_ref();
        self.base.baseline_for(&self.stored.name, self.conditions, device_digest, at_base)
    }
}
