//! `headers check` and `headers fix`.

use super::{Page, Report, Tone};
use crate::base::Exit;
use crate::base::text::count;
use crate::check::headers::{FIX_DOUBLED, FIX_MISSING, FIX_UNKNOWN, HeaderReport};

impl Report for HeaderReport {
    fn write(&self, page: &mut Page) {
        for path in &self.fixed {
            page.lead(Tone::Good, "fixed", path);
        }
        for (paths, fault, fix) in [
            (&self.missing, "no licence header:", FIX_MISSING),
            (&self.doubled, "the header twice:", FIX_DOUBLED),
            (&self.unknown_type, "no known comment style:", FIX_UNKNOWN),
        ] {
            for path in paths {
                page.lead(Tone::Bad, fault, path);
            }
            if !paths.is_empty() {
                page.hint(fix);
            }
        }
        for error in &self.errors {
            page.error(error);
        }
        page.lead(Tone::of(self.exit()), &count(self.compared, "file"), "compared");
    }

    fn exit(&self) -> Exit {
        HeaderReport::exit(self)
    }
}
