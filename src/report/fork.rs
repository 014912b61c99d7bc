//! `fork sync`.

use super::{Page, Report, Tone};
use crate::bump::fork::SyncOutcome;

impl Report for SyncOutcome {
    fn write(&self, page: &mut Page) {
        let outcome = match (self.pushed, self.has_work) {
            _ if self.sync.held.is_some() => "held",
            (true, _) => "pushed",
            (false, true) => "would push; nothing was changed",
            (false, false) => "up to date",
        };
        page.lead(Tone::Good, &format!("{}:", self.sync.pin), outcome);
        for line in self.describe() {
            page.line(format!("  {line}"));
        }
        if self.pushed && self.sync.from != self.sync.to {
            page.line(format!(
                "The pin has not moved; `onebit-pins bump {}` moves it.",
                self.sync.pin
            ));
        }
    }
}
