//! JSON: a value by its pointer, and the objects that name a repository or a download.

mod members;
mod node;
mod objects;
mod presets;

use std::sync::Arc;

use self::members::{Children, each_member};
pub use self::node::Node;
pub(super) use self::presets::presets;
use super::document::{Document, Parser, Spot};
use super::fetch::Fetch;
use super::inputs::{FETCH_LIMIT, Fault, Inputs};
use crate::base::text::{range_in, without_bom};
use crate::base::{Error, Result, disk};
use crate::config::{EntryPlace, JsonPointer};

const DEPTH_LIMIT: usize = 128;

/// A string of a JSON file.
pub(super) struct Member {
    /// Between its quotes.
    pub spot: Spot,
    pub value: String,
    /// The rest of its object, if that is about one dependency.
    pub object: Option<Fetch>,
}

/// The object that has a pin's value.
pub struct Entry {
    pub object: Spot,
    /// As they are written, which may be as `owner/name`.
    pub repositories: Vec<String>,
    pointer: String,
}

impl Entry {
    /// `None` unless the key of the value at `pointer` says that its object is about one dependency.
    pub fn at(document: &Arc<Document>, pointer: &str) -> Option<Entry> {
        let object = strings_at(document, pointer).ok()?.pop()?.object?.statement;
        Some(Entry {
            repositories: objects::repositories(&object),
            object,
            pointer: pointer.to_owned(),
        })
    }

    /// The entries of the innermost array that it is in, each with the pointer to its value.
    pub fn siblings(&self) -> impl Iterator<Item = (String, Entry)> {
        let steps: Vec<&str> = self.pointer.split('/').collect();
        let place = steps.iter().rposition(|step| step.parse::<usize>().is_ok());
        (0..FETCH_LIMIT).filter_map(move |index| {
            let (before, after) = steps.split_at(place?);
            let pointer = [before, &[&index.to_string()], &after[1..]].concat().join("/");
            Entry::at(&self.object.document, &pointer).map(|entry| (pointer, entry))
        })
    }
}

/// JSON has no comments, so people write them as members of the object.
pub(super) fn remarks_in(object: &Spot) -> Vec<String> {
    let mut remarks = Vec::new();
    each_member(object.text(), |key, value| {
        let key = key.trim_matches(['$', '_']).to_ascii_lowercase();
        if ["//", "#", "comment", "note", "reason", "why"].contains(&&*key) {
            remarks.extend(serde_json::from_str::<String>(value).ok());
        }
    });
    remarks
}

pub(super) fn read(document: &Arc<Document>, inputs: &mut Inputs<'_>) -> Vec<Fetch> {
    let mut fetches = Vec::new();
    if !["://", ":\\/", "git@", "\"repo"].iter().any(|mark| document.text.contains(mark)) {
        return fetches;
    }
    match children(document) {
        Ok(_) => objects::collect(document, top(document), 0, &mut fetches),
        Err(error) => inputs.reading.faults.push(Fault { document: Arc::clone(document), error }),
    }
    fetches
}

/// A key that is repeated has several.
pub(super) fn strings_at(document: &Arc<Document>, pointer: &str) -> Result<Vec<Member>> {
    let children = children(document)?;
    let text = &document.text;
    let mut key = String::new();
    let mut found = vec![(top(document), top(document))];
    for step in pointer.split('/').skip(1) {
        key = step.replace("~1", "/").replace("~0", "~");
        let within = |(_, parent)| children.named(text, parent, &key).map(move |it| (parent, it));
        found = found.into_iter().flat_map(within).collect();
    }
    let member = |(parent, raw): (&str, &str)| {
        let range = range_in(text, raw);
        let value = serde_json::from_str(raw).map_err(|_| {
            let position = document.position(range.start);
            Error::refused(format!("{position}: `{pointer}` is not a string"))
                .hint("point `json` in pins.toml at the commit or the tag itself")
        })?;
        let spot = document.spot(range.start + 1..range.end - 1);
        Ok(Member { spot, value, object: objects::around(document, parent, &key) })
    };
    found.into_iter().map(member).collect()
}

/// Nothing if the list has no such entry.
pub(super) fn revisions_of(document: &Arc<Document>, place: &EntryPlace) -> Result<Vec<Member>> {
    let pointer = &*place.revision;
    let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
    let mut members = Vec::new();
    for entry in Node::entries_at(document, place)? {
        let malformed = || {
            let position = entry.spot.position();
            Error::refused(format!("{position}: this entry has no commit or tag at `{pointer}`"))
                .hint("fix the entry, or `revision` in pins.toml")
        };
        let object = entry.get(parent).ok_or_else(malformed)?;
        let revisions = entry.all_at(pointer);
        if revisions.is_empty() {
            return Err(malformed());
        }
        for revision in revisions {
            members.push(Member {
                value: revision.string().ok_or_else(malformed)?,
                spot: revision.inner(),
                object: objects::around(document, object.spot.text(), key),
            });
        }
    }
    Ok(members)
}

/// The pointer to the value that has these bytes.
pub(super) fn pointer_to(spot: &Spot) -> Option<String> {
    let text = &spot.document.text;
    children(&spot.document).ok()?;
    let mut pointer = String::new();
    let mut raw = top(&spot.document);
    for _ in 0..DEPTH_LIMIT {
        let mut next = None;
        each_member(raw, |key, value| {
            if range_in(text, value).contains(&spot.range.start) {
                next = Some((JsonPointer::step(key), value));
            }
        });
        let Some((step, value)) = next else { return Some(pointer) };
        pointer += &format!("/{step}");
        raw = value;
    }
    None
}

fn top(document: &Document) -> &str {
    without_bom(&document.text).trim()
}

/// Fails, with the line, unless the whole document is JSON.
fn children(document: &Document) -> Result<&Children> {
    let parse = || {
        let checked = disk::parse_json::<members::Checked>(&document.path, &document.text);
        checked.map(|_| Children::default())
    };
    document.parsed(Parser::Json, parse).as_ref().map_err(Error::clone)
}
