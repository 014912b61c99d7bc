//! `checkout`.

use serde::Serialize;

use super::problems::write_problems;
use super::{Page, Report, Tone};
use crate::base::{Error, Exit};
use crate::pins::Problem;
use crate::pins::checkout::CheckedOut;

/// The result of `checkout`.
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
            let name = format!("{}:", done.name);
            let verb = if done.changed { "now" } else { "already" };
            match (&done.error, done.skipped) {
                (Some(error), _) => page.error(&error.clone().about(&done.name)),
                (None, Some(why)) => {
                    page.lead(Tone::Quiet, &name, format!("skipped, as git does: {why}"))
                }
                (None, None) => page.lead(Tone::Good, &name, format!("{verb} at {commit}")),
            }
        }
        write_problems(page, &self.problems);
    }

    fn exit(&self) -> Exit {
        let errors = self.checkouts.iter().filter_map(|done| done.error.as_ref().map(Error::exit));
        Exit::worst(errors.chain(self.problems.iter().map(Problem::exit)))
    }
}
