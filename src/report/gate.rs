//! `gate plan`, `gate run` and `gate status`.

use serde::Serialize;

use super::GateTable;
use super::{Page, Report, Tone};
use crate::base::Exit;
use crate::base::text::{clip, count};
use crate::check::gate::Need;
use crate::ci::Published;
use crate::exec::environment;
use crate::forge::{CiEnvironment, State};
use crate::gate::{CellResult, Coverage, Goldens, Listing, Recorded, Run, Verdict};

const FLAKY_HINT: &str = "failing and then passing is no pass; if the failure was the machine's, run \
    `onebit-pins gate set-aside --why TEXT`, and if the test's own, list it under `flaky` in pins.toml";

/// The result of `gate plan`.
#[derive(Serialize)]
pub struct GatePlan {
    /// Absent when there is no base to compare with.
    #[serde(flatten)]
    pub need: Option<Need>,
    #[serde(flatten)]
    pub plan: Listing,
}

impl GatePlan {
    /// For `strategy.matrix` of a GitHub Actions job.
    pub fn job_matrix(&self) -> String {
        let jobs = self
            .plan
            .shards
            .iter()
            .enumerate()
            .map(|(at, shard)| serde_json::json!({ "shard": shard, "index": at + 1 }));
        serde_json::json!({ "include": jobs.collect::<Vec<_>>() }).to_string()
    }
}

impl Report for GatePlan {
    fn write(&self, page: &mut Page) {
        for (build, steps) in &self.plan.builds {
            page.lead(Tone::Strong, &format!("build {build}"), "");
            for step in steps {
                page.verbatim(format!("    {step}"));
            }
        }
        for cell in &self.plan.cells {
            page.lead(
                Tone::Strong,
                &cell.name,
                cell.expected.as_ref().map(|it| format!("({it})")).unwrap_or_default(),
            );
            for command in cell.serve.iter().chain([&cell.command]) {
                page.verbatim(format!("    {command}"));
            }
        }
        page.line(match &self.need {
            None => format!("{}.", count(self.plan.cells.len(), "cell")),
            Some(Need { needed: false, .. }) => format!(
                "{}. The gate is not needed: no gated pin moved.",
                count(self.plan.cells.len(), "cell")
            ),
            Some(Need { paths, .. }) if !paths.is_empty() => format!(
                "{}. The gate is needed: {} changed.",
                count(self.plan.cells.len(), "cell"),
                clip(&paths.join(", "), 200)
            ),
            Some(Need { moved, .. }) if moved.is_empty() => format!(
                "{}. The gate is needed: a pin can't be read.",
                count(self.plan.cells.len(), "cell")
            ),
            Some(Need { moved, .. }) => format!(
                "{}. The gate is needed: {} moved.",
                count(self.plan.cells.len(), "cell"),
                moved.join(", ")
            ),
        });
    }
}

/// The result of `gate run`, with its table.
#[derive(Serialize)]
pub struct GateRun {
    #[serde(flatten)]
    pub run: Run,
    pub recorded: Option<Recorded>,
    #[serde(rename = "incremental")]
    pub is_incremental: bool,
    #[serde(skip)]
    pub table: GateTable,
}

impl Report for GateRun {
    fn write(&self, page: &mut Page) {
        let run = &self.run;
        self.table.write(page);
        if !run.reused.is_empty() {
            page.line(format!(
                "{} had the same inputs as before, and did not run again; --rerun repeats them.",
                count(run.reused.len(), "cell")
            ));
        }
        if !run.kept.is_empty() {
            page.line(format!(
                "The stored receipt keeps its earlier result for {}; `gate status` shows it.",
                count(run.kept.len(), "incomplete cell")
            ));
        }
        if self.is_incremental {
            page.lead(
                Tone::Unsure,
                "incremental:",
                "this run covers nothing; for a receipt, run it without --incremental",
            );
        }
        if run.chosen.len() < run.receipt.cells.len() {
            let whole = if run.receipt.verdict() == Verdict::Incomplete {
                " A partial run doesn't stand for the whole matrix."
            } else {
                ""
            };
            let part = format!(
                "for the {} of {} that this run chose.{whole}",
                run.chosen.len(),
                count(run.receipt.cells.len(), "cell")
            );
            page.lead(Tone::of(run.verdict.exit()), run.verdict.name(), part);
        }
        page.line(format!("logs: {}", run.log_folder.display()));
        page.line(format!("receipt: {}", run.receipt_file.display()));
        if run.receipt.flaky().iter().any(|it| it.fails) {
            page.hint(FLAKY_HINT);
        } else if may_lack_a_variable(run) {
            page.hint(environment::HINT);
        }
        if let Some(recorded) = &self.recorded {
            for path in &recorded.written {
                page.lead(Tone::Good, "recorded", path);
            }
            for path in &recorded.withheld {
                page.lead(
                    Tone::Unsure,
                    "not recorded",
                    format!("{path}: its checks haven't all passed"),
                )
            }
        }
    }

    fn exit(&self) -> Exit {
        self.run.verdict.exit()
    }
}

/// A cell that started no program, or whose program got as far as its figures, lacked none.
fn may_lack_a_variable(run: &Run) -> bool {
    let mut chosen = run.receipt.cells.iter().filter(|cell| run.chosen.contains(&cell.name));
    chosen.any(|cell| {
        let has_figures = !cell.metrics.is_empty() || !cell.replies.is_empty();
        cell.verdict() != Verdict::Pass && cell.log.is_some() && !has_figures
    })
}

impl Report for Goldens {
    fn write(&self, page: &mut Page) {
        for path in &self.written {
            page.lead(Tone::Good, "recorded", path);
        }
        for path in &self.discarded {
            page.lead(Tone::Unsure, "discarded", format!("{path}: `writes` doesn't name it"))
        }
        match self.cells.iter().find(|cell| !cell.outcome.worked()) {
            Some(cell) => {
                page.lead(
                    Tone::of(self.exit()),
                    "nothing was recorded:",
                    format!("{}: {}", cell.name, cell.summary),
                );
                page.line(format!("logs: {}", self.log_folder.display()));
                page.hint(environment::HINT);
            }
            None => page.line(
                "A change that edits a golden in the repository needs the label `pin policy`, \
                 or --allow-policy-change.",
            ),
        }
    }

    fn exit(&self) -> Exit {
        self.verdict.exit()
    }
}

impl Report for Coverage {
    fn write(&self, page: &mut Page) {
        page.lead(
            Tone::of(self.exit()),
            if self.covered { "covered:" } else { "not covered:" },
            self.describe(),
        );
        for caveat in self.receipt.caveats() {
            page.lead(Tone::Unsure, "note:", caveat);
        }
        for flaky in self.flaky.iter().filter(|it| it.fails) {
            page.lead(Tone::Bad, "flaky:", format!("{}: {}", flaky.cell, flaky.describe()));
        }
        write_set_aside(page, &self.receipt.cells);
        match self.verdict {
            Verdict::Pass => {}
            Verdict::Fail if self.flaky.iter().any(|it| it.fails) => page.hint(FLAKY_HINT),
            Verdict::Fail => page.hint("`onebit-pins gate report` shows what failed"),
            Verdict::Incomplete if CiEnvironment::get().is_ci => page.hint(
                "in CI only published receipts count; give `gate report` the file from `gate run --out`",
            ),
            Verdict::Incomplete => {
                page.hint("run `onebit-pins gate run` on a machine with the hardware")
            }
        }
    }

    fn exit(&self) -> Exit {
        self.verdict.exit()
    }
}

/// The result of `gate set-aside`.
#[derive(Serialize)]
pub struct FailuresSetAside {
    pub cells: Vec<CellResult>,
}

impl Report for FailuresSetAside {
    fn write(&self, page: &mut Page) {
        write_set_aside(page, &self.cells);
        page.line(
            "`onebit-pins gate run` repeats the cells that have no pass. \
             For a pull request, `onebit-pins gate report --publish --pr N` publishes this.",
        );
    }
}

fn write_set_aside(page: &mut Page, cells: &[CellResult]) {
    for cell in cells {
        for note in cell.set_aside_notes() {
            page.lead(Tone::Unsure, "set aside:", format!("{}: {note}", cell.name));
        }
    }
}

/// `gate report --publish`.
#[derive(Serialize)]
pub struct GateStatus {
    #[serde(flatten)]
    pub published: Published,
    #[serde(flatten)]
    pub table: Option<GateTable>,
}

impl Published {
    pub fn describe(&self) -> String {
        format!(
            "{} on {} is {}: {}",
            self.context,
            self.commit.short(),
            self.state.name(),
            self.description
        )
    }
}

impl Report for GateStatus {
    fn write(&self, page: &mut Page) {
        if let Some(table) = &self.table {
            table.write(page);
        }
        page.lead(Tone::of(self.exit()), "published:", self.published.describe());
    }

    fn exit(&self) -> Exit {
        match self.published.state {
            State::Success => Exit::Fine,
            State::Failure => Exit::Finding,
            State::Pending | State::Error => Exit::CannotTell,
        }
    }
}
