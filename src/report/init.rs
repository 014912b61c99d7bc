//! `init`.

use super::problems::write_problems;
use super::{Page, Report, Tone};
use crate::setup::Initialised;

impl Report for Initialised {
    fn write(&self, page: &mut Page) {
        self.differences.iter().for_each(|difference| page.lines(difference));
        self.written.iter().for_each(|path| page.lead(Tone::Good, "wrote", path));
        self.removed.iter().for_each(|path| page.lead(Tone::Good, "removed", path));
        self.notes.iter().for_each(|note| page.line(note));
        write_problems(page, &self.problems);
        for error in self.unmanageable.iter().flat_map(|it| &it.error) {
            page.lead(Tone::Unsure, "not managed", &error.message);
        }
        if !self.not_understood.is_empty() {
            page.line(
                "These files look like pins or holds, and pins.toml says nothing about them. \
                 Add each as a `file` pin, a `hold_file` or a companion, or keep its own script:",
            );
            self.not_understood
                .iter()
                .for_each(|path| page.lead(Tone::Unsure, "not understood", path));
        }
    }
}
