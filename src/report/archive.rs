//! `archive`.

use super::{Page, Report, Tone};
use crate::base::text::count;
use crate::release::archive::Archive;

impl Report for Archive {
    fn write(&self, page: &mut Page) {
        let others = count(self.sources.len(), "pinned source");
        let summary = format!("{}/, with {others}", self.folder);
        page.lead(Tone::Good, &format!("{}:", self.file.display()), summary);
        page.verbatim(format!("sha256 {}", self.sha256));
        if self.lacks_private {
            page.line("The private pins are left out.");
        }
        for omission in &self.left_out {
            page.warning(format!("{} is left out, because {}", omission.name, omission.why));
        }
    }
}
