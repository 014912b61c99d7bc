//! Any value of a JSON file, with the bytes that spell it.

use std::sync::Arc;

use super::members::each_member;
use super::{children, top};
use crate::base::Result;
use crate::base::text::range_in;
use crate::config::EntryPlace;
use crate::files::document::{Document, Spot};

/// A value of a document that is known to be JSON.
#[derive(Clone)]
pub struct Node {
    pub spot: Spot,
}

impl Node {
    /// Fails, with the line, unless the whole document is JSON.
    pub fn root(document: &Arc<Document>) -> Result<Node> {
        children(document)?;
        Ok(Node { spot: document.spot(range_in(&document.text, top(document))) })
    }

    /// The entries that have the key of `place`. There are several where a key is repeated.
    pub fn entries_at(document: &Arc<Document>, place: &EntryPlace) -> Result<Vec<Node>> {
        let Some(list) = Node::root(document)?.get(&place.list) else { return Ok(Vec::new()) };
        let Some(pointer) = &place.key_at else {
            return Ok(if list.is_object() { list.named(&place.key) } else { Vec::new() });
        };
        let keyed = || {
            let entries = list.members().into_iter().map(|(_, entry)| entry);
            let keyed = entries.filter_map(|it| Some((it.key_at(pointer)?, it.spot.range)));
            keyed.collect()
        };
        let ranges = children(document)?.keyed(list.spot.range.start, pointer, &place.key, keyed);
        Ok(ranges.into_iter().map(|range| Node { spot: document.spot(range) }).collect())
    }

    /// The string at `pointer`, as the key of an entry. `owner/name:file` stands for `owner/name`.
    pub fn key_at(&self, pointer: &str) -> Option<String> {
        let text = self.get(pointer)?.string()?;
        let repository = text.split_once(':').map(|(before, _)| before);
        Some(repository.filter(|it| it.contains('/')).unwrap_or(&text).to_owned())
    }

    /// Of a repeated key, the last counts.
    pub fn get(&self, pointer: &str) -> Option<Node> {
        self.all_at(pointer).pop()
    }

    pub fn all_at(&self, pointer: &str) -> Vec<Node> {
        let mut found = vec![self.clone()];
        for step in pointer.split('/').skip(1) {
            let key = step.replace("~1", "/").replace("~0", "~");
            found = found.iter().flat_map(|parent| parent.named(&key)).collect();
        }
        found
    }

    fn named(&self, key: &str) -> Vec<Node> {
        let document = &self.spot.document;
        let Ok(children) = children(document) else { return Vec::new() };
        children.named(&document.text, self.spot.text(), key).map(|raw| self.part(raw)).collect()
    }

    /// The members of an object, or the items of an array under their numbers.
    pub fn members(&self) -> Vec<(String, Node)> {
        let mut members = Vec::new();
        each_member(self.spot.text(), |key, raw| members.push((key.to_owned(), self.part(raw))));
        members
    }

    /// This takes no memory, unlike a list of millions of members.
    pub fn member_count(&self) -> usize {
        let mut count = 0;
        each_member(self.spot.text(), |_, _| count += 1);
        count
    }

    fn part(&self, raw: &str) -> Node {
        let document = &self.spot.document;
        Node { spot: document.spot(range_in(&document.text, raw)) }
    }

    pub fn is_object(&self) -> bool {
        self.spot.text().starts_with('{')
    }

    pub fn is_array(&self) -> bool {
        self.spot.text().starts_with('[')
    }

    pub fn is_null(&self) -> bool {
        self.spot.text() == "null"
    }

    pub fn string(&self) -> Option<String> {
        serde_json::from_str(self.spot.text()).ok()
    }

    /// Its bytes, which for a string are those between the quotes.
    pub fn inner(&self) -> Spot {
        let Spot { document, range } = &self.spot;
        match self.spot.text().starts_with('"') {
            true => document.spot(range.start + 1..range.end - 1),
            false => self.spot.clone(),
        }
    }
}
