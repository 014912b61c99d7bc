//! `archive`.

use super::{Page, Report, Tone};
use crate::base::Exit;
use crate::base::text::count;
use crate::release::archive::Archive;

impl Report for Archive {
    fn write(&self, page: &mut Page) {
        let others = count(self.sources.len(), "pinned source");
        let summary = format!("{}/, with {others}", self.folder);
        page.lead(Tone::of(self.exit()), &format!("{}:", self.file.display()), summary);
        page.verbatim(format!("sha256 {}", self.sha256));
        if self.lacks_private {
            page.line("The private pins are left out.");
        }
        for omission in &self.left_out {
            page.warning(format!("{} is left out, because {}", omission.name, omission.why));
        }
        if self.exit() != Exit::Fine {
            page.lead(Tone::Unsure, "cannot tell", "if it builds with no network");
            page.hint("declare such a source first in your own CMake files, at a commit or a tag");
        }
    }

    fn exit(&self) -> Exit {
        let may_fail = self.left_out.iter().any(|omission| omission.may_be_needed);
        if may_fail { Exit::CannotTell } else { Exit::Fine }
    }
}
