//! The hidden marks in the body of a bump's pull request.

use serde::{Deserialize, Serialize};

use super::tags::SeenTag;
use crate::base::escape;
use crate::git::Id;

/// Starts the body of one that we closed, which may thus be proposed again.
pub(super) const SUPERSEDED: &str = "<!-- onebit-pins:superseded -->";
/// In the body of one that records what a bisection found.
pub(super) const BISECTED: &str = "<!-- onebit-pins:bisected -->";
const REVIEW_START: &str = "<!-- onebit-pins:review -->\n";
const REVIEW_END: &str = "\n<!-- onebit-pins:review-end -->";
const MEMORY_START: &str = "<!-- onebit-pins:memory ";
const MEMORY_END: &str = " -->\n";

/// What must outlast a rebuild of the bump's commit.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Memory {
    /// How often `automerge` has made it again since a person last asked for it.
    pub renewals: u32,
    pub tags: Vec<SeenTag>,
    /// Says which of its tags an earlier pull request had at another commit.
    pub moved_tag: Option<String>,
    /// The pull requests that it took the place of while changes were requested on them.
    pub objected: Vec<u64>,
}

impl Memory {
    /// How often a bump is made again before a person has to step in.
    pub const RENEWAL_LIMIT: u32 = 3;

    pub fn is_out_of_renewals(&self) -> bool {
        self.renewals >= Memory::RENEWAL_LIMIT
    }

    pub fn in_body(body: &str) -> Memory {
        let line = body.split_once(MEMORY_START).and_then(|(_, rest)| rest.split_once(" -->"));
        line.and_then(|(json, _)| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    /// It goes first, where cutting a long body doesn't reach it.
    pub fn added_to(&self, body: &str) -> String {
        if *self == Memory::default() {
            return body.to_owned();
        }
        // A tag's name must not end the comment, notify anyone or name an issue.
        let json = escape::json(&serde_json::json!(self).to_string());
        let json = json.replace('>', "\\u003e").replace('@', "\\u0040").replace('#', "\\u0023");
        format!("{MEMORY_START}{json}{MEMORY_END}{body}")
    }
}

/// What a body can record about a commit.
#[derive(Clone, Copy)]
pub(super) enum Mark {
    /// We made it.
    Commit,
    /// Its failure has been bisected, and the result posted.
    Searched,
    /// It has been added to a merge queue.
    Queued,
}

impl Mark {
    fn on(self, commit: Id) -> String {
        let word = match self {
            Mark::Commit => "commit",
            Mark::Searched => "searched",
            Mark::Queued => "queued",
        };
        format!("<!-- onebit-pins:{word} {commit} -->")
    }

    pub fn is_in(self, body: &str, commit: Id) -> bool {
        body.contains(&self.on(commit))
    }

    pub fn added_to(self, body: &str, commit: Id) -> String {
        format!("{body}\n{}", self.on(commit))
    }
}

/// It names its commit, so that a person's copy of that commit is known to be theirs.
pub(super) fn compose(commit: Id, before: &str, review: &str, after: &str) -> String {
    format!("{}\n{before}{REVIEW_START}{review}{REVIEW_END}\n{after}", Mark::Commit.on(commit))
}

/// `None` if a person has removed the marks.
pub(super) fn with_review(body: &str, review: &str) -> Option<String> {
    let (before, rest) = body.split_once(REVIEW_START)?;
    Some(format!("{before}{REVIEW_START}{review}{REVIEW_END}{}", rest.split_once(REVIEW_END)?.1))
}
