//! Builds one variant, incrementally, in a folder of its own.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::job::{Ending, Invocation};
use super::key::digest_of;
use super::{Outcome, program};
use crate::base::{Error, Result, disk, progress};

/// Runs the steps of one build.
pub struct Builder<'a> {
    pub name: &'a str,
    pub steps: Vec<Invocation>,
    pub folder: PathBuf,
    /// Identifies the sources: the key, and the private tree's commit.
    pub content: String,
    /// What cells will run from this folder.
    pub programs: Vec<PathBuf>,
}

/// What a build folder was last used for.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stamp {
    recipe: String,
    content: String,
    /// The files as the last steps left them. Empty while steps run, so an interrupted build goes on.
    products: Products,
}

/// Size and modification time, by path in the build folder.
type Products = BTreeMap<String, (u64, i64, i64)>;

impl Builder<'_> {
    /// `None` when it built; otherwise how that leaves each of its cells.
    pub fn build(&self, logs: &Path) -> Result<Option<Ending>> {
        let commands = self.steps.iter().map(|step| (&step.argv, &step.env, &step.folder));
        let recipe = digest_of(&commands.collect::<Vec<_>>())?;
        let stamp_file = self.folder.with_added_extension("json");
        // The stamp is written before the folder is made.
        if !stamp_file.exists() && self.folder.read_dir().is_ok_and(|mut it| it.next().is_some()) {
            let folder = self.folder.display();
            return Err(Error::invalid(format!("{folder} has files that the gate didn't make"))
                .hint(
                    "move them away, or set ONEBIT_PINS_GATE_DIR to a folder of the gate's own",
                ));
        }
        let before: Stamp = disk::read_json(&stamp_file).ok().flatten().unwrap_or_default();
        let is_reused =
            before.recipe == recipe && !self.steps.is_empty() && self.is_as_left(&before.products);
        if !is_reused {
            // Another recipe's cached options, such as the private tree, would live on.
            disk::remove(&self.folder)?;
        } else if before.content != self.content {
            // A program that the new sources don't make again must not be there to be tested.
            self.programs.iter().try_for_each(|program| disk::remove(program))?;
        }
        let stamp = Stamp { recipe, content: self.content.clone(), products: Products::new() };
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
        disk::write_json(&stamp_file, &Stamp { products: self.products(), ..stamp })?;
        Ok(failure)
    }

    /// A build tool takes a file that someone put there for up to date, since it is newer.
    fn is_as_left(&self, left: &Products) -> bool {
        let is_edited = |(path, now): &(String, _)| left.get(path).is_some_and(|then| then != now);
        let is_untouched = !self.products().into_iter().any(|product| is_edited(&product));
        if !is_untouched {
            progress::note(&format!(
                "the build folder of {} was edited; building it anew",
                self.name
            ));
        }
        is_untouched
    }

    /// Lists only programs, libraries and options, since a check may rewrite its logs in the folder.
    fn products(&self) -> Products {
        let product = |entry: walkdir::DirEntry| {
            let (path, file) = (entry.path(), entry.path().metadata().ok()?);
            let is_product = is_program(path)
                || path.extension().is_some_and(|it| it == "o" || it == "a" || it == "so")
                || entry.file_name() == "CMakeCache.txt";
            let name = path.strip_prefix(&self.folder).ok()?.to_string_lossy().into_owned();
            is_product.then_some((name, (file.len(), file.mtime(), file.mtime_nsec())))
        };
        walkdir::WalkDir::new(&self.folder).into_iter().flatten().filter_map(product).collect()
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
                    let is_machine_fault =
                        ["No space left on device", "Killed signal terminated program"]
                            .iter()
                            .any(|sign| tail.contains(sign));
                    let outcome = if is_machine_fault || finished.timed_out() {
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

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
}
