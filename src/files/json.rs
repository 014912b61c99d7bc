//! Finds where each value of a JSON file is, by its JSON Pointer.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::base::text::{range_in, without_bom};
use crate::base::{Error, Result, disk};

/// A key that is repeated has several ranges.
pub(super) type Pointers = HashMap<String, Vec<Range<usize>>>;

pub(super) fn pointers(path: &str, text: &str) -> Result<Pointers> {
    // Parsing it whole first reports the line of a syntax error, and limits the depth.
    disk::parse_json::<serde_json::Value>(path, text)?;
    let mut found = Pointers::new();
    let mut pending = vec![(String::new(), without_bom(text).trim())];
    while let Some((pointer, raw)) = pending.pop() {
        if raw.starts_with(['{', '[']) {
            let members = serde_json::Deserializer::from_str(raw).deserialize_any(Members);
            let members = members.map_err(|cause| Error::invalid(format!("{path}: {cause}")))?;
            for (key, value) in members.into_iter().rev() {
                let escaped = key.replace('~', "~0").replace('/', "~1");
                pending.push((format!("{pointer}/{escaped}"), value.get()));
            }
        }
        found.entry(pointer).or_default().push(range_in(text, raw));
    }
    Ok(found)
}

/// Lists the members of an object or an array, with repeated keys and without reading them.
struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(String, &'a RawValue)>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> std::result::Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut seq: A) -> std::result::Result<Self::Value, A::Error> {
        let items = std::iter::from_fn(|| seq.next_element().transpose());
        items.enumerate().map(|(index, item)| Ok((index.to_string(), item?))).collect()
    }
}
