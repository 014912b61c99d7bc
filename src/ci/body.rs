//! The hidden marks in the body of a bump's pull request.

use crate::git::Id;

/// Starts the body of one that we closed, which may thus be proposed again.
pub(super) const SUPERSEDED: &str = "<!-- onebit-pins:superseded -->";
/// In the body of one that records what a bisection found.
pub(super) const BISECTED: &str = "<!-- onebit-pins:bisected -->";
const REVIEW_START: &str = "<!-- onebit-pins:review -->\n";
const REVIEW_END: &str = "\n<!-- onebit-pins:review-end -->";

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
pub(super) fn compose(commit: Id, [before, review, after]: [&str; 3]) -> String {
    format!("{}\n{before}{REVIEW_START}{review}{REVIEW_END}\n{after}", Mark::Commit.on(commit))
}

/// `None` if a person has removed the marks.
pub(super) fn with_review(body: &str, review: &str) -> Option<String> {
    let (before, rest) = body.split_once(REVIEW_START)?;
    Some(format!("{before}{REVIEW_START}{review}{REVIEW_END}{}", rest.split_once(REVIEW_END)?.1))
}
