//! Builds one variant, incrementally, in a folder of its own.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::job::{Ending, Invocation};
use super::key::digest_of;
use super::{Outcome, program};
use crate::base::{Result, disk, progress};

pub struct Builder<'a> {
    pub name: &'a str,
    pub steps: Vec<Invocation>,
    pub folder: PathBuf,
    /// Stands for the sources: the key, and the private tree's commit.
    pub content: String,
    /// What cells will run from this folder.
    pub programs: Vec<PathBuf>,
}

/// What a build folder was last used for.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Stamp {
    recipe: String,
    content: String,
}

impl Builder<'_> {
    /// `None` when it built; otherwise how that leaves each of its cells.
    pub fn build(&self, logs: &Path) -> Result<Option<Ending>> {
        let recipe = digest_of(
            &self
                .steps
                .iter()
                .map(|step| (&step.argv, &step.env, &step.folder))
                .collect::<Vec<_>>(),
        )?;
        let (stamp, stamp_file) = (
            Stamp { recipe, content: self.content.clone() },
            self.folder.with_added_extension("json"),
        );
        let before: Stamp = disk::read_json(&stamp_file).ok().flatten().unwrap_or_default();
        let is_reused = before.recipe == stamp.recipe && !self.steps.is_empty();
        if !is_reused {
            // Another recipe's cached options, such as the private tree, would live on.
            disk::remove(&self.folder)?;
        } else if before != stamp {
            // A program that the new sources don't make again must not be there to be tested.
            self.programs.iter().try_for_each(|program| disk::remove(program))?;
        }
        disk::write_json(&stamp_file, &stamp)?;
        let mut failure = self.run_steps(logs, "step")?;
        if failure.is_none() && is_reused && self.programs.iter().any(|program| !program.exists()) {
            progress::note(&format!(
                "the incremental build of {} left a program out; building it anew",
                self.name
            ));
            disk::remove(&self.folder)?;
            failure = self.run_steps(logs, "clean-step")?;
        }
        Ok(failure)
    }

    fn run_steps(&self, logs: &Path, prefix: &str) -> Result<Option<Ending>> {
        disk::create_dir(&self.folder)?;
        for (index, step) in self.steps.iter().enumerate() {
            let place = format!("step {} of {}", index + 1, self.steps.len());
            progress::note(&format!("building {}, {place}", self.name));
            let _task = progress::task(&format!("building {}", self.name));
            let (outcome, summary, log_tail) = match program::run(
                &step.clone().without_tokens(),
                logs,
                &format!("{prefix}-{}", index + 1),
            ) {
                Ok(finished) if finished.succeeded() => continue,
                Ok(finished) => {
                    let tail = finished.tail();
                    let is_the_box =
                        ["No space left on device", "Killed signal terminated program"]
                            .iter()
                            .any(|sign| tail.contains(sign));
                    let outcome = if is_the_box || finished.timed_out() {
                        Outcome::Incomplete
                    } else {
                        Outcome::Fail
                    };
                    (
                        outcome,
                        format!("the build failed at {place}: {}", finished.describe()),
                        Some(tail),
                    )
                }
                Err(error) => (Outcome::Incomplete, error.to_string(), None),
            };
            return Ok(Some(Ending { outcome, summary, log_tail, ..Ending::default() }));
        }
        Ok(None)
    }
}
