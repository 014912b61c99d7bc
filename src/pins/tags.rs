//! Which of a remote's tags a `follow` admits, and in what order.

use super::version::{Version, family_of};
use crate::base::{Error, Result};
use crate::config::Tags;
use crate::files::version_in;
use crate::git::{Id, Tag};

/// The tag of that name, or else those with that version: `1.2` and `v1.2` both mean `lib-1.2`.
pub(super) fn tags_named_by<'a>(listed: &'a [Tag], version: &str) -> Vec<&'a Tag> {
    if let Some(tag) = listed.iter().find(|tag| tag.name == version) {
        return vec![tag];
    }
    let bare = version.trim_start_matches(['v', 'V']);
    let mut same: Vec<&Tag> =
        listed.iter().filter(|tag| bare.contains('.') && version_in(&tag.name) == bare).collect();
    same.sort_by_key(|tag| tag.name.len());
    same
}

/// The tags among `listed` of which `version` would be one, if it existed.
pub(super) fn family_among(listed: &[Tag], version: &str) -> Option<Tags> {
    let bare = version.trim_start_matches(['v', 'V']);
    let spellings = [version.to_owned(), bare.to_owned(), format!("v{bare}")];
    let mut families =
        spellings.iter().filter(|it| it.contains('.')).filter_map(|it| Tags::like(it));
    families.find(|family| listed.iter().any(|tag| family.pattern.matches(&tag.name)))
}

/// Whether a word of a comment is one of the repository's versions, rather than a date, say.
pub(super) fn is_version_among(listed: &[Tag], word: &str) -> bool {
    !tags_named_by(listed, word).is_empty() || family_among(listed, word).is_some()
}

impl Tags {
    /// As [`Tags::like`], or that one tag if it has no version in it.
    pub(super) fn like_or_only(tag: &str) -> Result<Tags> {
        let only = || {
            let pattern = globset::escape(tag).try_into().map_err(Error::invalid)?;
            Ok(Tags { pattern, stable: false, below: None, allow_diverged: false })
        };
        Tags::like(tag).map_or_else(only, Ok)
    }

    /// The tags that are shaped like `tag`: the stable ones, if it is stable itself.
    pub fn like(tag: &str) -> Option<Tags> {
        let pattern = family_of(tag)?.try_into().ok()?;
        let all = Tags { pattern, stable: false, below: None, allow_diverged: false };
        Some(Tags { stable: all.version_of(tag).is_stable(), ..all })
    }

    /// The largest family that has a tag on `commit`, and that tag. It is the stable tags alone,
    /// unless the family has none.
    pub fn around(listed: &[Tag], commit: Id) -> Option<(Tags, &Tag)> {
        let on_commit = listed.iter().filter(|tag| tag.id == commit);
        let mut families: Vec<(Tags, &Tag)> =
            on_commit.filter_map(|tag| Some((Tags::like(&tag.name)?, tag))).collect();
        families.dedup_by(|one, other| one.0 == other.0);
        let size = |tags: &Tags| listed.iter().filter(|tag| tags.admits(&tag.name)).count();
        let rank = |(tags, tag): &(Tags, &Tag)| (tags.stable, tag.name.contains('.'), size(tags));
        let (tags, tag) = families.into_iter().max_by_key(rank)?;
        let stable = Tags { stable: true, ..tags.clone() };
        Some((if size(&stable) > 0 { stable } else { tags }, tag))
    }

    /// `name` must match the pattern, whose fixed start may have digits of its own, as in "gfx11-v*".
    pub(super) fn version_of(&self, name: &str) -> Version {
        let prefix = self.pattern.prefix();
        // But in "v1.2.*" and "OpenSSL_1_1*", they are the start of the version.
        let fixed = match prefix.ends_with(|c: char| c.is_ascii_digit() || c == '.') {
            true => prefix.trim_end_matches(|c: char| c.is_ascii_digit() || "._".contains(c)),
            false => prefix,
        };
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
        let flags = [("stable", self.stable), ("allow_diverged", self.allow_diverged)];
        let flags: String =
            flags.iter().filter(|it| it.1).map(|it| format!(", {} = true", it.0)).collect();
        format!("follow = {{ tag = {pattern}{flags} }}")
    }
}
