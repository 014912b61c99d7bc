//! Gaps: classes that a person found to be no alias of a known architecture, and that have a row.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Registry;
use crate::base::{Result, disk};

/// The reviewed classes, as `significant.json` lists them.
#[derive(Default, Deserialize)]
#[serde(expecting = "a JSON object")]
pub struct Reviewed {
    pub classes: IndexMap<String, ReviewedClass>,
}

/// One class in `significant.json`.
#[derive(Deserialize)]
#[serde(expecting = "an object that describes the class")]
pub struct ReviewedClass {
    #[serde(default)]
    mapped_ok: serde_json::Value,
}

/// How many classes were reviewed, and those that have a row without a reason.
#[derive(Serialize)]
pub struct Gaps {
    pub reviewed: usize,
    pub gaps: Vec<String>,
}

impl Reviewed {
    /// No file means that nothing has been reviewed.
    pub fn parse(name: &str, text: Option<&str>) -> Result<Reviewed> {
        text.map_or(Ok(Reviewed::default()), |text| disk::parse_json(name, text))
    }

    pub fn gaps_in(&self, registry: &Registry) -> Gaps {
        let has_reason = |review: &ReviewedClass| {
            review.mapped_ok.as_str().is_some_and(|reason| !reason.trim().is_empty())
        };
        let gaps = self.classes.iter().filter(|(name, review)| {
            registry.architectures.contains_key(*name) && !has_reason(review)
        });
        Gaps { reviewed: self.classes.len(), gaps: gaps.map(|(name, _)| name.clone()).collect() }
    }
}

impl Gaps {
    pub fn describe(name: &str) -> String {
        format!("{name} has a row, but was reviewed as no alias of a known architecture")
    }

    pub fn advice(significant: &str) -> String {
        format!(
            "check that the pinned backend implements it, \
             then give the reason as \"mapped_ok\" in {significant}"
        )
    }
}
