//! Pins that are patched forks.

mod history;
mod rules;
mod sync;
