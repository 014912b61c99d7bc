//! The chat templates that moves change, each with its difference.

use super::Page;
use crate::base::escape;
use crate::base::text::count;
use crate::pins::Move;

/// On a terminal. `--json` has every line.
const SHOWN_LINES: usize = 200;

pub(super) fn write(page: &mut Page, step: &Move) {
    let mut shown = Vec::new();
    for template in step.templates.iter().filter(|it| it.needs_person()) {
        page.line(format!("    {}", template.describe()));
        // The quantisations of one model share their template.
        if !shown.contains(&&template.diff) {
            shown.push(&template.diff);
            for line in cut(&template.diff, SHOWN_LINES) {
                page.verbatim(format!("      {line}"));
            }
        }
    }
}

pub(super) fn section(moves: &[Move], limit: usize) -> Option<String> {
    let mut parts = Vec::new();
    let mut shown = Vec::new();
    for step in moves {
        for template in step.templates.iter().filter(|it| !it.diff.is_empty()) {
            if !shown.contains(&&template.diff) && shown.len() < limit {
                shown.push(&template.diff);
                let title = escape::markdown(&format!("{}: {}", step.pin, template.describe()));
                parts.push(format!("{title}\n\n{}", fenced(&cut(&template.diff, limit))));
            }
        }
    }
    (!parts.is_empty()).then(|| format!("### Chat templates\n\n{}", parts.join("\n")))
}

fn cut(lines: &[String], limit: usize) -> Vec<String> {
    let mut kept: Vec<String> = lines.iter().take(limit).cloned().collect();
    if lines.len() > limit {
        kept.push(format!("… and {} more, which --json has", count(lines.len() - limit, "line")));
    }
    kept
}

/// A pull request's body is read for our own marks, and may become a commit's message.
fn fenced(lines: &[String]) -> String {
    let safe = |line: &String| escape::for_github(line).replace("<!--", "<! --") + "\n";
    let text: String = lines.iter().map(safe).collect();
    let longest_run = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}diff\n{text}{fence}\n")
}
