//! All the public source of a commit: its own files, its submodules, and what CMake fetches for each.

mod declared;
mod policy;
mod tree;
mod unpacked;
mod walk;
mod wanted;

pub use self::declared::{SCRIPT_LIMIT, may_set_options};
pub use self::policy::Policy;
pub use self::tree::{Content, Tree};
pub use self::unpacked::{Download, Unpacked, plain_name};
pub use self::walk::{FETCHED_FOLDER, Omission, Sources};
