//! The vocabulary: a [`Pin`], the target that it follows, and a [`Move`] between two commits.

mod areas;
pub mod checkout;
mod edit;
pub mod fork;
pub mod lfs;
mod load;
mod location;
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
pub mod undeclared;
mod value;
mod version;

pub use areas::Area;
pub use edit::Purpose;
pub use load::url_in;
pub use location::{Location, Revision};
pub use moves::{Direction, Move};
pub use pair::{Pair, TestedPair};
pub use pin::Pin;
pub use project::{Options, Project};
pub use set::{Pins, Problem, Unit};
pub use source::Source;
pub use target::Skipped;
pub use value::ValueKind;
