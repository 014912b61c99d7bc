//! Builds one variant in a folder of its own.
//!
//! Build tools keep old options and old products, so a folder is used again only if it has a
//! finished build of exactly the same inputs. Otherwise it starts empty.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::as_built::AsBuilt;
use super::ccache;
use super::cell::machine_fault;
use super::outside::OutsideFiles;
use super::outside_paths::HeaderListing;
use super::passes::Passes;
use super::request::Reuse;
use super::sources::SourceTrees;
use crate::base::{Result, disk, progress};
use crate::exec::{Invocation, program, stamp_file};
use crate::gate::{Measurement, Outcome, Workspace, digest_of};

/// Runs the steps of one build.
pub struct Builder<'a> {
    pub name: &'a str,
    pub workspace: &'a Workspace,
    pub steps: &'a [Invocation],
    /// Identifies the sources.
    pub content: String,
    /// Identifies the compilers.
    pub toolchain: &'a str,
    pub reuse: Reuse,
}

/// What came of asking for a build.
pub enum Built {
    Already,
    Now,
    /// With how that leaves each of its cells.
    Failed(Box<Measurement>),
}

/// What a build folder was last used for.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stamp {
    recipe: String,
    /// `None` unless the folder has a whole build, which started empty.
    finished: Option<FinishedBuild>,
}

#[derive(Serialize, Deserialize)]
struct FinishedBuild {
    content: String,
    toolchain: String,
    files: AsBuilt,
}

impl Builder<'_> {
    /// `ensure_as_keyed` looks at what the steps have fetched into a folder.
    pub fn build(
        &self,
        sources: &SourceTrees<'_>,
        logs: &Path,
        ensure_as_keyed: &dyn Fn(&Path) -> Result<()>,
    ) -> Result<Built> {
        let folder = self.workspace.build_folder(self.name);
        let stamp_file = stamp_file(&folder)?;
        if self.reuse == Reuse::IfSame && self.restore()? {
            return Ok(Built::Already);
        }
        Passes::of(self.workspace, self.name).forget()?;
        let mut stamp = Stamp { recipe: self.recipe()?, finished: None };
        if self.reuse != Reuse::Incremental || self.stamp_of_same_recipe()?.is_none() {
            disk::write_json(&stamp_file, &Stamp::default())?;
            disk::remove(&folder)?;
        }
        disk::write_json(&stamp_file, &stamp)?;
        disk::create_dir(&folder)?;
        let listing = HeaderListing::in_logs(logs)?;
        let mut failure = self.run_steps(&folder, logs, &listing);
        if !self.steps.is_empty() {
            let outside = OutsideFiles::of(self.workspace, self.name);
            outside.add_those_read(self.steps, &folder, logs, &stamp_file)?;
            if let Err(error) = ensure_as_keyed(&folder) {
                failure = Some(Measurement { unbuilt: true, ..Measurement::incomplete(error) });
            }
        }
        sources.ensure_unchanged()?;
        // What the steps wrote among the sources may be gone by the next run.
        let is_whole = failure.is_none() && !self.steps.is_empty() && !sources.has_leftovers()?;
        if is_whole && self.reuse != Reuse::Incremental {
            let content = self.content.clone();
            let toolchain = self.toolchain.to_owned();
            let files = AsBuilt::of(&[folder]);
            stamp.finished = Some(FinishedBuild { content, toolchain, files });
            disk::write_json(&stamp_file, &stamp)?;
        }
        Ok(failure.map_or(Built::Now, |measured| Built::Failed(Box::new(measured))))
    }

    fn recipe(&self) -> Result<String> {
        let steps = self.steps.iter();
        digest_of(&Vec::from_iter(
            steps.map(|it| (&it.argv, &it.env, it.input_variables(), &it.folder)),
        ))
    }

    fn stamp_of_same_recipe(&self) -> Result<Option<Stamp>> {
        let file = stamp_file(&self.workspace.build_folder(self.name))?;
        let recipe = self.recipe()?;
        Ok(disk::read_json::<Stamp>(&file).ok().flatten().filter(|it| it.recipe == recipe))
    }

    /// Puts the folder back as the build left it, if that build is of the same inputs and is whole.
    pub fn restore(&self) -> Result<bool> {
        let Some(built) = self.stamp_of_same_recipe()?.and_then(|stamp| stamp.finished) else {
            return Ok(false);
        };
        let folder = self.workspace.build_folder(self.name);
        if built.content != self.content || built.toolchain != self.toolchain {
            return Ok(false);
        }
        let is_restored = built.files.compare(&[folder]).undo()?;
        if !is_restored {
            progress::note(&format!(
                "the build folder of {} was edited; building it anew",
                self.name
            ));
        }
        Ok(is_restored)
    }

    /// Returns how the first step that fails leaves the build's cells.
    fn run_steps(
        &self,
        folder: &Path,
        logs: &Path,
        listing: &HeaderListing,
    ) -> Option<Measurement> {
        for (index, step) in self.steps.iter().enumerate() {
            let place = format!("step {} of {}", index + 1, self.steps.len());
            progress::note(&format!("building {}, {place}", self.name));
            let _task = progress::task(&format!("building {}", self.name));
            let mut step = step.clone();
            listing.ask_for_in(&mut step);
            let prepared =
                ccache::apply(&mut step, self.toolchain, self.reuse, &self.workspace.work);
            let name = format!("step-{}", index + 1);
            let finished = match prepared.and_then(|()| program::run(&step, logs, &name)) {
                Ok(finished) if finished.succeeded() => continue,
                Ok(finished) => finished,
                Err(error) => {
                    return Some(Measurement { unbuilt: true, ..Measurement::incomplete(error) });
                }
            };
            let is_machines = machine_fault::is_of_step(&step, &finished, folder);
            return Some(Measurement {
                outcome: if is_machines { Outcome::Incomplete } else { Outcome::Fail },
                summary: format!("the build failed at {place}: {}", finished.describe()),
                log_tail: Some(finished.logs.excerpt()),
                unbuilt: true,
                ..Measurement::default()
            });
        }
        None
    }
}
