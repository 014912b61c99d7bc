//! The folder that `--out` names. Only what an earlier run wrote there is ever replaced.
//!
//! A journal lies in it from the start of a run until the tag is made. It names each file before
//! that is written or removed, so the run after a kill knows which files are its own.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, disk};
use crate::release::checksums::{self, Checksum};
use crate::release::label::{self, Label};
use crate::release::signature;

const JOURNAL: &str = ".onebit-pins-unfinished";

/// A folder that is absent, is empty, or has only files of ours.
pub struct OutFolder {
    pub path: PathBuf,
    /// The release or the rehearsal that is in it.
    pub held: Option<Held>,
    /// What a run that died there was about to release.
    pub unfinished: Option<Label>,
    files: BTreeSet<String>,
    is_new: bool,
}

/// A release whose files, as far as they are there, have the listed digests.
pub struct Held {
    pub label: Label,
    pub is_whole: bool,
    pub is_signed: bool,
}

/// One line of the journal.
#[derive(Serialize, Deserialize)]
struct Entry {
    /// `None` for a rehearsal.
    release: Option<Label>,
    files: BTreeSet<String>,
}

impl OutFolder {
    pub fn open(path: &Path) -> Result<OutFolder> {
        let path = std::path::absolute(path).map_err(|cause| Error::io("find", path, cause))?;
        let is_new = !path.exists();
        let mut files = BTreeSet::new();
        if !is_new {
            files.extend(checksums::names_in(&path).map_err(|error| error.hint("check --out"))?);
        }
        files.remove(JOURNAL);
        let journal = disk::read(&path.join(JOURNAL))?.unwrap_or_default();
        let mut unfinished = None;
        let mut ours = BTreeSet::new();
        for entry in journal.lines().filter_map(|line| serde_json::from_str::<Entry>(line).ok()) {
            unfinished = entry.release.or(unfinished);
            ours.extend(entry.files);
        }
        let held = held_in(&path, &mut ours);
        let is_foreign =
            |name: &&String| !ours.contains(*name) || !checksums::is_plain_file(&path.join(name));
        if let Some(name) = files.iter().find(is_foreign) {
            let fault = format!("{} has {name}, which is no part of this release", path.display());
            return Err(Error::refused(fault).hint("name a new or empty folder with --out"));
        }
        Ok(OutFolder { path, held, unfinished, files, is_new })
    }

    /// Marks the folder as unfinished.
    pub fn claim(&self, release: Option<Label>) -> Result<()> {
        disk::create_dir(&self.path)?;
        self.note(&Entry { release, files: self.files.clone() })
    }

    fn note(&self, entry: &Entry) -> Result<()> {
        let path = self.path.join(JOURNAL);
        let append = || {
            let line = serde_json::to_string(entry)? + "\n";
            File::options().append(true).create(true).open(&path)?.write_all(line.as_bytes())
        };
        append().map_err(|cause| Error::io("write", &path, cause))
    }

    /// The list goes first, so that the rest never passes for a release.
    pub fn clear(&mut self) -> Result<()> {
        disk::remove(&self.path.join(checksums::FILE_NAME))?;
        for name in std::mem::take(&mut self.files) {
            disk::remove(&self.path.join(name))?;
        }
        Ok(())
    }

    /// Replaces its files with those of `staging`. The list comes last.
    pub fn fill_from(&mut self, staging: &Path) -> Result<()> {
        self.clear()?;
        let mut names = checksums::names_in(staging)?;
        names.sort_by_key(|name| name == checksums::FILE_NAME);
        self.note(&Entry { release: None, files: names.iter().cloned().collect() })?;
        for name in names {
            let file = self.path.join(&name);
            self.files.insert(name.clone());
            std::fs::copy(staging.join(name), &file)
                .map_err(|cause| Error::io("write", &file, cause))?;
        }
        Ok(())
    }

    pub fn finish(&self) -> Result<()> {
        disk::remove(&self.path.join(JOURNAL))
    }

    /// After a failure, for a folder that has no release whose tag exists.
    pub fn abandon(&mut self) -> Result<()> {
        self.clear()?;
        self.finish()?;
        if self.is_new {
            // It stays if someone has put a file there meanwhile.
            let _ = std::fs::remove_dir(&self.path);
        }
        Ok(())
    }
}

/// Adds the release's files to `ours`.
fn held_in(folder: &Path, ours: &mut BTreeSet<String>) -> Option<Held> {
    let label = Label::in_folder(folder)?;
    let list = checksums::read_small(&folder.join(checksums::FILE_NAME)).ok()??;
    let listed = checksums::parse(&list).ok()?;
    let is_intact = |file: &&Checksum| {
        file.stays_inside()
            && checksums::is_plain_file(&folder.join(&file.name))
            && Checksum::of(folder, &file.name).is_ok_and(|found| found == **file)
    };
    let intact = Vec::from_iter(listed.iter().filter(is_intact).map(|file| file.name.clone()));
    if !intact.iter().any(|name| name == label::FILE_NAME) {
        return None;
    }
    let is_whole = intact.len() == listed.len();
    ours.extend(intact);
    ours.extend([checksums::FILE_NAME, signature::FILE_NAME].map(String::from));
    Some(Held { label, is_whole, is_signed: folder.join(signature::FILE_NAME).exists() })
}
