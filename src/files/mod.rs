//! Text files that we read and edit in place.
//!
//! A format is a module whose `read` lists what a file fetches, as [`Fetch`]es. Their text is
//! [`Traced`] to the bytes that spell it, which is all that a bump needs to write it anew.

mod address;
pub mod c_source;
mod cmake;
mod comments;
mod conditions;
mod digest;
mod document;
mod fetch;
mod format;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod headers;
mod id_file;
mod inputs;
mod json;
mod keys;
mod line_words;
mod names;
mod places;
mod reasons;
mod script;
mod spelling;
mod survey;
#[cfg(test)]
mod tests;
mod text;
mod traced;
mod traces;
mod variables;
mod versions;
mod written;

pub use address::{ForgeAddress, has_archive_name};
pub use cmake::{CmakeTree, Extent, cache_variable_at, cmake_calls, names_in, project_name};
pub use comments::{UNTAGGED, VersionComment};
pub use digest::Digest;
pub use document::{Document, Replacement, Spot, replaced};
pub use fetch::{Fetch, Fetcher};
pub use format::{Format, is_changelog};
pub use id_file::{IdFile, not_an_id};
pub use json::{Entry, Node};
pub use names::{NameShape, named_after};
pub use places::{pattern_for, place_of};
pub use reasons::reason_beside;
pub use spelling::{Facts, Spelling};
pub use survey::Survey;
pub use traced::Traced;
pub use traces::{Setting, is_telling_name, plain_name};
pub use versions::{is_plain_name, is_shortened_id, version_in, version_of};
pub use written::{Written, beside};
