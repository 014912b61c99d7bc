//! What changed between two registries.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Serialize;

use super::{Registry, Row};

/// The differences between an older registry and a newer one.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Diff {
    pub sources: IndexMap<String, FromTo<Option<String>>>,
    /// Every count, changed or not.
    pub counts: IndexMap<String, FromTo<usize>>,
    pub added: BTreeMap<String, Row>,
    pub removed: BTreeMap<String, Row>,
    pub changed: BTreeMap<String, FromTo<Row>>,
    /// GGUF architectures that a backend's runtime gained, as "backend: name".
    pub runtime_added: Vec<String>,
    pub runtime_removed: Vec<String>,
    /// Whether nothing changed but the recorded pins.
    pub pin_line_only: bool,
}

/// A value before and after.
#[derive(Clone, Debug, Serialize)]
pub struct FromTo<T> {
    pub from: T,
    pub to: T,
}

impl Diff {
    pub fn between(old: &Registry, new: &Registry) -> Diff {
        let only_in = |one: &Registry, other: &Registry| {
            let rows = one
                .architectures
                .iter()
                .filter(|(name, _)| !other.architectures.contains_key(*name));
            rows.map(|(name, row)| (name.clone(), row.clone())).collect()
        };
        let runtime_only_in = |one: &Registry, other: &Registry| {
            let mut names = Vec::new();
            for (backend, accepted) in &one.gguf_architectures {
                let lacks = |name: &&String| {
                    other.gguf_architectures.get(backend).is_some_and(|them| !them.contains(name))
                };
                names
                    .extend(accepted.iter().filter(lacks).map(|name| format!("{backend}: {name}")));
            }
            names
        };
        let mut diff = Diff {
            added: only_in(new, old),
            removed: only_in(old, new),
            runtime_added: runtime_only_in(new, old),
            runtime_removed: runtime_only_in(old, new),
            ..Diff::default()
        };
        for (name, to) in &new.architectures {
            if let Some(from) = old.architectures.get(name).filter(|from| *from != to) {
                diff.changed.insert(name.clone(), FromTo { from: from.clone(), to: to.clone() });
            }
        }
        for name in new.sources.keys().chain(old.sources.keys()) {
            let from = old.sources.get(name).cloned();
            let to = new.sources.get(name).cloned();
            if from != to {
                diff.sources.insert(name.clone(), FromTo { from, to });
            }
        }
        for name in new.counts.keys().chain(old.counts.keys()) {
            let from = old.counts.get(name).copied().unwrap_or(0);
            let to = new.counts.get(name).copied().unwrap_or(0);
            diff.counts.insert(name.clone(), FromTo { from, to });
        }
        diff.pin_line_only = !diff.sources.is_empty()
            && Registry { sources: old.sources.clone(), ..new.clone() } == *old;
        diff
    }

    /// In a few words, what the older side would need to become the newer.
    pub fn shortfall(&self) -> String {
        let groups: [(&str, Vec<&String>); 4] = [
            ("lacks", self.added.keys().chain(&self.runtime_added).collect()),
            ("shouldn't have", self.removed.keys().chain(&self.runtime_removed).collect()),
            ("is wrong about", self.changed.keys().collect()),
            ("records another pin for", self.sources.keys().collect()),
        ];
        let phrase = |(verb, names): &(&str, Vec<&String>)| {
            let shown: Vec<&str> = names.iter().take(5).map(|name| name.as_str()).collect();
            let rest = if names.len() > 5 {
                format!(" and {} more", names.len() - 5)
            } else {
                String::new()
            };
            (!names.is_empty()).then(|| format!("it {verb} {}{rest}", shown.join(", ")))
        };
        let phrases: Vec<String> = groups.iter().filter_map(phrase).collect();
        if phrases.is_empty() {
            "its counts or its layout differ".to_owned()
        } else {
            phrases.join("; ")
        }
    }

    /// The rows that are gone, or that a backend no longer accepts.
    pub fn lost(&self) -> Vec<&str> {
        let narrowed = self
            .changed
            .iter()
            .filter(|(_, row)| row.from.backends.iter().any(|it| !row.to.backends.contains(it)));
        self.removed.keys().chain(narrowed.map(|(name, _)| name)).map(|name| &**name).collect()
    }
}
