//! `init`.

use super::problems::write_problems;
use super::{Page, Report, Tone};
use crate::setup::Initialised;

impl Report for Initialised {
    fn write(&self, page: &mut Page) {
        for difference in &self.differences {
            page.lines(difference);
        }
        for path in &self.written {
            page.lead(Tone::Good, "wrote", path);
        }
        for path in &self.removed {
            page.lead(Tone::Good, "removed", path);
        }
        for note in &self.notes {
            page.line(note);
        }
        write_problems(page, &self.problems);
        for error in self.unmanageable.iter().flat_map(|it| &it.error) {
            page.lead(Tone::Unsure, "not managed", &error.message);
            // Other hints are the same for all, and the manual has them.
            if let Some(table) = error.hint.as_ref().filter(|hint| hint.contains('\n')) {
                page.lines(&format!("  {}", table.replace('\n', "\n    ")));
            }
        }
        if !self.not_understood.is_empty() {
            page.line(
                "These files look like pins or holds, and pins.toml says nothing about them. \
                 Add each as a `file` pin, a `hold_file` or a companion, or keep its own script:",
            );
            for path in &self.not_understood {
                page.lead(Tone::Unsure, "not understood", path);
            }
        }
    }
}
