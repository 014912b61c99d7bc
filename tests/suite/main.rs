//! Runs the real binaries on real repositories. One test binary, so that it links once.

mod support;

mod audit;
mod bisect;
mod bump;
mod bump_faults;
mod bump_policy;
mod bump_workspace;
mod cache;
mod check_direction;
mod check_graphs;
mod check_policy;
mod check_rules;
mod checkout;
mod demo;
mod fetch;
mod full_disk;
mod gate;
mod github_api;
mod github_bump;
mod github_check;
mod github_gate;
mod github_stand_in;
mod github_workflows;
mod headers;
mod init;
mod product;
mod registry;
mod repository;
mod review;
mod status;
