use super::Context;
use crate::base::{Exit, Result};
use crate::pins::checkout::{Job, Nested, check_out};
use crate::pins::{Pin, Place};
use crate::report::checkout::Checkouts;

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
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.settled_project()?;
        let index = project.repo.index()?;
        let pins = project.pins(&index)?;
        let named = self
            .names
            .iter()
            .map(|name| pins.members(pins.unit(name)?))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let is_wanted = |pin: &&Pin| match named.is_empty() {
            true => matches!(pin.place, Place::Gitlink(_)),
            false => named.iter().any(|it| it.name == pin.name),
        };
        let job =
            |pin| Job { pin, is_named: !named.is_empty(), nested: Nested::all_if(self.recursive) };
        let jobs: Vec<Job<'_>> = pins.pins.iter().filter(is_wanted).map(job).collect();
        let checkouts = check_out(project.cache()?, &index, &jobs);
        context.show(&Checkouts {
            checkouts,
            problems: if named.is_empty() { pins.problems.clone() } else { Vec::new() },
        })
    }
}
