//! Moving pins: everything is worked out as a [`Plan`], then applied at once.

mod apply;
pub mod bisect;
mod checkouts;
mod destination;
pub mod fork;
mod fork_target;
pub mod hold;
mod journal;
mod plan;
mod planner;
pub mod pull_request;
pub mod repoint;
mod repoint_hint;
mod required;

pub use apply::Workbench;
pub use destination::{Request, To};
pub use plan::{Outcome, Plan};
pub use planner::Planner;
