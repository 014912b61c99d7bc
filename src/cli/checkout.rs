use super::Context;
use crate::base::{Exit, Result};
use crate::pins::checkout::check_out_named;
use crate::pins::checkout_guard::{Tolerance, compare_named};
use crate::report::checkout::{Checkouts, ComparedCheckouts};

/// Put submodule checkouts at their pins, without history; never discards edits
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins checkout hrx --recursive")]
pub struct Args {
    /// Pins or pairs [default: every submodule that git's settings don't leave out]
    #[arg(value_name = "PIN")]
    names: Vec<String>,
    /// Check out the submodules of submodules too
    #[arg(long)]
    recursive: bool,
    /// Change nothing, and fail if a checkout at any depth differs from its pin
    #[arg(long)]
    check: bool,
    /// With --check: also fail if a submodule isn't checked out
    #[arg(long, requires = "check")]
    require_all: bool,
    /// With --check: accept edited files in a checkout that is at its pin
    #[arg(long, requires = "check")]
    allow_edits: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.settled_project()?;
        let index = project.repo.index()?;
        let pins = project.pins(&index)?;
        if self.check {
            let tolerance =
                Tolerance { allows_absent: !self.require_all, allows_edits: self.allow_edits };
            let checkouts = compare_named(project.cache()?, &index, &pins, &self.names, tolerance)?;
            return context.show(&ComparedCheckouts { checkouts });
        }
        let checkouts =
            check_out_named(project.cache()?, &index, &pins, &self.names, self.recursive)?;
        let problems = if self.names.is_empty() { pins.problems } else { Vec::new() };
        context.show(&Checkouts { checkouts, problems })
    }
}
