//! The tags of a pin that upstream has moved or deleted, as far as our files and the cache show it.

use serde::Serialize;

use super::version::shape_of;
use super::{Pin, Pins, Revision};
use crate::base::{Result, Text};
use crate::git::{Cache, Id, Snapshot, Tag};

/// A tag that is no longer where it was.
#[derive(Serialize)]
pub struct MovedTag {
    pub name: Text,
    pub from: Id,
    /// `None` if it is deleted.
    pub to: Option<Id>,
    /// Whether the cache saw it at `from`. If only a file of ours says so, that file may be wrong.
    pub was_seen: bool,
}

impl MovedTag {
    pub fn describe(&self) -> String {
        let name = &self.name;
        let from = self.from.short();
        let doubt = if self.was_seen { "" } else { ", or else our files name the wrong tag" };
        match self.to {
            Some(to) => {
                format!("upstream has moved the tag {name} from {from} to {}{doubt}", to.short())
            }
            None => format!("upstream has deleted the tag {name}, which was at {from}{doubt}"),
        }
    }
}

impl Pin {
    /// `commit` is what `snapshot` pins.
    pub(super) fn fetch_moved_tags(
        &self,
        cache: &Cache,
        pins: &Pins,
        snapshot: &Snapshot,
        commit: Id,
    ) -> Result<Vec<MovedTag>> {
        let remote = self.remote(cache);
        let named = self.fetch_named_tags(cache, pins, snapshot)?;
        let value = match self.location.revision_in(snapshot)? {
            Some(Revision::Name(name)) => Some(name),
            _ => None,
        };
        if named.is_empty() && value.is_none() && self.source.tags(cache)?.is_none() {
            return Ok(Vec::new());
        }
        let listed = remote.tags()?;
        let mut moved: Vec<MovedTag> = Vec::new();
        for former in remote.former_tags() {
            let now = listed.iter().find(|tag| tag.name == former.name).map(|tag| tag.id);
            let is_ours = former.id == commit || value.as_deref() == Some(&*former.name);
            // Projects delete a candidate's tag once its commit is released.
            let is_superseded = now.is_none() && listed.iter().any(|tag| tag.id == commit);
            if is_ours
                && now != Some(former.id)
                && !is_superseded
                && !is_meant_to_move(&former.name, &listed)
                && moved.iter().all(|it| it.name.reveal() != former.name)
            {
                let name = remote.visibility().text(former.name);
                moved.push(MovedTag { name, from: former.id, to: now, was_seen: true });
            }
        }
        for tag in named.into_iter().filter(|tag| !tag.commits.contains(&commit)) {
            let to = tag.commits.first().copied();
            if moved.iter().all(|it| it.to != to) && !is_meant_to_move(&tag.name, &listed) {
                let name = remote.visibility().text(tag.name);
                moved.push(MovedTag { name, from: commit, to, was_seen: false });
            }
        }
        Ok(moved)
    }
}

/// As `nightly` is, and `v2` beside `v2.1.0`.
fn is_meant_to_move(name: &str, listed: &[Tag]) -> bool {
    let series = format!("{name}.");
    shape_of(name).is_none_or(|shape| {
        !shape.is_dotted && listed.iter().any(|tag| tag.name.starts_with(&series))
    })
}
