//! The hidden marks in the body of a bump's pull request.

use crate::git::Id;

/// Starts the body of one that we closed, which may thus be proposed again.
pub(super) const SUPERSEDED: &str = "<!-- onebit-pins:superseded -->";
/// In the body of one that records what a bisection found.
pub(super) const BISECTED: &str = "<!-- onebit-pins:bisected -->";
const REVIEW_START: &str = "<!-- onebit-pins:review -->\n";
const REVIEW_END: &str = "\n<!-- onebit-pins:review-end -->";

fn stamp(commit: Id) -> String {
    format!("<!-- onebit-pins:commit {commit} -->")
}

/// It names its commit, so that a body which lags a rebuilt branch is noticed.
pub(super) fn compose(commit: Id, [before, review, after]: [&str; 3]) -> String {
    format!("{}\n{before}{REVIEW_START}{review}{REVIEW_END}\n{after}", stamp(commit))
}

pub(super) fn is_about(body: &str, commit: Id) -> bool {
    body.contains(&stamp(commit))
}

/// `None` if a person has removed the marks.
pub(super) fn with_review(body: &str, review: &str) -> Option<String> {
    let (before, rest) = body.split_once(REVIEW_START)?;
    Some(format!("{before}{REVIEW_START}{review}{REVIEW_END}{}", rest.split_once(REVIEW_END)?.1))
}
