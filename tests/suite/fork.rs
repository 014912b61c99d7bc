//! Pins that are patched forks.

mod history;
mod sync;
