//! `checkout`.

use serde::Serialize;

use super::problems::write_problems;
use super::{Page, Report, Tone};
use crate::base::{Error, Exit};
use crate::pins::Problem;
use crate::pins::checkout::CheckedOut;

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
