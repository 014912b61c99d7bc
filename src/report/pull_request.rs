//! The Markdown that is posted on the forge: a pull request's body, the comment and the failure issue.

use super::review::{self, GateSection};
use super::{GateTable, markdown};
use crate::base::text::{clip, count};
use crate::base::{Error, Result, escape};
use crate::bisect::percent;
use crate::bump::Plan;
use crate::check::Check;
use crate::ci::{Culprit, Markdown, PART_LIMIT, Published};
use crate::forge::State;
use crate::gate::Receipt;

const BODY_LIMIT: usize = 58_000;

/// Writes what `ci` posts.
#[derive(Default)]
pub struct ForgeMarkdown {
    /// What the gate's table compares a run with.
    pub baseline: Option<Receipt>,
}

impl ForgeMarkdown {
    pub fn table_of(&self, published: &Published) -> Option<GateTable> {
        Some(GateTable { receipt: published.receipt.clone()?, baseline: self.baseline.clone() })
    }
}

impl Markdown for ForgeMarkdown {
    fn draft_notice(&self) -> String {
        "> **A person must decide.** The tested pair moved sideways, \
         and this bump loses the commits listed below. \
         To accept that, add the label `pin rollback` and mark this ready for review.\n\n"
            .to_owned()
    }

    fn bump_review(&self, check: &Check) -> String {
        review::render(check, BODY_LIMIT, GateSection::Included)
    }

    fn culprit(&self, culprit: &Culprit) -> String {
        let page = culprit.home_page.as_deref();
        let pin = escape::markdown(&culprit.pin);
        let cells = escape::markdown(&clip(&culprit.cells.join(", "), 300));
        let run = culprit
            .run_page
            .as_deref()
            .map(|run| format!(" The {} has the evidence.", markdown::link("run's summary", run)))
            .unwrap_or_default();
        let Some(bad) = &culprit.first_bad else {
            return format!(
                "A bisection of {pin} could not name the one commit that fails {cells}.{run}\n"
            );
        };
        format!(
            "**The first bad commit of {pin} is {}:** {}\n\nIt fails {cells}, with a confidence of {}.{run}\n",
            markdown::commit(bad.id, page),
            escape::markdown(&clip(&bad.subject.to_string(), 200)),
            percent(culprit.confidence)
        )
    }

    fn bump_notes(&self, plan: &Plan, needs_gate: bool) -> String {
        let mut text = String::new();
        let notes = [plan.remarks(plan.all_notes()), plan.warnings.clone()].concat();
        let notes: Vec<String> = notes.iter().map(|note| clip(note, 200)).collect();
        if !notes.is_empty() {
            text += &format!("\n### Notes\n\n{}", markdown::text_list(&notes, 12));
        }
        if needs_gate {
            text += "\n### To verify it\n\nThe label `hw-gate` runs the gate on \
                     the self-hosted runners. By hand, check out this branch \
                     on a machine with the hardware and run `onebit-pins gate run --models DIR`.\n";
        }
        text
    }

    fn review(&self, check: &Result<Check>) -> String {
        match check {
            Ok(check) => review::render(check, PART_LIMIT, GateSection::Apart),
            Err(error) => {
                format!("## CANNOT TELL\n\n{}\n", escape::markdown(&clip(&error.to_string(), 2000)))
            }
        }
    }

    fn gate(&self, published: &Published) -> String {
        if let Some(table) = self.table_of(published) {
            if published.state != State::Pending {
                return table.markdown(PART_LIMIT);
            }
            let note = escape::markdown(&published.description);
            return format!("**Pending:** {note}\n\n{}", table.markdown(PART_LIMIT - 500));
        }
        let hint = published.error.as_ref().and_then(|error| error.hint.as_ref());
        format!(
            "**{}:** {}{}\n",
            escape::markdown(&published.context),
            escape::markdown(&clip(&published.description, 2000)),
            hint.map(|hint| format!(". To fix it: {}", escape::markdown(hint))).unwrap_or_default()
        )
    }

    fn failure(&self, error: &Error, notes: &[String], runs: usize, log: Option<&str>) -> String {
        let mut lines = vec![clip(&error.to_string(), 4000)];
        lines.extend(
            error.hint.iter().map(|hint| format!("To fix it: {hint}")).chain(notes.to_vec()),
        );
        let log = log.map(|page| format!(" ([its log]({page}))")).unwrap_or_default();
        format!(
            "It has failed on {} in a row. The last one{log} said:\n\n{}\n\
             This issue closes by itself when a run succeeds.\n",
            count(runs, "run"),
            markdown::text_list(&lines, 20)
        )
    }
}
