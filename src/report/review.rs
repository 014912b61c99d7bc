//! `review`: the reviewer's verdict in Markdown, made only from what `check` computed.

use serde::Serialize;

use super::check::is_idle;
use super::markdown::{commit, folded, table, text_list};
use super::review_mentions;
use super::{GateTable, Page, Report, review_moves, review_screen};
use crate::base::Exit;
use crate::base::escape;
use crate::check::{Check, CheckVerdict, Finding};
use crate::registry::{Diff, RowChange};

/// A longer list is folded, to keep the first screen for the verdict.
const UNFOLDED: usize = 5;
/// Under the 65,536 characters of a pull request's body or comment, with room for a footer.
const SIZE_LIMIT: usize = 60_000;

/// The result of `review`.
#[derive(Serialize)]
pub struct Review {
    #[serde(flatten)]
    pub check: Check,
    pub markdown: String,
}

impl Review {
    pub fn of(check: Check) -> Review {
        Review { markdown: render(&check, SIZE_LIMIT, GateSection::Included), check }
    }
}

impl Report for Review {
    fn write(&self, page: &mut Page) {
        match page.results_height {
            Some(_) => review_screen::write(page, &self.check, verdict(&self.check)),
            None => page.lines(&self.markdown),
        }
    }

    fn exit(&self) -> Exit {
        self.check.exit()
    }
}

/// Where the gate's table goes.
#[derive(Clone, Copy, PartialEq)]
pub enum GateSection {
    Included,
    /// A comment has it in a part of its own.
    Apart,
}

/// Shortens every list until the whole is at most `size_limit` bytes.
pub fn render(check: &Check, size_limit: usize, gate: GateSection) -> String {
    let mut limit = 512;
    loop {
        let text = with_lists_of(check, limit, gate);
        if text.len() <= size_limit || limit == 0 {
            return crate::base::text::clip(&text, size_limit);
        }
        limit = limit * 3 / 4;
    }
}

fn verdict(check: &Check) -> &'static str {
    match check.verdict {
        CheckVerdict::Ready => "READY",
        CheckVerdict::NotReady => "NOT READY",
        CheckVerdict::CannotTell if check.awaits_gate => "WAITING FOR THE GATE",
        CheckVerdict::CannotTell => "CANNOT TELL",
    }
}

fn with_lists_of(check: &Check, limit: usize, gate: GateSection) -> String {
    let verdict = verdict(check);
    let head = check.head.map_or("The index".to_owned(), |id| commit(id, None));
    let mut sections =
        vec![format!("## {verdict}\n\n{head} against {}.\n", commit(check.base, None))];
    let is_open = |finding: &&Finding| finding.outcome.exit() != Exit::Fine;
    let open: Vec<String> =
        check.rules.iter().filter(is_open).map(|it| details(it, limit.clamp(3, 25))).collect();
    if !open.is_empty() {
        sections.push(format!("### Open\n\n{}", open.join("\n")));
    }
    if !check.not_verified.is_empty() {
        sections.push(format!(
            "### Not verified\n\n{}",
            folded_after_a_few(&check.not_verified, limit.max(10))
        ));
    }
    sections.extend(review_moves::summary(&check.moves, limit));
    sections.extend(super::templates::section(&check.moves, limit));
    sections.extend(super::advisories::section(check, limit));
    sections.extend(super::impact::section(&check.impact, limit));
    sections.extend(review_mentions::section(&check.old_versions, limit));
    sections.extend(check.registry.as_ref().map(|diff| registry_section(diff, limit)));
    if let Some(receipt) = check.receipt.clone().filter(|_| gate == GateSection::Included) {
        sections.push(GateTable { receipt, baseline: None }.markdown_summary(limit.min(30)));
    }
    sections.extend(review_moves::commits(check, limit));
    sections.push(rules_section(check, limit));
    sections.join("\n")
}

fn details(finding: &Finding, limit: usize) -> String {
    let fixes: Vec<String> = finding.fixes.iter().map(|fix| format!("To fix it: {fix}")).collect();
    let rule = finding.rule;
    let outcome = finding.outcome.name();
    format!(
        "*{rule}*: {outcome}\n\n{}{}",
        text_list(&finding.details, limit),
        text_list(&fixes, limit)
    )
}

fn folded_after_a_few(lines: &[String], limit: usize) -> String {
    match lines.split_at_checked(UNFOLDED).filter(|(_, rest)| rest.len() > 1) {
        Some((first, rest)) => {
            let more = folded(&format!("{} more", rest.len()), &text_list(rest, limit));
            format!("{}\n{more}", text_list(first, UNFOLDED))
        }
        None => text_list(lines, UNFOLDED + 1),
    }
}

fn rules_section(check: &Check, limit: usize) -> String {
    let (idle, applied): (Vec<_>, Vec<_>) = check.rules.iter().partition(|it| is_idle(it));
    let heading = ["rule", "result", ""].map(String::from).to_vec();
    let rows = applied.iter().map(|finding| {
        let emphasis = if finding.outcome.exit() == Exit::Fine { "" } else { "**" };
        vec![
            finding.rule.to_owned(),
            format!("{emphasis}{}{emphasis}", finding.outcome.name()),
            escape::markdown(&finding.summary),
        ]
    });
    let mut parts =
        vec![format!("### Rules\n\n{}", table(&[vec![heading], rows.collect()].concat()))];
    if !idle.is_empty() {
        let names: Vec<&str> = idle.iter().map(|finding| finding.rule).collect();
        parts.push(format!("Not applicable: {}.\n", names.join(", ")));
    }
    let has_remarks = |it: &&Finding| it.outcome.exit() == Exit::Fine && !it.details.is_empty();
    let remarks: Vec<String> =
        check.rules.iter().filter(has_remarks).map(|it| details(it, limit.max(3))).collect();
    if !remarks.is_empty() {
        parts.push(folded("What the rules saw", &remarks.join("\n")));
    }
    parts.join("\n")
}

fn registry_section(diff: &Diff, limit: usize) -> String {
    let row = |(change, row)| match change {
        RowChange::Added => format!("gains {row}"),
        RowChange::Removed => format!("loses {row}"),
        RowChange::Changed => format!("changes {row}"),
    };
    let rows: Vec<String> = diff.describe_rows().map(row).collect();
    let counts = escape::markdown(&diff.describe_counts());
    format!(
        "### Registry\n\n{counts}.\n{}{}",
        if rows.is_empty() { "" } else { "\n" },
        folded_after_a_few(&rows, limit)
    )
}
