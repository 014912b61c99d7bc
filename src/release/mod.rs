//! What a release is made of, and cutting, publishing and verifying one.

pub mod archive;
mod checksums;
mod containers;
mod cut;
pub mod inventory;
mod label;
pub mod leaks;
pub mod licence;
pub mod notes;
pub mod notices;
mod publish;
pub mod sbom;
mod signature;
mod sources;
mod statement;
mod verify;

pub use cut::{Release, Request, cut};
pub use verify::Verification;
