//! `release`, and `release verify`.

use super::{Page, Report, Tone};
use crate::base::Exit;
use crate::base::text::count;
use crate::release::{Release, Verification};

impl Report for Release {
    fn write(&self, page: &mut Page) {
        for build in &self.builds {
            let how =
                if build.tested_again { "built and tested again" } else { "as it was tested" };
            page.line(format!("packaged the build {}, {how}", build.name));
        }
        let signed = if self.signed { "signed" } else { "not signed" };
        page.line(format!("{} has SHA256SUMS ({signed}), which lists:", self.folder.display()));
        for file in &self.files {
            page.verbatim(format!("  {}", file.name));
        }
        write_caveats(page, &self.not_verified);
        let release = format!("{} at {}", self.tag, self.commit.short());
        if self.dry_run {
            page.lead(Tone::Good, "rehearsed", format!("{release}; nothing was tagged"));
        } else if self.was_tagged {
            page.lead(Tone::Good, "released", format!("{release}, which had that tag already"));
        } else {
            page.lead(Tone::Good, "released", format!("{release}, and tagged it"));
        }
        let Some(published) = &self.published else { return };
        for name in &published.removed {
            page.line(format!("removed {name}, which an earlier run had left in the draft"));
        }
        let already = if published.was_published { "already, with these files, " } else { "" };
        page.lead(Tone::Good, "published", format!("{already}at {}", published.url));
    }
}

impl Report for Verification {
    fn write(&self, page: &mut Page) {
        if let Some(label) = &self.release {
            page.line(format!("the files say that they are {} at {}", label.tag, label.commit));
        }
        let as_listed = format!("{} as listed in SHA256SUMS", count(self.files.len(), "file"));
        page.lead(Tone::Strong, "digests:", as_listed);
        if let Some(signer) = &self.signer {
            page.lead(Tone::Strong, "signature:", format!("by {signer}"));
        }
        if let Some(tests) = &self.tests {
            let passed = count(tests.passed.len(), "cell");
            page.lead(Tone::Strong, "tests:", format!("the statement says that {passed} passed"));
            if !tests.warned.is_empty() {
                page.lead(Tone::Unsure, "flaky or known to fail:", tests.warned.join(", "));
            }
        }
        write_caveats(page, &self.not_verified);
        for error in &self.errors {
            page.error(error);
        }
        match (self.exit(), &self.signer) {
            (Exit::Fine, Some(_)) => page.lead(Tone::Good, "verified", ""),
            (Exit::Fine, None) => page.lead(Tone::Unsure, "intact,", "but of unknown origin"),
            (Exit::Finding, _) => page.lead(Tone::Bad, "failed:", "don't trust these files"),
            (Exit::CannotTell, _) => page.lead(Tone::Unsure, "cannot tell", "if it is genuine"),
        }
    }

    fn exit(&self) -> Exit {
        Verification::exit(self)
    }
}

fn write_caveats(page: &mut Page, caveats: &[String]) {
    for caveat in caveats {
        page.lead(Tone::Unsure, "not verified:", caveat);
    }
}
