//! Private pins and private trees.

mod access;
mod canary;
mod credentials;
mod leaks;
mod public;
mod tree;
