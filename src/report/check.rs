//! `check`: one line per rule, with its details and its fixes beneath.

use super::{Page, Report, Tone};
use crate::base::Exit;
use crate::check::{Check, Outcome};

impl Report for Check {
    fn write(&self, page: &mut Page) {
        let head = self.head.map_or("the index".to_owned(), |id| id.short());
        page.lead(Tone::Quiet, &format!("{head} against {}", self.base.short()), "");
        for finding in &self.rules {
            let tone = if finding.outcome == Outcome::NotApplicable {
                Tone::Quiet
            } else {
                Tone::of(finding.outcome.exit())
            };
            page.lead_two(
                tone,
                &format!("{:14}", finding.outcome.name()),
                &format!("{:10}", finding.rule),
                &finding.summary,
            );
            finding.details.iter().for_each(|detail| page.line(format!("    {detail}")));
            finding.fixes.iter().for_each(|fix| page.lead(Tone::Strong, "    fix:", fix));
        }
        self.unreached.iter().for_each(|line| page.warning(line));
    }

    fn exit(&self) -> Exit {
        Check::exit(self)
    }
}
