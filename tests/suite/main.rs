//! Runs the real binaries on real repositories. One test binary, so that it links once.

mod support;

mod audit;
mod bisect;
mod bump;
mod cache;
mod check;
mod checkout;
mod compatibility;
mod conflicts;
mod demo;
mod fetch;
mod fork;
mod full_disk;
mod gate;
mod git_defaults;
mod git_settings;
mod github;
mod headers;
mod init;
mod invisible_characters;
mod limits;
mod manual;
mod operations;
mod out_file;
mod private;
mod product;
mod registry;
mod repoint;
mod repository;
mod review;
mod status;
mod terminal;
mod versions;
