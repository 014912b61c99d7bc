//! `check`, by the kind of question that it answers.

mod direction;
mod graphs;
mod policy;
mod rules;
