//! The record of the gate's runs: its format, its key, where it is kept, and what it covers.

mod admission;
mod attempts;
mod case_set;
mod caveats;
mod coverage;
mod format;
mod key;
mod result;
mod setting_aside;
pub mod shared_store;
pub mod store;
mod upgrade;
pub mod withheld;

pub use attempts::Keep;
pub use case_set::CaseSet;
pub use coverage::Coverage;
pub use format::Receipt;
pub use key::{content_key, digest_of, earlier_key, without_ignored};
pub use result::{
    Attempt, Baseline, CellResult, Conditions, DRIFT, Measurement, Metric, Metrics, Outcome,
    SetAside, Token, Verdict, device_digest,
};
pub use setting_aside::{adopt_set_asides, set_aside};
pub use store::merged;
