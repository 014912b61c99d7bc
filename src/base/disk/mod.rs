//! File operations whose errors name the file.

mod files;
mod folders;
mod lock;
mod replace;
mod temporary;

pub use files::{
    clear_executable, decode, json_text, parse_json, read, read_json, set_executable, version_of,
    write_json,
};
pub use folders::{create_dir, remove};
pub use lock::Lock;
pub use replace::{write, write_through};
pub use temporary::{TempDir, abandoned_in, remove_abandoned_in, temp_dir_in};
