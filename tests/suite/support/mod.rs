//! Builders for real repositories, in a sandbox that can't leave this machine.

mod engine;
mod faults;
mod forked;
pub mod github;
pub mod hub;
mod inventory;
mod private;
mod releasable;
mod repo;
mod sandbox;
mod seeds;
mod single;
mod solo;
mod sshd;
mod template;

pub use engine::World;
pub use forked::Forked;
pub use inventory::MINE;
pub use private::{MARKER, Private};
pub use releasable::Releasable;
pub use repo::TestRepo;
pub use sandbox::{Run, Sandbox};
pub use seeds::{Trial, fault_points, is_thorough, trials};
pub use single::Single;
pub use solo::Solo;
pub use sshd::Sshd;

/// For a snapshot that shouldn't change with every edit to `fixtures/`.
pub fn without_ids(text: impl ToString) -> String {
    let id = regex::Regex::new(r"\b[0-9a-f]{12,40}\b").unwrap();
    let mask = |found: &regex::Captures<'_>| "x".repeat(found[0].len());
    id.replace_all(&text.to_string(), mask).into_owned()
}
