//! Reads a CMake project in the order that CMake would, through every branch, and runs nothing.

mod assignments;
mod declaration;
mod functions;
mod programs;
mod project;
mod settings;
mod switches;
mod syntax;
mod tree;
mod words;

pub(super) use self::project::read;
pub use self::settings::cache_variable_at;
pub(super) use self::settings::{Configuration, configurations_in, configured};
pub use self::switches::names_in;
pub use self::syntax::cmake_calls;
pub use self::tree::{CmakeTree, Extent, project_name};
