//! Reads a CMake project in the order that CMake would, through every branch, and runs nothing.

mod assignments;
mod declaration;
mod functions;
mod project;
mod syntax;
mod words;

pub(super) use self::project::read;
pub use self::syntax::cmake_calls;
