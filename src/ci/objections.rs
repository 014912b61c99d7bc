//! Requests for changes, which nothing of ours overrides.

use indexmap::IndexMap;

use super::body::Memory;
use crate::base::Result;
use crate::forge::{Forge, Pull};

/// A request for changes that stands.
pub(super) struct Objection {
    pub reviewer: String,
    /// The pull request that it was made on.
    pub number: u64,
}

/// Those on the pull request, and on the ones that it took the place of: a newer bump brings the
/// same commits. One ends when it is dismissed, or when its reviewer approves.
pub(super) fn objections_to(forge: &dyn Forge, pull: &Pull) -> Result<Vec<Objection>> {
    let mut standing = IndexMap::new();
    for number in Memory::in_body(&pull.body).objected.into_iter().chain([pull.number]) {
        for review in forge.reviews(number)? {
            if review.requests_changes {
                standing.insert(review.reviewer, number);
            } else {
                standing.shift_remove(&review.reviewer);
            }
        }
    }
    Ok(standing.into_iter().map(|(reviewer, number)| Objection { reviewer, number }).collect())
}
