//! The `[advisories]` table: where known vulnerabilities are looked up, and which don't count.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fault::{Checked, ensure};

const OSV: &str = "osv";

/// With this table, `check`, `review` and `bump` look up the advisories of the pins that move.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AdvisoriesConfig {
    /// "osv" for the API of osv.dev, or a folder of OSV records, from the repository's root.
    pub source: String,
    /// Advisories that don't count.
    pub ignore: Vec<IgnoredAdvisory>,
    /// Pins that aren't looked up, and are listed as not verified.
    pub unchecked: Vec<String>,
}

/// An advisory that doesn't count, and the reason.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IgnoredAdvisory {
    /// Its id, or any of its aliases.
    pub id: String,
    pub why: String,
}

impl Default for AdvisoriesConfig {
    fn default() -> AdvisoriesConfig {
        AdvisoriesConfig { source: OSV.to_owned(), ignore: Vec::new(), unchecked: Vec::new() }
    }
}

impl AdvisoriesConfig {
    /// `None` when the source is OSV's API.
    pub fn folder(&self) -> Option<&str> {
        (self.source != OSV).then_some(&self.source)
    }

    pub(super) fn validate(&self) -> Checked {
        let is_usable = !self.source.is_empty() && !self.source.contains("://");
        ensure(is_usable, &["advisories", "source"], "expected \"osv\", or a folder")?;
        for (at, ignored) in self.ignore.iter().enumerate() {
            let is_whole = !ignored.id.is_empty() && !ignored.why.trim().is_empty();
            let keys = ["advisories", "ignore", &at.to_string()];
            ensure(is_whole, &keys, "expected an `id`, and a reason as `why`")?;
        }
        Ok(())
    }
}
