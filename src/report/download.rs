//! `download`: a line for each file that is wrong or new, and the count.

use super::problems::write_problems;
use super::{Page, Report, Tone};
use crate::base::Exit;
use crate::base::text::count;
use crate::pins::download::{Download, LocalState};

impl Report for Download {
    fn write(&self, page: &mut Page) {
        for row in &self.files {
            let name = row.file.as_ref().map_or(row.pin.clone(), ToString::to_string);
            let label = format!("{name}:");
            match (&row.error, row.state) {
                (Some(error), _) => page.error(&error.clone().about(&name)),
                (None, Some(LocalState::Missing)) => page.lead(Tone::Bad, &label, "missing"),
                (None, Some(LocalState::Differs)) => {
                    page.lead(Tone::Bad, &label, "differs from its pin")
                }
                _ if row.downloaded => page.lead(Tone::Good, &label, "downloaded and verified"),
                _ => {}
            }
        }
        write_problems(page, &self.problems);
        let files = self.files.iter().filter(|row| row.file.is_some());
        let correct = files.clone().filter(|row| row.state == Some(LocalState::Correct)).count();
        let unlisted = self.files.len() - files.clone().count() + self.problems.len();
        let mut summary = format!("{correct} of {} as pinned", count(files.count(), "file"));
        if unlisted > 0 {
            summary += &format!(", and {} not checked", count(unlisted, "pin"));
        }
        page.lead(Tone::of(Download::exit(self)), &summary, "");
    }

    fn exit(&self) -> Exit {
        Download::exit(self)
    }
}
