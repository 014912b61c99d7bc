//! Reviews of a pull request, and requests for them.

use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::{RestForge, User};
use crate::base::Result;
use crate::forge;

#[derive(Deserialize)]
struct Review {
    id: u64,
    user: Option<User>,
    state: String,
    /// GitHub changes the state instead.
    #[serde(default)]
    dismissed: bool,
}

impl RestForge {
    pub(super) fn list_reviews(&self, number: u64) -> Result<Vec<forge::Review>> {
        let path = self.path(&format!("/pulls/{number}/reviews"));
        let mut reviews: Vec<Review> = self.client.list_unlinked(&path)?;
        reviews.sort_by_key(|review| review.id);
        let side_of = |review: Review| {
            let requests_changes = match &*review.state {
                "CHANGES_REQUESTED" | "REQUEST_CHANGES" => !review.dismissed,
                "APPROVED" | "DISMISSED" => false,
                _ => return None,
            };
            let reviewer = review.user.map_or_else(|| "ghost".to_owned(), |user| user.login);
            Some(forge::Review { reviewer, requests_changes })
        };
        Ok(reviews.into_iter().filter_map(side_of).collect())
    }

    pub(super) fn post_review_request(&self, number: u64, reviewer: &str) -> Result<()> {
        let body = match reviewer.split_once('/') {
            Some((_, team)) => json!({ "team_reviewers": [team] }),
            None => json!({ "reviewers": [reviewer] }),
        };
        self.send(Method::POST, &format!("/pulls/{number}/requested_reviewers"), &body)
    }
}
