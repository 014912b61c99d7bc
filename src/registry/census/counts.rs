//! How many of the Hub's models have each architecture.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The `raw` part of the census file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(expecting = "an object with the counts")]
pub struct Counts {
    pub total: u64,
    pub no_arch: u64,
    pub pages: u64,
    /// Whether the Hub's list was read to its end.
    pub complete: bool,
    pub counts: IndexMap<String, u64>,
    /// Keys that another program has added.
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl Counts {
    /// Uploaders write their own `config`, so any other shape is a model with no architecture.
    pub fn add_page(&mut self, models: &[Value]) {
        self.pages += 1;
        for model in models {
            self.total += 1;
            match model["config"]["architectures"][0].as_str() {
                None | Some("") => self.no_arch += 1,
                Some(name) => *self.counts.entry(name.to_owned()).or_default() += 1,
            }
        }
    }

    /// By number, then by name.
    pub fn sort(&mut self) {
        self.counts.sort_by(|a, of_a, b, of_b| of_b.cmp(of_a).then_with(|| a.cmp(b)));
    }

    /// Whether the parts fit in the total, so that no share is over 100%.
    pub fn add_up(&self) -> bool {
        let parts = self.counts.values().try_fold(self.no_arch, |sum, &it| sum.checked_add(it));
        parts.is_some_and(|parts| parts <= self.total)
    }
}
