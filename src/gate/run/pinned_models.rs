//! Holds a local model to the pin that lists its file, so that no digest is written down twice.

use std::path::Path;
use std::sync::OnceLock;

use crate::base::{Error, Result};
use crate::git::{Cache, Snapshot};
use crate::pins::download::LocalState;
use crate::pins::listed::ListedFile;
use crate::pins::{Pin, Pins};

/// The files that the pins of one content list. They are read when a model first needs them.
pub struct PinnedModels<'a> {
    cache: &'a Cache,
    pins: &'a Pins,
    snapshot: &'a Snapshot,
    /// The files of each pin in turn.
    listed: OnceLock<Result<Vec<Vec<ListedFile>>>>,
}

/// How plainly a path in the models folder stands for a listed file, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// A GGUF with a name of its own, in another folder.
    SameName,
    SamePath,
    /// Its path, under a folder that is named after the pin or the repository.
    UnderPin,
}

impl<'a> PinnedModels<'a> {
    pub fn of(cache: &'a Cache, pins: &'a Pins, snapshot: &'a Snapshot) -> PinnedModels<'a> {
        PinnedModels { cache, pins, snapshot, listed: OnceLock::new() }
    }

    /// Fails if the file `name` differs from the pins that are likest to it, and at least `least` so.
    pub fn ensure_right(
        &self,
        cache_root: &Path,
        folder: &Path,
        name: &str,
        least: Likeness,
    ) -> Result<()> {
        let mut matches = Vec::new();
        for (pin, files) in self.pins.pins.iter().zip(self.listed()?) {
            let repository = pin.source.url.slug().rsplit('/').next().unwrap_or_default();
            for file in files {
                let found = likeness(name, &[&pin.name, repository], &file.name);
                matches.extend(found.filter(|it| *it >= least).map(|it| (it, pin, file)));
            }
        }
        let best = matches.iter().map(|(likeness, ..)| *likeness).max();
        matches.retain(|(likeness, ..)| Some(*likeness) == best);
        for (_, pin, file) in &matches {
            let expected = pin.fetch_expected(self.cache, self.snapshot, file)?;
            if expected.compare(cache_root, &folder.join(name))? == LocalState::Correct {
                return Ok(());
            }
        }
        let Some((_, pin, file)) = matches.first() else { return Ok(()) };
        let fault = format!(
            "the model {name} differs from its pin {} at {}",
            pin.name,
            file.spot.position()
        );
        Err(Error::invalid(fault).hint(format!("onebit-pins download {} DIR", pin.name)))
    }

    fn listed(&self) -> Result<&[Vec<ListedFile>]> {
        let read = || {
            // An entry that can't be read may be the one that lists a model.
            let has_files = |table: &String| {
                let each = self.pins.config.pins.get(table).and_then(|it| it.each.as_ref());
                each.is_some_and(|each| each.files.is_some())
            };
            let mut problems = self.pins.problems.iter();
            if let Some(problem) = problems.find(|it| it.table.as_ref().is_some_and(has_files)) {
                return Err(problem.error.clone().cannot_tell());
            }
            let files_of = |pin: &Pin| pin.fetch_known_files(self.cache, self.snapshot);
            self.pins.pins.iter().map(files_of).collect()
        };
        self.listed.get_or_init(read).as_deref().map_err(Error::clone)
    }
}

fn likeness(model: &str, pin_names: &[&str], listed: &str) -> Option<Likeness> {
    let (model, listed) = (Path::new(model), Path::new(listed.trim_start_matches("./")));
    let model = model.strip_prefix(".").unwrap_or(model);
    let name = listed.file_name()?.to_str()?;
    // Every repository calls these the same.
    let is_generic = ["model", "mmproj", "ggml-model"].iter().any(|it| name.starts_with(it));
    if pin_names.iter().any(|pin| model.ends_with(Path::new(pin).join(listed))) {
        Some(Likeness::UnderPin)
    } else if model == listed {
        Some(Likeness::SamePath)
    } else if model.ends_with(name) && name.ends_with(".gguf") && !is_generic {
        Some(Likeness::SameName)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::Likeness::{SameName, SamePath, UnderPin};
    use super::likeness;

    #[test]
    fn a_name_that_every_model_has_counts_only_in_its_own_place() {
        for (model, listed, expected) in [
            ("acme/m/q/m.gguf", "q/m.gguf", Some(UnderPin)),
            ("big/m-GGUF/config.json", "config.json", Some(UnderPin)),
            ("./q/m.gguf", "q/m.gguf", Some(SamePath)),
            ("m.gguf", "q/m.gguf", Some(SameName)),
            ("other/config.json", "config.json", None),
            ("other/model.gguf", "model.gguf", None),
            ("xm.gguf", "m.gguf", None),
        ] {
            assert_eq!(likeness(model, &["acme/m", "m-GGUF"], listed), expected, "{model}");
        }
    }
}
