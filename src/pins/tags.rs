//! Which of a remote's tags a `follow` admits, and in what order.

use std::collections::HashMap;

use super::version::{Version, family_of};
use crate::config::Tags;
use crate::git::{Id, Tag};

impl Tags {
    /// The tags that are shaped like `tag`: the stable ones, if it is stable itself.
    pub fn like(tag: &str) -> Option<Tags> {
        let pattern = family_of(tag)?.try_into().ok()?;
        let all = Tags { pattern, stable: false, below: None, allow_diverged: false };
        Some(Tags { stable: all.version_of(tag).is_stable(), ..all })
    }

    /// The stable tags of the largest family that has a tag on `commit`, and that tag.
    pub fn around(listed: &[Tag], commit: Id) -> Option<(Tags, &Tag)> {
        let mut sizes: HashMap<String, usize> = HashMap::new();
        let family = |tag| {
            let tags = Tags { stable: true, ..Tags::like(&Tag::clone(tag).name)? };
            let size = *(sizes.entry(tags.pattern.written().to_owned()))
                .or_insert_with(|| listed.iter().filter(|it| tags.admits(&it.name)).count());
            (size > 0).then_some((
                (tags.admits(&tag.name), tag.name.contains('.'), size),
                tags,
                tag,
            ))
        };
        let families = listed.iter().filter(|tag| tag.id == commit).filter_map(family);
        families.max_by_key(|(rank, ..)| *rank).map(|(_, tags, tag)| (tags, tag))
    }

    /// `name` must match the pattern, whose fixed start may hold digits of its own, as in "gfx11-v*".
    pub(super) fn version_of(&self, name: &str) -> Version {
        let fixed = self
            .pattern
            .prefix()
            .trim_end_matches(|c: char| !c.is_alphabetic() && c != '-' && c != '/');
        let is_version = |rest: &&str| rest.contains(|c: char| c.is_ascii_digit());
        Version::of(name.strip_prefix(fixed).filter(is_version).unwrap_or(name))
    }

    fn admits_version(&self, version: &Version) -> bool {
        (!self.stable || version.is_stable())
            && self.below.as_ref().is_none_or(|limit| version.is_below(&self.version_of(limit)))
    }

    pub fn admits(&self, name: &str) -> bool {
        self.pattern.matches(name) && self.admits_version(&self.version_of(name))
    }

    /// Those of `listed` that it admits, the highest version first.
    pub(super) fn select(&self, listed: &[Tag]) -> Vec<Tag> {
        let matching = listed.iter().filter(|tag| self.pattern.matches(&tag.name));
        let mut admitted: Vec<(Version, &Tag)> = (matching
            .map(|it| (self.version_of(&it.name), it)))
        .filter(|(version, _)| self.admits_version(version))
        .collect();
        admitted.sort_by(|(one, a), (other, b)| (other, &b.name).cmp(&(one, &a.name)));
        admitted.into_iter().map(|(_, tag)| tag.clone()).collect()
    }

    /// The highest version that a matching tag gives `commit`, admitted or not.
    pub(super) fn version_at(&self, listed: &[Tag], commit: Id) -> Option<Version> {
        let on_it = listed.iter().filter(|tag| tag.id == commit && self.pattern.matches(&tag.name));
        on_it.map(|tag| self.version_of(&tag.name)).max()
    }

    /// "stable tags v* below 12".
    pub fn describe(&self) -> String {
        let below = self.below.as_ref().map(|limit| format!(" below {limit}")).unwrap_or_default();
        format!(
            "{}tags {}{below}",
            if self.stable { "stable " } else { "" },
            self.pattern.written()
        )
    }

    /// As pins.toml has it.
    pub fn to_toml(&self) -> String {
        let pattern = crate::config::edit::quoted(self.pattern.written());
        format!(
            "follow = {{ tag = {pattern}{} }}",
            if self.stable { ", stable = true" } else { "" }
        )
    }
}
