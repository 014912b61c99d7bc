//! Runs a program so that none of its descendants outlives it, or us.
//!
//! A process group isn't enough: `setsid` leaves it, and after `kill -9` nobody is left to end it.
//! So a second copy of our own program starts the child and adopts its orphans. The two copies talk
//! over a socket, whose closing tells the supervisor that we are gone.

mod handle;
mod protocol;
mod serve;

pub use handle::Supervised;
pub use protocol::Launch;
pub use serve::serve_if_asked;
