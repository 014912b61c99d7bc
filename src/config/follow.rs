//! The `follow` table: which ref of a repository a pin tracks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Pattern;
use crate::git::RefName;

/// The ref that a pin tracks: a branch, a family of tags, or the latest release.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "FollowTable", into = "FollowTable")]
pub enum Follow {
    Branch(RefName),
    Tags(Tags),
    LatestRelease { allow_diverged: bool },
}

/// The tags of which the highest version is followed.
#[derive(Clone, Debug, PartialEq)]
pub struct Tags {
    pub pattern: Pattern,
    /// `None` leaves it to the pin: stable, unless that is on a pre-release.
    pub stable: Option<bool>,
    pub below: Option<String>,
    pub exclude: Vec<Pattern>,
    pub allow_diverged: bool,
}

impl Tags {
    pub fn matching(pattern: Pattern) -> Tags {
        Tags { pattern, stable: None, below: None, exclude: Vec::new(), allow_diverged: false }
    }
}

/// Has one of `branch`, `tag` and `release`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct FollowTable {
    /// The tip of this branch.
    #[schemars(with = "Option<String>")]
    branch: Option<RefName>,
    /// The highest version among the tags that match.
    tag: Option<Pattern>,
    /// The tag of a release on GitHub.
    release: Option<Release>,
    /// With `tag`: leaves out pre-releases, such as v2.0-rc1. By default they are left out
    /// unless the pin is on one.
    stable: Option<bool>,
    /// With `tag`: leaves out this version and all later ones.
    below: Option<String>,
    /// With `tag`: leaves out the tags that match any of these globs.
    exclude: Vec<Pattern>,
    /// With `tag` or `release`: a higher version may lack commits of the pinned one.
    allow_diverged: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Release {
    /// The newest that is neither a draft nor a pre-release.
    Latest,
}

impl TryFrom<FollowTable> for Follow {
    type Error = &'static str;

    fn try_from(table: FollowTable) -> Result<Follow, &'static str> {
        let FollowTable { branch, tag, release, stable, below, exclude, allow_diverged } = table;
        match (branch, tag, release) {
            (None, Some(pattern), None) => {
                if format!("{}x", pattern.prefix()).parse::<RefName>().is_err() {
                    return Err("expected a pattern for tag names, like \"v*\"");
                }
                if below.as_ref().is_some_and(|it| !it.contains(|c: char| c.is_ascii_digit())) {
                    return Err("expected a version in `below`, like \"12\" or \"1.4\"");
                }
                Ok(Follow::Tags(Tags { pattern, stable, below, exclude, allow_diverged }))
            }
            (_, None, _) if stable == Some(true) || below.is_some() => {
                Err("`stable` and `below` go with `tag`")
            }
            (_, None, _) if !exclude.is_empty() => Err("`exclude` goes with `tag`"),
            (None, None, Some(Release::Latest)) => Ok(Follow::LatestRelease { allow_diverged }),
            (Some(_), None, None) if allow_diverged => {
                Err("`allow_diverged` goes with `tag` or `release`")
            }
            (Some(name), None, None) => Ok(Follow::Branch(name)),
            _ => Err("expected one of `branch`, `tag` and `release`"),
        }
    }
}

impl From<Follow> for FollowTable {
    fn from(follow: Follow) -> FollowTable {
        let empty = FollowTable::default();
        match follow {
            Follow::Branch(name) => FollowTable { branch: Some(name), ..empty },
            Follow::Tags(Tags { pattern, stable, below, exclude, allow_diverged }) => {
                FollowTable { tag: Some(pattern), stable, below, exclude, allow_diverged, ..empty }
            }
            Follow::LatestRelease { allow_diverged } => {
                FollowTable { release: Some(Release::Latest), allow_diverged, ..empty }
            }
        }
    }
}
