//! Pull requests, statuses and workflows, against a stand-in for GitHub.

mod api;
mod automerge;
mod awaited_checks;
mod awaited_gate;
mod bump;
mod check;
mod doctor;
mod gate;
mod habits;
mod judges;
mod labels;
mod random_merges;
mod stand_in;
mod statuses;
mod unattended;
mod watch;
mod workflows;
