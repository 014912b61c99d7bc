//! Private pins and private trees.

mod access;
mod canary;
mod credentials;
mod leaks;
mod packages;
mod public;
mod tree;
