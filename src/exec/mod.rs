//! The one way to run a user's program: its tree, its environment, its output and its end.

pub mod accelerators;
mod capture;
pub mod environment;
pub mod excerpt;
mod git_state;
mod invocation;
mod lines;
pub mod output;
pub mod program;
mod readable;
#[cfg(test)]
pub mod testing;
mod tree;

pub use capture::mask_file;
pub use invocation::Invocation;
pub use readable::{ReadableSources, fetch_private_among, fetch_visibility_of};
pub use tree::{Contents, Tree, stamp_file};
