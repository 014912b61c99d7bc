//! `hold` and `unhold`.

use super::{Page, Report, Tone};
use crate::bump::hold::HoldResult;

impl Report for HoldResult {
    fn write(&self, page: &mut Page) {
        let pins = if self.entries.is_empty() { std::slice::from_ref(self) } else { &self.entries };
        for HoldResult { pin, hold, .. } in pins {
            let state = hold.as_ref().map_or("not held".to_owned(), |hold| {
                format!("held at {}: {}", hold.commit.short(), hold.why)
            });
            page.lead(Tone::Good, &format!("{pin}:"), state);
        }
        if let Some(file) = &self.file {
            page.line(format!("Commit {file} to make it so for everyone."));
        }
    }
}
