//! The commands whose results are a line per item: `init`, `hold`, `checkout` and `headers`.

use serde::Serialize;

use super::{Page, Report, Tone};
use crate::base::text::count;
use crate::base::{Error, Exit};
use crate::bump::hold::Holding;
use crate::check::headers::{MEND_MISSING, MEND_UNKNOWN, Survey};
use crate::pins::Problem;
use crate::pins::checkout::CheckedOut;
use crate::setup::Initialised;

pub(super) fn write_problems(page: &mut Page, problems: &[Problem]) {
    for problem in problems {
        match problem.is_leftover {
            true => page.warning(problem.error.to_string()),
            false => page.error(&problem.error),
        }
    }
}

impl Report for Initialised {
    fn write(&self, page: &mut Page) {
        self.written.iter().for_each(|path| page.lead(Tone::Good, "wrote", path));
        self.notes.iter().for_each(|note| page.line(note));
        write_problems(page, &self.problems);
    }
}

impl Report for Holding {
    fn write(&self, page: &mut Page) {
        let state = self.hold.as_ref().map_or("not held".to_owned(), |hold| {
            format!("held at {}: {}", hold.commit.short(), hold.why)
        });
        page.lead(Tone::Good, &format!("{}:", self.pin), state);
        self.file
            .iter()
            .for_each(|file| page.line(format!("Commit {file} to make it so for everyone.")));
    }
}

#[derive(Serialize)]
pub struct Checkouts {
    pub checkouts: Vec<CheckedOut>,
    pub problems: Vec<Problem>,
}

impl Report for Checkouts {
    fn write(&self, page: &mut Page) {
        if self.checkouts.is_empty() && self.problems.is_empty() {
            page.line("This repository has no submodules.");
        }
        for done in &self.checkouts {
            let commit = done.commit.map(|id| id.short()).unwrap_or_default();
            match &done.error {
                Some(error) => page.error(&error.clone().about(&done.name)),
                None => page.lead(
                    Tone::Good,
                    &format!("{}:", done.name),
                    format!("{} {commit}", if done.changed { "now at" } else { "already at" }),
                ),
            }
        }
        write_problems(page, &self.problems);
    }

    fn exit(&self) -> Exit {
        let errors = self.checkouts.iter().filter_map(|done| done.error.as_ref().map(Error::exit));
        Exit::worst(errors.chain(self.problems.iter().map(Problem::exit)))
    }
}

impl Report for Survey {
    fn write(&self, page: &mut Page) {
        self.fixed.iter().for_each(|path| page.lead(Tone::Good, "fixed", path));
        for (paths, fault, mend) in [
            (&self.missing, "no licence header:", MEND_MISSING),
            (&self.unknown_type, "no known comment style:", MEND_UNKNOWN),
        ] {
            paths.iter().for_each(|path| page.lead(Tone::Bad, fault, path));
            if !paths.is_empty() {
                page.hint(mend);
            }
        }
        self.errors.iter().for_each(|error| page.error(error));
        page.lead(Tone::of(self.exit()), &count(self.compared, "file"), "compared");
    }

    fn exit(&self) -> Exit {
        Survey::exit(self)
    }
}
