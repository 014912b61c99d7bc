//! Walks JSON without building its values, which would take many times the file's size.

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::Mutex;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::base::mutex::lock;
use crate::base::text::range_in;

/// The members of the containers that have been asked about, since many pins may share one.
#[derive(Default)]
pub(super) struct Children {
    hasher: RandomState,
    /// By the container's offset, and sorted by the hash of their keys.
    known: Mutex<HashMap<usize, Vec<Child>>>,
    /// By the container's offset, and the pointer to the member that has an entry's key.
    by_member: Mutex<HashMap<(usize, String), ByKey>>,
}

type ByKey = HashMap<String, Vec<Range<usize>>>;

struct Child {
    key_hash: u64,
    /// A file has at most 16 MiB, and may have millions of these.
    range: Range<u32>,
}

impl Children {
    /// The entries of a container that have `key` at `pointer`. `list` is asked once for all keys.
    pub fn keyed(
        &self,
        offset: usize,
        pointer: &str,
        key: &str,
        list: impl FnOnce() -> Vec<(String, Range<usize>)>,
    ) -> Vec<Range<usize>> {
        let mut known = lock(&self.by_member);
        let by_key = known.entry((offset, pointer.to_owned())).or_insert_with(|| {
            let mut by_key = ByKey::new();
            for (key, range) in list() {
                by_key.entry(key).or_default().push(range);
            }
            by_key
        });
        by_key.get(key).cloned().unwrap_or_default()
    }

    /// `parent` is a slice of `text`.
    pub fn named<'a>(
        &self,
        text: &'a str,
        parent: &'a str,
        key: &str,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        let mut known = lock(&self.known);
        let children = known.entry(range_in(text, parent).start).or_insert_with(|| {
            let mut count = 0;
            each_member(parent, |_, _| count += 1);
            let mut children = Vec::with_capacity(count);
            each_member(parent, |key, value| {
                let Range { start, end } = range_in(text, value);
                let key_hash = self.hasher.hash_one(key);
                children.push(Child { key_hash, range: start as u32..end as u32 });
            });
            children.sort_unstable_by_key(|it| (it.key_hash, it.range.start));
            children
        });
        let wanted = self.hasher.hash_one(key);
        let first = children.partition_point(|it| it.key_hash < wanted);
        let same = children[first..].iter().take_while(|it| it.key_hash == wanted).take(10_001);
        let values = same.map(|it| &text[it.range.start as usize..it.range.end as usize]);
        Vec::from_iter(values).into_iter()
    }
}

/// Visits the keys and the raw values of an object or an array. Anything else has none.
pub(super) fn each_member<'a>(raw: &'a str, visit: impl FnMut(&str, &'a str)) {
    if raw.starts_with(['{', '[']) {
        // The whole document has been checked, so this can't fail.
        let _ = serde_json::Deserializer::from_str(raw).deserialize_any(Members(visit));
    }
}

struct Members<F>(F);

impl<'a, F: FnMut(&str, &'a str)> Visitor<'a> for Members<F> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            self.0(&key, value.get());
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
        let mut index = 0usize;
        while let Some(item) = items.next_element::<&RawValue>()? {
            self.0(&index.to_string(), item.get());
            index += 1;
        }
        Ok(())
    }
}

/// Any JSON, of which nothing is kept. Unlike `IgnoredAny`, it is subject to the limit on depth.
pub(super) struct Checked;

impl<'a> Deserialize<'a> for Checked {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Checked, D::Error> {
        deserializer.deserialize_any(Checked)
    }
}

impl<'a> Visitor<'a> for Checked {
    type Value = Checked;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Checked, A::Error> {
        while map.next_entry::<Checked, Checked>()?.is_some() {}
        Ok(Checked)
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<Checked, A::Error> {
        while items.next_element::<Checked>()?.is_some() {}
        Ok(Checked)
    }

    fn visit_str<E>(self, _: &str) -> Result<Checked, E> {
        Ok(Checked)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Checked, E> {
        Ok(Checked)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Checked, E> {
        Ok(Checked)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Checked, E> {
        Ok(Checked)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Checked, E> {
        Ok(Checked)
    }

    fn visit_unit<E>(self) -> Result<Checked, E> {
        Ok(Checked)
    }
}
