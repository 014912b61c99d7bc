//! Known vulnerabilities: OSV records, judged against a pin's history by ancestry.

mod database;
mod exposure;
mod folder;
mod lineage;
mod listing;
mod range;
mod record;
mod urgency;

pub use database::Database;
pub use exposure::{Advisory, Exposure};
pub use listing::{Listed, Listing};
pub use range::State;
pub(super) use urgency::{Candidates, fetch_urgent};
