//! The only code that speaks HTTP to GitHub.

mod client;
mod issues;
mod pulls;
mod reply;
mod repository;
mod server;

pub use pulls::{NewPull, Pull};
pub use repository::{Repository, State, latest_release};
pub use server::{Server, TOKEN_VARIABLES, in_actions};
