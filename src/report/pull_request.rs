//! What we write on GitHub: a pull request's body, the one comment, and the failure issue.

use super::{inert, markdown, review};
use crate::base::Error;
use crate::base::text::count;
use crate::bump::Plan;
use crate::check::Check;

pub const COMMENT_MARKER: &str = "<!-- onebit-pins -->";
/// Two parts fit in the 65,536 characters of a comment.
pub const PART_LIMIT: usize = 32_000;
const BODY_LIMIT: usize = 58_000;
const GATE_MARKER: &str = "<!-- onebit-pins:gate -->";

/// The parts of the comment, each of which one command keeps up to date.
#[derive(Clone, Copy)]
pub enum Part {
    Review,
    Gate,
}

pub fn comment_with(before: &str, part: Part, text: &str) -> String {
    let (review, gate) = before.split_once(GATE_MARKER).unwrap_or((before, ""));
    let [review, gate] = match part {
        Part::Review => [text, gate],
        Part::Gate => [review, text],
    };
    format!("{}\n\n{GATE_MARKER}\n{}\n", review.trim(), gate.trim())
}

pub fn body(plan: &Plan, check: &Check, is_draft: bool, needs_gate: bool) -> String {
    let mut text = String::new();
    if is_draft {
        text += "> **A person must decide.** The tested pair moved sideways, \
                 and this bump loses the commits listed below. \
                 To accept that, add the label `pin rollback` and mark this ready for review.\n\n";
    }
    text += &review::render(check, BODY_LIMIT);
    let notes: Vec<String> = (super::bump::origin_lines(plan).chain(plan.notes.clone()))
        .chain(super::bump::skipped_lines(&plan.skipped))
        .chain(plan.warnings.clone())
        .map(|note| crate::base::text::clip(&note, 200))
        .collect();
    if !notes.is_empty() {
        text += &format!("\n### Notes\n\n{}", markdown::text_list(&notes, 12));
    }
    if needs_gate {
        text += "\n### To verify it\n\nThe label `hw-gate` runs the gate on \
                 the self-hosted runners. By hand, check out this branch \
                 on a box with the hardware and run `onebit-pins gate run --models DIR`.\n";
    }
    text
}

pub fn failure_marker(name: &str) -> String {
    format!("<!-- onebit-pins:failing {} -->", hex::encode(name))
}

pub fn failure_title(name: &str) -> String {
    crate::base::text::clip(&inert::for_github(&format!("The bump of {name} is failing")), 256)
}

/// `before` is the text so far, from which the count goes on.
pub fn failure_text(before: &str, plan: &Plan, error: &Error, run_page: Option<&str>) -> String {
    const START: &str = "It has failed on ";
    let earlier = before
        .split_once(START)
        .and_then(|(_, rest)| rest.split(' ').next()?.parse::<usize>().ok());
    let mut lines = vec![crate::base::text::clip(&error.to_string(), 4000)];
    lines.extend(
        error.hint.iter().map(|hint| format!("To mend it: {hint}")).chain(plan.notes.clone()),
    );
    let run = run_page.map(|page| format!(" ([its log]({page}))")).unwrap_or_default();
    format!(
        "{START}{} in a row. The last one{run} said:\n\n{}\n\
         This issue closes by itself when a run succeeds.\n",
        count(earlier.unwrap_or(0).saturating_add(1), "run"),
        markdown::text_list(&lines, 20)
    )
}

pub const RECOVERED: &str = "The bump works again.\n";
