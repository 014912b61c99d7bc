//! Builders for real repositories, in a sandbox that can't leave this machine.

mod engine;
mod repo;
mod sandbox;

pub use engine::World;
pub use repo::TestRepo;
pub use sandbox::{Run, Sandbox};
