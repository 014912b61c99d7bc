//! The files outside the gate's tree that a build has read: headers, libraries and programs.
//!
//! They are known only after a build. So it is their changes that count, and not the list.
//! Stored results are compared by the digest of changes, so `cache prune` leaves the record alone.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::build_inputs;
use crate::base::{Result, disk};
use crate::exec::{Invocation, output};
use crate::gate::{Workspace, digest_of};

/// GCC adds the headers that it reads to the file that this names, unless it has a `-M` option.
pub const GCC_VARIABLE: &str = "SUNPRO_DEPENDENCIES";
/// In a build's log folder.
const LISTING: &str = "headers";

/// Those of one build, at any time.
pub struct OutsideFiles<'a> {
    workspace: &'a Workspace,
    file: PathBuf,
    known: KnownFiles,
}

#[derive(Default, Serialize, Deserialize)]
struct KnownFiles {
    versions: BTreeMap<String, Option<String>>,
    /// A digest of all the changes so far.
    changes: String,
}

/// For a step that runs a compiler by itself, and so leaves no list of headers in its folder.
pub fn ask_compilers_to_list(step: &mut Invocation, logs: &Path) {
    let listing = logs.join(LISTING).display().to_string();
    // GCC would take what follows a space for the name of a target.
    if !listing.contains(' ') {
        step.env.insert(GCC_VARIABLE.to_owned(), listing.clone());
    }
    step.env.insert("CC_PRINT_HEADERS".to_owned(), "1".to_owned());
    step.env.insert("CC_PRINT_HEADERS_FILE".to_owned(), listing);
}

impl<'a> OutsideFiles<'a> {
    pub fn of(workspace: &'a Workspace, build: &str) -> OutsideFiles<'a> {
        let file = workspace.work.join(format!("tools/{build}.json"));
        let known = disk::read_json(&file).ok().flatten().unwrap_or_default();
        OutsideFiles { workspace, file, known }
    }

    /// A digest that changes whenever one of the files does.
    pub fn changes(mut self) -> Result<String> {
        let version = |path: &String| (path.clone(), disk::version_of(Path::new(path)));
        let now: BTreeMap<_, _> = self.known.versions.keys().map(version).collect();
        if now != self.known.versions {
            self.known =
                KnownFiles { changes: digest_of(&(&self.known.changes, &now))?, versions: now };
            disk::write_json(&self.file, &self.known)?;
        }
        Ok(self.known.changes)
    }

    /// After a build in `folder` that began at `started`, whether or not it worked.
    pub fn add_those_read(mut self, folder: &Path, logs: &Path, started: SystemTime) -> Result<()> {
        for path in paths_read(folder, logs) {
            let file = Path::new(&path);
            if file.is_file() && self.is_outside(file) && !self.known.versions.contains_key(&path) {
                // The build may have read it before it changed, so the next run must see a change.
                let version = disk::version_of(file).filter(|_| !has_changed_since(file, started));
                self.known.versions.insert(path, version);
            }
        }
        disk::remove(&logs.join(LISTING))?;
        disk::write_json(&self.file, &self.known)
    }

    /// A tree's own path may have a link in it, and a header's may have `..`.
    fn is_outside(&self, file: &Path) -> bool {
        let Ok(real) = file.canonicalize() else { return false };
        let ours = [&self.workspace.work, &self.workspace.source]
            .into_iter()
            .chain(&self.workspace.private);
        !ours.filter_map(|it| it.canonicalize().ok()).any(|it| real.starts_with(it))
            && !real.starts_with("/proc")
    }
}

/// The absolute paths that the build's tools have noted down.
fn paths_read(folder: &Path, logs: &Path) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    let mut add = |path: &str| {
        if path.starts_with('/') && !paths.contains(path) {
            paths.insert(path.to_owned());
        }
    };
    build_inputs::each_ninja_input(folder, &mut add);
    let files = [folder, logs].into_iter().flat_map(walkdir::WalkDir::new).flatten();
    for file in files.filter(|it| it.file_type().is_file()).map(walkdir::DirEntry::into_path) {
        let is_named = |name: &str| file.file_name().is_some_and(|it| it == name);
        let has_extension = |extension: &str| file.extension().is_some_and(|it| it == extension);
        let paths_in: fn(&str) -> Vec<String> = if is_named("CMakeCache.txt") {
            value_of_setting
        } else if has_extension("d") || is_named(LISTING) {
            words_of_rule
        } else if file.starts_with(logs) {
            place_of_error
        } else {
            continue;
        };
        // A file that can't be read wasn't written by a compiler.
        let _ = output::open(&file).and_then(|text| {
            output::each_line(text, |line| paths_in(line).iter().for_each(|path| add(path)))
        });
    }
    paths
}

/// `CMAKE_C_COMPILER:FILEPATH=/usr/bin/cc`
fn value_of_setting(line: &str) -> Vec<String> {
    Vec::from_iter(line.split_once('=').map(|(_, value)| value.to_owned()))
}

/// `main.o: main.c /opt/my\ sdk/sdk.h \`, or Clang's one path on a line.
fn words_of_rule(line: &str) -> Vec<String> {
    let joined = line.replace("\\ ", "\0");
    let words = joined.split_whitespace().map(|word| word.replace('\0', " "));
    words.chain([line.to_owned()]).collect()
}

/// `/opt/sdk/sdk.h:3:1: error: …`. A compiler that fails may list no headers.
fn place_of_error(line: &str) -> Vec<String> {
    let is_error =
        line.contains(": error") || line.contains(": fatal error") || line.contains(": note");
    Vec::from_iter(line.split_once(':').filter(|_| is_error).map(|(path, _)| path.to_owned()))
}

fn has_changed_since(file: &Path, time: SystemTime) -> bool {
    let Ok(found) = file.metadata() else { return true };
    let seconds = found.ctime().try_into().unwrap_or(0);
    UNIX_EPOCH + Duration::new(seconds, found.ctime_nsec().try_into().unwrap_or(0)) > time
}
