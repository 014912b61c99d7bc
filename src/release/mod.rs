//! What a release is made of, and cutting, publishing and verifying one.

pub mod archive;
mod checksums;
mod containers;
mod cut;
mod label;
pub mod notes;
mod publish;
mod signature;
pub mod inventory;
pub mod leaks;
pub mod licence;
pub mod notices;
pub mod sbom;
mod sources;
mod statement;
mod verify;

pub use cut::{Release, Request, cut};
pub use verify::Verification;
