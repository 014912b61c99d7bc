//! What a release is made of, and cutting, publishing and verifying one.

pub mod archive;
mod checksums;
mod containers;
mod cut;
mod label;
pub mod leaks;
pub mod notes;
mod publish;
mod signature;
mod sources;
mod statement;
mod verify;

pub use cut::{Release, Request, cut};
pub use verify::Verification;
