//! What a release is made of, and cutting, publishing and verifying one.

pub mod archive;
mod containers;
pub mod leaks;
mod sources;
