//! Which files a build read, by Ninja's dependency log.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use crate::base::disk;
use crate::exec::Invocation;
use crate::exec::{output, program};

/// The sources and headers of some builds.
#[derive(Default)]
pub struct BuildInputs {
    /// Every ending of their paths and of their folders' paths, since a pin may be checked out
    /// anywhere.
    endings: HashSet<String>,
}

impl BuildInputs {
    /// Adds those of the build in `folder` and of its sub-builds.
    pub fn add_those_of(&mut self, folder: &Path) {
        each_ninja_input(folder, &mut |path| self.add(path));
    }

    fn add(&mut self, path: &str) {
        if self.endings.contains(path) {
            return;
        }
        for path in Path::new(path).ancestors().filter_map(Path::to_str) {
            let starts = path.match_indices('/').map(|(at, _)| at + 1).chain([0]);
            self.endings.extend(starts.map(|start| path[start..].to_owned()));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.endings.is_empty()
    }

    /// For a path in a pinned repository. A CMake file counts if sources beside it do.
    pub fn has(&self, path: &str) -> bool {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        match name == "CMakeLists.txt" || name.ends_with(".cmake") {
            true => self
                .endings
                .contains(folder.strip_suffix("cmake").unwrap_or(folder).trim_end_matches('/')),
            false => self.endings.contains(path),
        }
    }
}

/// Visits what Ninja's dependency logs in `folder` list. What can't be read is left out.
pub(super) fn each_ninja_input(folder: &Path, visit: &mut dyn FnMut(&str)) {
    let Some(Ok(logs)) = folder.parent().filter(|it| it.exists()).map(disk::temp_dir_in) else {
        return;
    };
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    for log in files.filter(|entry| entry.file_name() == ".ninja_deps") {
        let ninja = Invocation {
            // With -n it leaves its own files alone.
            argv: ["ninja", "-n", "-t", "deps"].map(str::to_owned).into(),
            folder: log.path().with_file_name(""),
            timeout: Duration::from_mins(1),
            ..Invocation::default()
        };
        let Ok(finished) = program::run(&ninja, logs.path(), "deps") else { continue };
        let _ = output::open(&finished.logs.out).and_then(|listing| {
            output::each_line(listing, |line| {
                line.strip_prefix("    ").into_iter().for_each(&mut *visit);
            })
        });
    }
}
