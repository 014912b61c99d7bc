//! Text files that we read and edit in place.

pub mod c_source;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod headers;
mod id_file;

pub use id_file::IdFile;
