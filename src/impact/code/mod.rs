//! What upstream's headers declare at each end, against what our code uses.

mod api;
mod binding;
mod bound;
mod calls;
mod compiled;
mod declarations;
mod declarator;
mod faults;
mod headers;
mod layouts;
mod lexemes;
mod parser;
mod python;
mod receivers;
mod rust;
mod shapes;
mod subclasses;
pub mod symbols;
#[cfg(test)]
mod tests;
mod users;
mod uses;

#[cfg(any(test, fuzzing))]
pub mod fuzz;

pub(super) use self::headers::is_source;
use super::probe::{Probe, Subject};
use crate::base::Result;

pub(super) fn probes<'a>(subject: &Subject<'a>) -> Result<Vec<Box<dyn Probe + 'a>>> {
    let mut probes: Vec<Box<dyn Probe>> = Vec::new();
    if subject.old.changed_from(subject.new).any(headers::may_be_included) {
        if let Some(probe) = users::Users::of(subject)? {
            probes.push(Box::new(probe));
        }
        if let Some(probe) = bound::Bound::of(subject)? {
            probes.push(Box::new(probe));
        }
    }
    Ok(probes)
}
