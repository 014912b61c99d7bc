//! The files that are listed beside a pin, with their digests and sizes, and what those really are.
//!
//! All of it comes from git objects. Git has only a pointer for a large file, so no weights are read.

mod beside;
mod compare;
mod fields;
mod file;
mod found;
mod known;
mod lists;
mod real;
mod served;

pub use compare::Compared;
pub use file::{DigestKind, ListedFile, RecordedDigest};
pub use real::RealFile;
