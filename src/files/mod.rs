//! Text files that we read and edit in place.

pub mod c_source;
pub mod headers;
mod id_file;

pub use id_file::IdFile;
