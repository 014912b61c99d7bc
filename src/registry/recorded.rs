//! Whether the registry records the commits that are pinned. This needs no source, and the
//! network only for a pin that is a tag.

use serde::Serialize;

use super::{Registry, configured};
use crate::base::{Error, Result};
use crate::config::Config;
use crate::git::{Id, Snapshot};
use crate::pins::{Location, Revision};

/// One source: the commit that is pinned, and the one that the registry records.
#[derive(Serialize)]
pub struct RecordedSource {
    pub source: String,
    /// `None` when no backend has this source any more.
    pub pinned: Option<Id>,
    pub recorded: Option<String>,
    pub matches: bool,
}

pub fn recorded_pins(
    config: &Config,
    snapshot: &Snapshot,
    registry: &Registry,
    resolve_pin: impl Fn(&str) -> Result<Id>,
) -> Result<Vec<RecordedSource>> {
    let mut found = Vec::new();
    for (backend, name) in configured(config)?.pinned() {
        let place = Location::of(name, &config.pins[name])?;
        let pinned = match place.revision_in(snapshot)?.ok_or_else(|| place.absent(name))? {
            Revision::Commit(commit) => commit,
            Revision::Name(_) => resolve_pin(name)?,
        };
        let recorded = registry.sources.get(&backend.source()).cloned();
        let matches = recorded == Some(pinned.to_string());
        found.push(RecordedSource {
            source: backend.source(),
            pinned: Some(pinned),
            recorded,
            matches,
        });
    }
    if found.is_empty() {
        return Err(Error::invalid(
            "no backend of the registry has a `pin`, so there is nothing to compare",
        ));
    }
    for (source, recorded) in &registry.sources {
        if !found.iter().any(|known| known.source == *source) {
            found.push(RecordedSource {
                source: source.clone(),
                pinned: None,
                recorded: Some(recorded.clone()),
                matches: false,
            });
        }
    }
    Ok(found)
}

impl RecordedSource {
    pub fn describe(&self) -> String {
        let source = &self.source;
        match (self.pinned, &self.recorded) {
            (Some(pinned), _) if self.matches => {
                format!("{source} is recorded at its pin, {}", pinned.short())
            }
            (Some(pinned), Some(recorded)) => {
                format!("{source} is recorded as {recorded}, but pinned at {pinned}")
            }
            (Some(pinned), None) => format!("{source} is not recorded, but pinned at {pinned}"),
            (None, _) => {
                format!("{source} is recorded, but no backend in pins.toml has that source")
            }
        }
    }
}
