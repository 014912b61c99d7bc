//! The vocabulary: a [`Pin`], the target that it follows, and a [`Move`] between two commits.

pub mod checkout;
pub mod fork;
mod load;
mod moves;
pub mod nested;
mod pair;
mod pin;
pub mod private_tree;
mod project;
mod release;
mod set;
mod source;
pub mod status;
mod tags;
mod target;
mod version;

pub use moves::{Direction, Move};
pub use pair::{Pair, TestedPair};
pub use pin::{Location, Pin};
pub use project::{Options, Project};
pub use set::{Pins, Problem, Unit};
pub use source::Source;
pub use target::Skipped;
