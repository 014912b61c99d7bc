//! Pull requests, statuses and workflows, against a stand-in for GitHub.

mod api;
mod bump;
mod check;
mod doctor;
mod gate;
mod stand_in;
mod unattended;
mod workflows;
