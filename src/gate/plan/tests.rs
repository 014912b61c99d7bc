//! Reuse and baselines, with no build.

use super::*;
use crate::gate::receipt::{CaseSet, Metric};
use crate::gate::testing::check;

const CELL: &str = "main/t";

fn conditions(inputs: &str) -> Conditions {
    Conditions {
        inputs: Some(inputs.to_owned()),
        toolchain_digest: Some("gcc".to_owned()),
        ..Conditions::default()
    }
}

fn result(measurement: Measurement, inputs: &str) -> CellResult {
    CellResult {
        name: CELL.to_owned(),
        measurement,
        conditions: conditions(inputs),
        ..CellResult::default()
    }
}

fn speed(value: f64, device: &str) -> Measurement {
    Measurement {
        metrics: [("tg".to_owned(), Metric { value, ..Metric::default() })].into(),
        device_digest: Some(device.to_owned()),
        ..Measurement::new(Outcome::Pass, "")
    }
}

fn cases(ran: &[&str], skipped: &[&str]) -> Measurement {
    let mut set = CaseSet::default();
    ran.iter().for_each(|name| set.insert(name));
    Measurement {
        ran: set,
        skipped: skipped.len(),
        skipped_names: skipped.iter().map(|&name| name.to_owned()).collect(),
        ..Measurement::new(Outcome::Pass, "")
    }
}

fn merge_base(results: Vec<CellResult>) -> MergeBase {
    MergeBase { key: "base".to_owned(), can_be_run: true, results, ..MergeBase::default() }
}

/// A cell whose runs give canned results.
struct Story {
    kind: CheckKind,
    stored: CellResult,
    rerun: Rerun,
    base: Base,
    at_base: Measurement,
    now: Measurement,
}

impl Story {
    fn new(kind: &str, keys: &str, now: Measurement) -> Story {
        Story {
            kind: check(kind, keys).kind,
            stored: result(Measurement::default(), ""),
            rerun: Rerun::Incomplete,
            base: Base::Merge(merge_base(Vec::new())),
            at_base: now.clone(),
            now,
        }
    }

    /// The steps in words, and what is recorded.
    fn play(&self) -> (String, Measurement) {
        let mut progress = CellProgress::default();
        let mut steps = Vec::new();
        let conditions = &conditions("now");
        loop {
            assert!(steps.len() < 6, "{steps:?} has no end");
            let Story { kind, stored, rerun, base, .. } = self;
            match next_step(&Situation {
                kind,
                conditions,
                stored,
                rerun: *rerun,
                base,
                progress: &progress,
                is_focused: false,
            }) {
                Step::Reuse => return ("reuse".to_owned(), self.stored.measurement.clone()),
                Step::Record(measurement) => return (steps.join(", "), *measurement),
                Step::MeasureBase => {
                    steps.push("base".to_owned());
                    progress.at_base = Some(self.at_base.clone());
                }
                Step::Run(baseline) => {
                    let against =
                        baseline.as_ref().map(|it| format!(" against {}", it.metrics["tg"].value));
                    steps.push(format!("run{}", against.unwrap_or_default()));
                    let baseline = baseline.filter(|it| it.fits(self.now.device_digest.as_deref()));
                    let may_be_slower = self.now.may_be_slower && baseline.is_some();
                    progress.measured =
                        Some(Measurement { baseline, may_be_slower, ..self.now.clone() });
                    progress.runs += 1;
                }
                Step::RunInTurn => {
                    steps.push("in turn".to_owned());
                    progress.has_run_in_turn = true;
                }
            }
        }
    }

    fn steps(&self) -> String {
        self.play().0
    }
}

#[test]
fn a_result_is_reused_only_for_the_same_inputs_and_as_rerun_allows() {
    let mut story = Story::new("script", "", Measurement::default());
    for (outcome, inputs, expected) in [
        (Outcome::Pass, "now", ["reuse", "reuse", "run"]),
        (Outcome::Fail, "now", ["reuse", "run", "run"]),
        (Outcome::Incomplete, "now", ["run"; 3]),
        (Outcome::Pass, "other", ["run"; 3]),
    ] {
        story.stored = result(Measurement::new(outcome, ""), inputs);
        let steps = [Rerun::Incomplete, Rerun::Failed, Rerun::All].map(|rerun| {
            story.rerun = rerun;
            story.steps()
        });
        assert_eq!(steps, expected, "{outcome:?} with the inputs {inputs}");
    }
}

#[test]
fn the_base_is_measured_only_without_a_result_under_the_same_conditions() {
    let mut story = Story::new("bench", "", speed(100.0, "gpu"));
    assert_eq!(story.steps(), "base, run against 100");

    let mut stored = result(speed(90.0, "gpu"), "then");
    story.base = Base::Merge(merge_base(vec![stored.clone()]));
    assert_eq!(story.steps(), "run against 90");

    stored.conditions.toolchain_digest = Some("clang".to_owned());
    story.base = Base::Merge(merge_base(vec![stored]));
    assert_eq!(story.steps(), "base, run against 100");

    story.base = Base::Merge(merge_base(vec![result(speed(90.0, "another gpu"), "then")]));
    assert_eq!(story.steps(), "run against 90, base, run against 100");
}

#[test]
fn a_slowdown_is_measured_in_turn_unless_a_person_chose_the_baseline() {
    let mut story =
        Story::new("bench", "", Measurement { may_be_slower: true, ..speed(50.0, "gpu") });
    let results = vec![result(speed(100.0, "gpu"), "then")];
    story.base = Base::Merge(merge_base(results.clone()));
    assert_eq!(story.steps(), "run against 100, in turn");
    story.base = Base::Given { key: "chosen".to_owned(), results };
    assert_eq!(story.steps(), "run against 100");
}

#[test]
fn a_pass_that_was_never_compared_is_not_reused_once_there_is_a_base() {
    let mut story = Story::new("bench", "", speed(100.0, "gpu"));
    story.stored = result(speed(100.0, "gpu"), "now");
    assert_eq!(story.steps(), "base, run against 100");
    story.base = Base::None;
    assert_eq!(story.steps(), "reuse");
}

#[test]
fn a_base_that_the_machine_cannot_run_leaves_no_pass_but_a_broken_one_does() {
    for (kind, now) in [("bench", speed(100.0, "gpu")), ("ops", cases(&["a"], &["b"]))] {
        let mut story = Story::new(kind, "", now);
        story.at_base = Measurement::incomplete("the disk is full");
        assert_eq!(story.play().1.outcome, Outcome::Incomplete);
        story.at_base = Measurement::new(Outcome::Fail, "the build failed");
        assert_eq!(story.play().1.outcome, Outcome::Pass);
        story.base = Base::Unknown("the clone is shallow".to_owned());
        assert_eq!(story.play().1.outcome, Outcome::Incomplete);
    }
}

#[test]
fn the_base_is_asked_about_cases_only_if_some_were_skipped() {
    assert_eq!(Story::new("ctest", "", cases(&["a"], &[])).steps(), "run");

    let mut story = Story::new("ctest", "may_skip = ['c']", cases(&["a"], &["b", "c", "new"]));
    story.at_base = cases(&["a", "b", "c", "removed"], &[]);
    let (steps, recorded) = story.play();
    assert_eq!(
        (&*steps, recorded.outcome, &recorded.failed[..]),
        ("run, base", Outcome::Fail, &["b".to_owned()][..])
    );

    story.kind = check("ctest", "may_skip = true").kind;
    assert_eq!((story.steps(), story.play().1.outcome), ("run".to_owned(), Outcome::Pass));
}

#[test]
fn the_newest_receipt_at_the_bases_pins_says_which_cases_ran() {
    let at = |second, ran: &[&str]| {
        let finished = jiff::Timestamp::from_second(second).ok();
        result(Measurement { finished, ..cases(ran, &[]) }, "then")
    };
    let mut story = Story::new("ops", "", cases(&["a"], &["b"]));
    for (newer, outcome) in [(&["a"][..], Outcome::Pass), (&["a", "b"], Outcome::Fail)] {
        let at_same_pins = vec![at(2, newer), at(1, &["a", "b"])];
        story.base = Base::Merge(MergeBase { at_same_pins, ..merge_base(Vec::new()) });
        assert_eq!((story.steps(), story.play().1.outcome), ("run".to_owned(), outcome));
    }
}

#[test]
fn a_base_that_was_just_measured_counts_however_it_describes_the_device() {
    let mut story = Story::new("bench", "", speed(10.0, "renamed"));
    story.at_base = speed(100.0, "gpu");
    assert_eq!(story.play().1.baseline.unwrap().metrics["tg"].value, 100.0);

    let renamed = Measurement { device_digest: Some("renamed".into()), ..cases(&["a"], &["b"]) };
    let mut story = Story::new("ops", "", renamed);
    story.at_base = cases(&["a", "b"], &[]);
    assert_eq!(story.play().1.outcome, Outcome::Fail);
}

#[test]
fn cases_that_only_other_content_had_are_not_gone() {
    let mut story = Story::new("ops", "", cases(&["a"], &[]));
    let at_same_pins = vec![result(cases(&["a", "b", "c"], &[]), "then")];
    story.base = Base::Merge(MergeBase { at_same_pins, ..merge_base(Vec::new()) });
    for (at_base, outcome) in [(&["a"][..], Outcome::Pass), (&["a", "b", "c"], Outcome::Fail)] {
        story.at_base = cases(at_base, &[]);
        assert_eq!((story.steps(), story.play().1.outcome), ("run, base".to_owned(), outcome));
    }
}
