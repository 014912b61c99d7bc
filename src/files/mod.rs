//! Text files that we read and edit in place.

mod archive_url;
pub mod c_source;
mod cmake;
mod document;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod headers;
mod id_file;
mod json;
#[cfg(test)]
mod tests;
mod version_comment;
mod written;

pub use document::Document;
pub use id_file::{IdFile, not_an_id};
pub use version_comment::UNTAGGED;
pub use written::{Archive, Replacement, Written, is_plain_name, version_in};
