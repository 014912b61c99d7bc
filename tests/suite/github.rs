//! Pull requests, statuses and workflows, against a stand-in for GitHub.

mod api;
mod bump;
mod check;
mod gate;
mod stand_in;
mod workflows;
