//! Pins that are patched forks.

mod held;
mod history;
mod large_files;
mod rules;
mod sync;
