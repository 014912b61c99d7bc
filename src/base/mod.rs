//! What every layer shares. Nothing here knows about git or pins.

mod children;
pub mod clock;
pub mod digest;
pub mod disk;
mod error;
pub mod escape;
pub mod file_digest;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod interrupt;
pub mod mutex;
pub mod parallel;
pub mod pipes;
mod privacy;
pub mod process;
pub mod process_tree;
pub mod progress;
pub mod secrets;
pub mod supervisor;
pub mod text;
pub mod threads;
pub mod unicode;

pub use error::{Error, Exit, Kind, Result};
pub use privacy::{PublicView, Text, Visibility};
