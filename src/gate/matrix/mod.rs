//! What the policy asks for: its cells, which of them are chosen, and their exact commands.

mod case_filter;
mod cells;
mod commands;
pub mod devices;
mod focus;
mod listing;
mod reproduce;
mod selection;
mod workspace;

pub use case_filter::ops_of;
pub use cells::{Cell, configured, expand};
pub use commands::{CommandPurpose, Commands, time_allowed};
pub use focus::{Focus, focus_on};
pub use listing::Listing;
pub use reproduce::commands_to_reproduce;
pub use selection::{Scope, Selection, Shard};
pub use workspace::Workspace;
