//! `checkout`.

use serde::Serialize;

use super::problems::write_problems;
use super::{Page, Report, Tone};
use crate::base::{Error, Exit};
use crate::git::CheckoutState;
use crate::pins::Problem;
use crate::pins::checkout::CheckedOut;
use crate::pins::checkout_guard::Compared;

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

/// The result of `checkout --check`.
#[derive(Serialize)]
pub struct ComparedCheckouts {
    pub checkouts: Vec<Compared>,
}

impl ComparedCheckouts {
    fn are_all_absent(&self) -> bool {
        let is_absent =
            |it: &Compared| it.checkout == Some(CheckoutState::Absent) && it.error.is_none();
        !self.checkouts.is_empty() && self.checkouts.iter().all(is_absent)
    }
}

impl Report for ComparedCheckouts {
    fn write(&self, page: &mut Page) {
        if self.checkouts.is_empty() {
            page.line("This repository has no submodules.");
        }
        for compared in &self.checkouts {
            let name = format!("{}:", compared.name);
            match (&compared.error, compared.checkout) {
                (Some(error), _) => page.error(&error.clone().about(&compared.name)),
                (None, Some(CheckoutState::AtPin)) => page.lead(Tone::Good, &name, "at the pin"),
                (None, Some(CheckoutState::Edited { .. })) => {
                    page.lead(Tone::Unsure, &name, "at the pin, with edits")
                }
                (None, _) => page.lead(Tone::Quiet, &name, "not checked out"),
            }
        }
        if self.are_all_absent() {
            let error = Error::invalid("no submodule is checked out, so nothing was compared");
            page.error(&error.hint("onebit-pins checkout --recursive"));
        }
    }

    fn exit(&self) -> Exit {
        if self.are_all_absent() {
            return Exit::CannotTell;
        }
        Exit::worst(self.checkouts.iter().filter_map(|it| it.error.as_ref().map(Error::exit)))
    }
}
