//! `check` and `doctor`: one line per rule, with its details and its fixes beneath.

use super::{Page, Report, Tone};
use crate::base::Exit;
use crate::check::{Check, Finding, RuleOutcome};
use crate::setup::Diagnosis;

impl Report for Check {
    fn write(&self, page: &mut Page) {
        let head = self.head.map_or("the index".to_owned(), |id| id.short());
        page.lead(Tone::Quiet, &format!("{head} against {}", self.base.short()), "");
        write_findings(page, &self.rules);
        if self.is_empty {
            page.line("nothing differs from the base; --base REV names an earlier one");
        } else if self.rules.iter().any(|it| it.rule == "direction" && is_idle(it)) {
            page.line("no pin moved");
        }
    }

    fn exit(&self) -> Exit {
        Check::exit(self)
    }
}

impl Report for Diagnosis {
    fn write(&self, page: &mut Page) {
        write_findings(page, &self.rules);
    }

    fn exit(&self) -> Exit {
        Exit::worst(self.rules.iter().map(|finding| finding.outcome.exit()))
    }
}

pub(super) fn is_idle(finding: &Finding) -> bool {
    finding.outcome == RuleOutcome::NotApplicable && finding.details.is_empty()
}

/// Those that have nothing to say share the last line.
fn write_findings(page: &mut Page, findings: &[Finding]) {
    for finding in findings.iter().filter(|finding| !is_idle(finding)) {
        let tone = match finding.outcome {
            RuleOutcome::NotApplicable => Tone::Quiet,
            outcome => Tone::of(outcome.exit()),
        };
        page.lead_two(
            tone,
            &format!("{:14}", finding.outcome.name()),
            &format!("{:10}", finding.rule),
            &finding.summary,
        );
        for detail in &finding.details {
            page.line(format!("    {detail}"));
        }
        for fix in &finding.fixes {
            page.lead(Tone::Strong, "    fix:", fix);
        }
    }
    let idle: Vec<&str> = findings.iter().filter(|it| is_idle(it)).map(|it| it.rule).collect();
    if !idle.is_empty() {
        page.lead(Tone::Quiet, RuleOutcome::NotApplicable.name(), idle.join(", "));
    }
}
