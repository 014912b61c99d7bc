//! Private pins and private trees.

mod access;
mod leaks;
mod tree;
