//! Reads a folder of OSV records, from the disk or from a commit.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::record::Record;
use crate::base::text::{clip, count, without_bom};
use crate::base::threads::DEFAULT_STACK;
use crate::base::{Error, Result, parallel};
use crate::git::Snapshot;

const SIZE_LIMIT: usize = 32 << 20;

/// What a folder holds.
pub struct Records {
    pub records: Vec<Arc<Record>>,
    /// Set if some file is no record. It may have been about any pin.
    pub fault: Option<Error>,
}

pub fn read_disk(folder: &Path) -> Result<Records> {
    collect(&folder.to_string_lossy(), parse_files(&files_in(folder)?)?)
}

/// The records that `snapshot` has in `folder`, and those on disk there that git doesn't track.
/// So a change can neither remove nor add the one that decides it.
pub fn read_for_policy(snapshot: &Snapshot, folder: &str) -> Result<Records> {
    let root = snapshot.repo().root();
    let on_disk = root.join(folder);
    let is_inside = |path: &&str| {
        let file = root.join(path);
        let inner = file.strip_prefix(&on_disk);
        is_record(path) && inner.is_ok_and(|it| !it.iter().any(is_hidden))
    };
    let committed: Vec<&str> = snapshot.entries().map(|(path, _)| path).filter(is_inside).collect();
    let mut parsed = Vec::new();
    snapshot.each_file(&committed, SIZE_LIMIT, |path, _, bytes| parsed.push(parse(path, bytes)))?;
    if committed.is_empty() || on_disk.exists() {
        let index = snapshot.repo().index()?;
        let staged = index.entries().map(|(path, _)| path).filter(is_inside);
        let tracked: HashSet<PathBuf> = staged.chain(committed).map(|it| root.join(it)).collect();
        let mut files = files_in(&on_disk)?;
        files.retain(|file| !tracked.contains(file));
        parsed.extend(parse_files(&files)?);
    }
    collect(folder, parsed)
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_shown = |entry: &walkdir::DirEntry| entry.depth() == 0 || !is_hidden(entry.file_name());
    let walk = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(is_shown) {
        let entry = entry.map_err(|cause| Error::io("read the records in", folder, cause))?;
        if entry.file_type().is_file() && is_record(&entry.file_name().to_string_lossy()) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

fn parse_files(files: &[PathBuf]) -> Result<Vec<Result<Record>>> {
    let read = |path: &PathBuf| {
        let failed = |cause| Error::io("read", path, cause);
        if path.metadata().map_err(failed)?.len() > SIZE_LIMIT as u64 {
            return Err(Error::io("read", path, "it is over the limit of 32 MiB"));
        }
        parse(&path.to_string_lossy(), &std::fs::read(path).map_err(failed)?)
    };
    parallel::map_with_stack(files.iter(), DEFAULT_STACK, read)
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn is_record(name: &str) -> bool {
    [".json", ".yaml", ".yml"].iter().any(|end| name.ends_with(end))
}

fn parse(name: &str, bytes: &[u8]) -> Result<Record> {
    let text = String::from_utf8_lossy(bytes);
    let text = without_bom(&text);
    let parsed = match name.ends_with(".json") {
        true => serde_json::from_str(text).map_err(|cause| cause.to_string()),
        false => serde_yaml_ng::from_str(text).map_err(|cause| cause.to_string()),
    };
    parsed
        .map_err(|cause| Error::invalid(format!("{name} is no OSV record: {}", clip(&cause, 200))))
}

fn collect(folder: &str, parsed: Vec<Result<Record>>) -> Result<Records> {
    if parsed.is_empty() {
        return Err(Error::invalid(format!("{folder} has no OSV records"))
            .hint("it needs a .json or .yaml file for each record; unpack an archive first"));
    }
    let mut records = Vec::new();
    let mut faults = Vec::new();
    for file in parsed {
        match file {
            Ok(record) if record.ranges.is_empty() => {}
            Ok(record) => records.push(Arc::new(record)),
            Err(fault) => faults.push(fault),
        }
    }
    let fault = faults.first().map(|first| {
        let subject = format!("{} of records can't be read", count(faults.len(), "file"));
        first.clone().about(subject).hint("replace or remove that file").cannot_tell()
    });
    Ok(Records { records, fault })
}
