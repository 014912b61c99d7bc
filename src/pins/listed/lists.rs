//! Reads the list that `each.files` points to.

use super::fields::{MEMBER_LIMIT, Record};
use super::{ListedFile, RecordedDigest};
use crate::base::{Error, Result};
use crate::files::Node;
use crate::git::Snapshot;
use crate::pins::Pin;

impl Pin {
    /// The files that `each.files` lists for it. This asks no remote.
    pub fn declared_files(&self, snapshot: &Snapshot) -> Result<Vec<ListedFile>> {
        let Some(pointer) = self.rules.each.as_ref().and_then(|each| each.files.as_ref()) else {
            return Ok(Vec::new());
        };
        let mut files = Vec::new();
        for entry in self.entries_in(snapshot)? {
            let Some(list) = entry.get(pointer).filter(|it| !it.is_null()) else { continue };
            let Some(name) = list.string() else {
                files.extend(files_in(&list)?);
                continue;
            };
            // One name has its digest and its size beside it.
            let (parent, _) = pointer.rsplit_once('/').unwrap_or_default();
            let record = entry.get(parent).map(|it| Record::of_object(&it)).unwrap_or_default();
            let own = record.0.iter().find(|field| field.value.overlaps(&list.spot));
            files.push(record.file(own.map_or("", |it| it.name_stem()), &name, &list.spot));
        }
        Ok(files)
    }
}

/// `list` is an object with the files' names as its keys, or an array of objects or of names.
pub(super) fn files_in(list: &Node) -> Result<Vec<ListedFile>> {
    let malformed = |node: &Node, fault: &str| {
        Error::refused(fault)
            .about(node.spot.position())
            .hint("fix the list, or `files` in pins.toml")
    };
    if !list.is_object() && !list.is_array() {
        return Err(malformed(list, "this is no list of files"));
    }
    if list.member_count() > MEMBER_LIMIT {
        return Err(malformed(list, &format!("this lists over {MEMBER_LIMIT} files")));
    }
    let mut files = Vec::new();
    for (key, item) in list.members() {
        let record = if item.is_object() { Record::of_object(&item) } else { Record::default() };
        // In `"Q8_0": "m.gguf"` the key is a label, since no digest has a dot.
        let is_named_by_key = list.is_object() && !item.string().is_some_and(|it| it.contains('.'));
        let name = match is_named_by_key {
            true => Some(key),
            false => item.string().or_else(|| record.names("").into_iter().next()),
        };
        let name = name.ok_or_else(|| malformed(&item, "this file has no `name` or `path`"))?;
        let mut file = record.file("", &name, &item.spot);
        if is_named_by_key && item.string().is_some() {
            file.digests.push(RecordedDigest::read(&item.inner(), "", None));
        }
        files.push(file);
    }
    Ok(files)
}
