//! Runs the real binaries on real repositories. One test binary, so that it links once.

mod support;

mod bump;
mod bump_faults;
mod bump_workspace;
mod demo;
mod fetch;
mod init;
mod registry;
mod repository;
mod status;
