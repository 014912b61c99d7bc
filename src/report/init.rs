//! `init`.

use super::problems::write_problems;
use super::{Page, Report, Tone};
use crate::setup::Initialised;

impl Report for Initialised {
    fn write(&self, page: &mut Page) {
        self.written.iter().for_each(|path| page.lead(Tone::Good, "wrote", path));
        self.notes.iter().for_each(|note| page.line(note));
        write_problems(page, &self.problems);
    }
}
