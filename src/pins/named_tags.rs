//! The tags that our own files name beside a pin's commit, and where upstream has them now.

use super::tags::{is_version_among, tags_named_by};
use super::version::family_of;
use super::{Pin, Pins};
use crate::base::Result;
use crate::config::{CompanionValue, Follow};
use crate::files::{Document, UNTAGGED};
use crate::git::{Cache, Id, Snapshot};

/// A version that a file says the pin is at.
pub struct NamedTag {
    pub name: String,
    /// What the tags of that version point to. There is none if they are gone.
    pub commits: Vec<Id>,
}

impl Pin {
    /// From its version comments, its companion files, and `branch` in `.gitmodules`.
    pub fn fetch_named_tags(
        &self,
        cache: &Cache,
        pins: &Pins,
        snapshot: &Snapshot,
    ) -> Result<Vec<NamedTag>> {
        let mut names = Vec::new();
        // Other rules report a file that can't be read.
        if let Ok(Some(written)) = self.location.written_in(snapshot) {
            names.extend(written.comments.iter().map(|comment| comment.version().to_owned()));
        }
        for companion in &pins.companions() {
            if companion.pin == self.name
                && matches!(companion.value, Some(CompanionValue::Tag | CompanionValue::Version))
                && let Ok(Some(document)) = Document::read(snapshot, &companion.path)
                && let Ok(Some(written)) = document.find(&companion.place())
            {
                names.push(written.value);
            }
        }
        if matches!(self.source.follow, Some(Follow::Branch(_)))
            && self.rules.follow.is_none()
            && self.source.tags(cache)?.is_some()
        {
            let sections = snapshot.sections().unwrap_or_default();
            let own = sections.iter().rfind(|it| it.normal_path() == **self.location.path());
            let branch = own.and_then(|section| section.branch.as_deref());
            names.extend(branch.map(|name| name.trim_start_matches("refs/tags/").to_owned()));
        }
        // A tag with no version in it, such as `nightly`, is meant to move.
        names.retain(|name| name != UNTAGGED && family_of(name).is_some());
        names.dedup();
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let listed = self.remote(cache).tags()?;
        names.retain(|name| is_version_among(&listed, name));
        let named = |name: String| {
            let commits = tags_named_by(&listed, &name).iter().map(|tag| tag.id).collect();
            NamedTag { name, commits }
        };
        Ok(names.into_iter().map(named).collect())
    }
}
