//! An OSV record, cut down to what says which commits it affects.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::git::Url;

/// One database's account of one vulnerability.
#[derive(Deserialize)]
#[serde(from = "Written")]
pub struct Record {
    pub id: String,
    pub aliases: Vec<String>,
    pub summary: String,
    pub is_withdrawn: bool,
    /// A withdrawn record has none.
    pub ranges: Vec<WrittenRange>,
}

/// The commits of one repository that a record affects.
pub struct WrittenRange {
    pub repository: Option<Url>,
    /// Empty when the record gives only version numbers.
    pub events: Vec<Event>,
}

/// A commit at which a range starts or ends.
#[derive(Deserialize)]
pub struct Event {
    pub introduced: Option<String>,
    pub fixed: Option<String>,
    pub last_affected: Option<String>,
    pub limit: Option<String>,
}

#[derive(Deserialize)]
struct Written {
    id: String,
    aliases: Option<Vec<String>>,
    summary: Option<String>,
    details: Option<String>,
    withdrawn: Option<IgnoredAny>,
    affected: Option<Vec<Affected>>,
}

#[derive(Deserialize)]
struct Affected {
    package: Option<Package>,
    ranges: Option<Vec<AnyRange>>,
}

#[derive(Deserialize)]
struct Package {
    ecosystem: Option<String>,
    name: Option<String>,
}

#[derive(Deserialize)]
struct AnyRange {
    #[serde(rename = "type")]
    kind: String,
    repo: Option<String>,
    events: Vec<Event>,
}

impl From<Written> for Record {
    fn from(written: Written) -> Record {
        let text = written.summary.or(written.details).unwrap_or_default();
        let first_line = text.trim().lines().next().unwrap_or_default();
        let is_withdrawn = written.withdrawn.is_some();
        let affected = written.affected.filter(|_| !is_withdrawn);
        let mut ranges: Vec<WrittenRange> =
            affected.into_iter().flatten().flat_map(Affected::into_ranges).collect();
        if ranges.iter().any(|range| !range.events.is_empty()) {
            ranges.retain(|range| !range.events.is_empty());
        }
        Record {
            id: written.id,
            aliases: written.aliases.unwrap_or_default(),
            summary: crate::base::text::clip(first_line, 120),
            is_withdrawn,
            ranges,
        }
    }
}

impl Affected {
    fn into_ranges(self) -> Vec<WrittenRange> {
        let package = self.package.filter(|it| it.ecosystem.as_deref() == Some("GIT"));
        let named = package.and_then(|it| it.name).and_then(|name| repository(&name));
        let mut found = Vec::new();
        for range in self.ranges.unwrap_or_default() {
            let repository = range.repo.as_deref().and_then(repository).or(named.clone());
            if range.kind == "GIT" {
                found.push(WrittenRange { repository, events: range.events });
            } else if repository.is_some() {
                found.push(WrittenRange { repository, events: Vec::new() });
            }
        }
        if found.is_empty() && named.is_some() {
            found.push(WrittenRange { repository: named, events: Vec::new() });
        }
        found
    }
}

/// The address is only ever compared, and never fetched.
fn repository(address: &str) -> Option<Url> {
    let address = address.trim().to_lowercase().replacen("://www.", "://", 1);
    let has_host = address.contains(':') || address.starts_with('/');
    if has_host { address.parse().ok() } else { format!("https://{address}").parse().ok() }
}
