//! `check`, by the kind of question that it answers.

mod direction;
mod graphs;
mod known_bad;
mod policy;
mod registry;
mod rules;
mod tags;
mod together;
