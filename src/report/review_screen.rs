//! `review` on a terminal: the verdict and its reasons, on one screen.

use super::{Page, Tone};
use crate::base::Exit;
use crate::check::{Check, Finding, RuleOutcome};

/// The lines of one list, so that a long one leaves room for the others.
const LISTED: usize = 4;

/// What matters most comes first, since the end may be cut.
pub(super) fn write(page: &mut Page, check: &Check, verdict: &str) {
    let head = check.head.map_or("the index".to_owned(), |id| id.short());
    page.lead(Tone::of(check.exit()), verdict, format!("({head} against {})", check.base.short()));
    let (fine, open): (Vec<&Finding>, Vec<&Finding>) =
        check.rules.iter().partition(|finding| finding.outcome.exit() == Exit::Fine);
    for finding in &open {
        let label = format!("{}: {}", finding.rule, finding.outcome.name());
        page.lead(Tone::of(finding.outcome.exit()), &label, "");
        write_some(page, &finding.details);
        if let Some(fix) = finding.fixes.first() {
            page.lead(Tone::Strong, "  fix:", fix);
        }
    }
    let moves: Vec<String> = check.moves.iter().map(|step| step.headline()).collect();
    let highlights = super::impact::highlights(&check.impact);
    let mentions =
        check.old_versions.iter().map(|it| format!("{}: {}", it.position, it.line)).collect();
    for (title, lines) in [
        ("Moves", &moves),
        ("Not verified", &check.not_verified),
        ("Worth knowing", &highlights),
        ("The old version is still named", &mentions),
    ] {
        if !lines.is_empty() {
            page.lead(Tone::Strong, title, "");
            write_some(page, lines);
        }
    }
    let fixed = super::advisories::fixed(check);
    if !fixed.is_empty() {
        page.lead(Tone::Strong, "Advisories", "");
        write_some(page, &fixed);
    }
    if let Some(diff) = &check.registry {
        page.lead(Tone::Strong, "Registry:", diff.describe_counts());
    }
    let applied = fine.iter().filter(|finding| finding.outcome != RuleOutcome::NotApplicable);
    let passed: Vec<&str> = applied.map(|finding| finding.rule).collect();
    if !passed.is_empty() {
        page.lead(Tone::Good, "No objection:", passed.join(", "));
    }
    page.end_within_screen("For the whole review, in Markdown, pipe it to `less` or into a file.");
}

fn write_some(page: &mut Page, lines: &[String]) {
    let shown = if lines.len() > LISTED + 1 { LISTED } else { lines.len() };
    for line in &lines[..shown] {
        page.line(format!("  {line}"));
    }
    if shown < lines.len() {
        page.line(format!("  and {} more", lines.len() - shown));
    }
}
