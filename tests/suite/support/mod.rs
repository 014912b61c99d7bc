//! Builders for real repositories, in a sandbox that can't leave this machine.

mod engine;
mod faults;
mod repo;
mod sandbox;
mod single;

pub use engine::World;
pub use repo::TestRepo;
pub use sandbox::{Run, Sandbox};
pub use single::Single;
