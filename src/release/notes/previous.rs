//! Finds the release before this one: the nearest tag in its history that is named like a release.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::own_regex;
use crate::base::{Error, Result};
use crate::git::{Id, Tag};
use crate::pins::{Project, Version};

/// What earlier releases may be called.
pub struct EarlierTags<'a> {
    /// This clone's, and perhaps its remote's.
    pub all: &'a [Tag],
    /// Those that have a release on the forge. Empty if the forge wasn't asked.
    pub published: &'a [String],
}

/// `tag` is the one that `commit` is released as. `None` for a first release.
pub fn find(
    project: &Project,
    commit: Id,
    tag: Option<&str>,
    earlier: &EarlierTags<'_>,
) -> Result<Option<Tag>> {
    let repo = &project.repo;
    let config = project.committed_config(&repo.at(commit)?)?;
    let template = config.release.as_ref().and_then(|release| release.tag.as_deref());
    // How far down the history each commit is.
    let depths: HashMap<Id, usize> = repo.history_of(commit)?.into_iter().zip(0..).collect();
    // With no tag given, one that is on the commit is the release that is asked about.
    let is_earlier = |it: &&Tag| match it.id == commit {
        true => tag.is_some_and(|tag| Version::of(&it.name) < Version::of(tag)),
        false => depths.contains_key(&it.id) && tag != Some(&it.name),
    };
    let mut tags = Vec::from_iter(earlier.all.iter().filter(is_earlier));
    let releases = releases_among(&Vec::from_iter(tags.iter().map(|it| &*it.name)), template, tag);
    tags.retain(|it| releases.contains(&&*it.name));
    // A run that died may have left a tag, and nobody has seen the notes of that.
    if tags.iter().any(|it| earlier.published.contains(&it.name)) {
        tags.retain(|it| earlier.published.contains(&it.name));
    }
    let nearest =
        tags.into_iter().max_by_key(|it| (Reverse(depths[&it.id]), Version::of(&it.name)));
    if nearest.is_none() && repo.is_shallow()? {
        let error = Error::invalid("cannot tell which release came before this one");
        return Err(repo.with_fetch_hint(error, "fetch the whole history"));
    }
    Ok(nearest.cloned())
}

/// Those that the policy's `template` could have made, or that are shaped like `tag`.
fn releases_among<'n>(
    names: &[&'n str],
    template: Option<&str>,
    tag: Option<&str>,
) -> Vec<&'n str> {
    let pattern = template.and_then(pattern_of);
    let fits_template = |name: &str| pattern.as_ref().is_some_and(|it| it.is_match(name));
    let is_like_tag = |name: &str| match tag {
        // A pre-release follows any release, and a release follows only a whole one.
        Some(tag) => shape(name) == shape(tag) || shape(name) == shape(without_suffix(tag)),
        None => ["v#.#", "#.#"].contains(&&*shape(name)),
    };
    let templated: Vec<&str> = names.iter().copied().filter(|name| fits_template(name)).collect();
    if !templated.is_empty() && tag.is_none_or(fits_template) {
        return templated;
    }
    names.iter().copied().filter(|name| fits_template(name) || is_like_tag(name)).collect()
}

fn pattern_of(template: &str) -> Option<Regex> {
    let digits = |found: &regex::Captures<'_>| match &found[1] {
        "year" => r"\d{4}",
        _ => r"\d{2}",
    };
    let escaped = regex::escape(template);
    let filled = own_regex(r"\\\{(\w+)\\\}").replace_all(&escaped, digits);
    Regex::new(&format!(r"^{filled}(\.\d+)?$")).ok()
}

static VERSION: LazyLock<Regex> = LazyLock::new(|| own_regex(r"\d+([._-]\d+)*"));

/// `v#.#` for both `v1.2` and `v1.2.3`, and `b#` for `b4567`.
fn shape(name: &str) -> String {
    let mark = |found: &regex::Captures<'_>| if found.get(1).is_some() { "#.#" } else { "#" };
    VERSION.replace_all(name, mark).into_owned()
}

/// `v1.2` for `v1.2-rc1`.
fn without_suffix(name: &str) -> &str {
    VERSION.find(name).map_or(name, |version| &name[..version.end()])
}

#[cfg(test)]
mod tests {
    use super::releases_among;

    #[test]
    fn only_tags_that_are_named_like_a_release_count() {
        let names = ["v1", "v1.2", "v1.3.0", "v1.4-rc1", "v2031.07.1", "nightly", "lib-1.0", "b12"];
        let among = |template, tag| releases_among(&names, template, tag).join(" ");
        assert_eq!(among(None, Some("v1.4")), "v1.2 v1.3.0 v2031.07.1");
        assert_eq!(among(None, None), "v1.2 v1.3.0 v2031.07.1");
        assert_eq!(among(None, Some("v1.4-rc2")), "v1.2 v1.3.0 v1.4-rc1 v2031.07.1");
        assert_eq!(among(None, Some("b13")), "b12");
        assert_eq!(among(Some("v{year}.{week}"), Some("v2031.08")), "v2031.07.1");
        assert_eq!(among(Some("v{year}.{week}"), Some("b13")), "v2031.07.1 b12");
        assert_eq!(among(Some("r{year}-{month}"), Some("r2031-01")), "");
    }
}
