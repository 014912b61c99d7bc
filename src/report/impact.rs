//! `impact`, and what `bump` and `review` show of it.

use super::markdown::text_list;
use super::{Page, Report, Tone};
use crate::base::Exit;
use crate::base::text::count;
use crate::impact::{Impact, Impacts, Level};

impl Report for Impacts {
    fn write(&self, page: &mut Page) {
        if self.0.is_empty() {
            page.line("There is nothing to move.");
        }
        for impact in &self.0 {
            let range = format!("{} → {}", impact.from.short(), impact.to.short());
            let summary = match (impact.breaks, impact.looks) {
                (0, 0) => "nothing that we use changes".to_owned(),
                _ => counts(impact),
            };
            page.lead(
                Tone::of(impact.exit()),
                &format!("{}:", impact.pin),
                format!("{range}, {summary}"),
            );
            write_impact(page, impact, usize::MAX);
        }
    }

    fn exit(&self) -> Exit {
        Impacts::exit(self)
    }
}

fn counts(impact: &Impact) -> String {
    format!("{}, {} to look at", count(impact.breaks, "break"), impact.looks)
}

/// With at most `limit` findings.
pub(super) fn write_impact(page: &mut Page, impact: &Impact, limit: usize) {
    for finding in impact.foremost(limit) {
        let (tone, level) = match finding.level {
            Level::Breaks => (Tone::Bad, "  breaks"),
            Level::Look => (Tone::Unsure, "  look  "),
        };
        page.lead(tone, level, finding.describe());
        if let Some(commit) = finding.commit {
            let subject = finding.subject.as_deref().unwrap_or_default();
            page.line(format!("         since {} {subject}", commit.short()));
        }
    }
    if impact.breaks + impact.looks > impact.findings.len().min(limit) && limit != usize::MAX {
        page.line(format!("  impact: {} in all", counts(impact)));
    }
    for highlight in &impact.highlights {
        page.line(format!("  {highlight}"));
    }
    if let Some(command) = &impact.command {
        page.line(format!("  to stop before the first break: {command}"));
    }
}

/// The findings are under the rule's own heading, so this has the rest.
pub(super) fn highlights(impacts: &Impacts) -> Vec<String> {
    let of_pin = |impact: &Impact| {
        Vec::from_iter(impact.highlights.iter().map(|it| format!("{}: {it}", impact.pin)))
    };
    impacts.0.iter().flat_map(of_pin).collect()
}

pub(super) fn section(impacts: &Impacts, limit: usize) -> Option<String> {
    let lines = highlights(impacts);
    (!lines.is_empty())
        .then(|| format!("### Worth knowing\n\n{}", text_list(&lines, limit.clamp(3, 15))))
}
