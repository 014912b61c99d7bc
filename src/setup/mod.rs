//! Files and repositories to start from: `init`, its presets, and the demo.

pub mod demo;
mod doctor;
mod engine;
mod file_pins;
mod init;
mod new_policy;
mod private_tree;
mod unmanaged;
mod workflows;

pub use doctor::{Diagnosis, Side, diagnose};
pub use file_pins::assume_file_pins;
pub use init::{InitRequest, Initialised, Preset, run};
