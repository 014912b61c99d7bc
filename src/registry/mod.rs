//! The registry: which backends accept each Hugging Face architecture, read from pinned llama.cpp
//! sources. Nothing that is pinned is ever run.

mod build;
pub mod census;
mod converter;
mod describe;
mod diff;
mod explain;
mod file;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod gaps;
mod implied;
mod python;
pub mod python_parser;
mod recorded;
mod runtime;
mod staged;
mod target;
mod tree;

pub use build::{BuiltRegistry, Warning, build, configured, ensure_sources_exist};
pub use describe::RowChange;
pub use diff::{Diff, FromTo};
pub use explain::{Explanation, Reason};
pub use file::{Registry, Row, python_json};
pub use gaps::{Gaps, Reviewed};
pub use implied::{DEFAULT_TABLE, with_default_policy, with_implied};
pub use recorded::{RecordedSource, recorded_pins};
pub use target::{BuildMode, BuildSummary, GapCheck, OutFile, PinCheck, RegistryFile};
