//! `checkout --check`: whether a build would get exactly the pinned sources. It changes nothing.

use serde::Serialize;

use super::checkout::{named_submodules, submodules_of};
use super::nested::DEPTH_LIMIT;
use super::{Pin, Pins, Problem};
use crate::base::text::shell_word;
use crate::base::{Error, Kind, Result, parallel};
use crate::git::{Cache, CheckoutState, Id, Snapshot, UpdateMode};

/// What a checkout may be, other than at its pin.
#[derive(Clone, Copy)]
pub struct Tolerance {
    pub allows_absent: bool,
    pub allows_edits: bool,
}

/// How one checkout compares with its pin.
#[derive(Serialize)]
pub struct Compared {
    pub name: String,
    pub commit: Option<Id>,
    pub checkout: Option<CheckoutState>,
    pub error: Option<Error>,
}

/// No `names` stands for every submodule. Those inside a checkout are compared too.
pub fn compare_named(
    cache: &Cache,
    index: &Snapshot,
    pins: &Pins,
    names: &[String],
    tolerance: Tolerance,
) -> Result<Vec<Compared>> {
    let mut failures = failures_among(pins, index);
    failures.retain(|it| names.is_empty() || names.contains(&it.name));
    if !names.is_empty() && !failures.is_empty() {
        return Ok(failures);
    }
    let wanted = named_submodules(pins, names)?;
    let results = parallel::map(&wanted, |pin| {
        let pin = pin.with_found_visibility(cache);
        let guard = Guard { tolerance, top: &pin.name, depth: DEPTH_LIMIT };
        guard.compare(&pin, index, !names.is_empty())
    });
    Ok(results.into_iter().flatten().chain(failures).collect())
}

/// The submodules that couldn't be loaded. One in a merge conflict is a finding.
fn failures_among(pins: &Pins, index: &Snapshot) -> Vec<Compared> {
    let is_failure = |it: &&Problem| {
        let is_submodule = it.conflict.is_some() || index.gitlink_paths().any(|at| at == it.path);
        is_submodule && !it.is_leftover
    };
    let failure = |it: &Problem| Compared::failed(&it.name, conflict_as_finding(it));
    pins.problems.iter().filter(is_failure).map(failure).collect()
}

fn conflict_as_finding(problem: &Problem) -> Error {
    match problem.conflict {
        Some(_) => Error { kind: Kind::Refused, ..problem.error.clone() },
        None => problem.error.clone(),
    }
}

impl Compared {
    fn failed(name: &str, error: Error) -> Compared {
        Compared { name: name.to_owned(), commit: None, checkout: None, error: Some(error) }
    }
}

#[derive(Clone, Copy)]
struct Guard<'a> {
    tolerance: Tolerance,
    /// The pin that `checkout` would be given.
    top: &'a str,
    /// How many more levels may follow.
    depth: usize,
}

impl Guard<'_> {
    fn compare(self, pin: &Pin, index: &Snapshot, is_named: bool) -> Vec<Compared> {
        let mut own =
            Compared { name: pin.name.clone(), commit: None, checkout: None, error: None };
        own.error = self.judge(pin, index, is_named, &mut own).err();
        let is_at_pin = match own.checkout {
            Some(CheckoutState::AtPin) => true,
            Some(CheckoutState::Edited { commit }) => own.commit == Some(commit),
            _ => false,
        };
        let mut all = vec![own];
        // The submodules of another commit are not those that the pin names.
        if !is_at_pin {
            return all;
        }
        let visibility = pin.source.visibility;
        match self.compare_inside(pin, index) {
            Ok(inside) => all.extend(inside.into_iter().map(|inner| Compared {
                name: format!("{}/{}", pin.name, visibility.text(&inner.name)),
                error: inner.error.map(|error| visibility.view(error)),
                ..inner
            })),
            Err(error) => drop(all[0].error.get_or_insert(visibility.view(error))),
        }
        all
    }

    fn judge(self, pin: &Pin, index: &Snapshot, is_named: bool, own: &mut Compared) -> Result<()> {
        let repo = index.repo();
        let checkout =
            pin.checkout(repo)?.ok_or_else(|| Error::invalid("a file pin has no checkout"))?;
        let commit = *own.commit.insert(pin.written_commit(index)?);
        let state = *own.checkout.insert(checkout.exact_state(commit)?);
        let mend = format!("onebit-pins checkout {} --recursive", shell_word(self.top));
        match state {
            CheckoutState::AtPin => Ok(()),
            CheckoutState::Absent => {
                let is_left_out = matches!(pin.update_mode(repo)?, UpdateMode::Skip(_));
                if !is_named && (self.tolerance.allows_absent || is_left_out) {
                    return Ok(());
                }
                Err(Error::refused("it is not checked out").hint(mend))
            }
            CheckoutState::Edited { commit: at } if at == commit => {
                if self.tolerance.allows_edits {
                    return Ok(());
                }
                Err(Error::refused("it is at its pin, but has edited or deleted files")
                    .hint("undo or stash those edits, or pass --allow-edits"))
            }
            CheckoutState::Elsewhere { commit: at } | CheckoutState::Edited { commit: at } => {
                let fault = format!("it is at {}, and the pin is {}", at.short(), commit.short());
                Err(Error::refused(fault).hint(mend))
            }
        }
    }

    fn compare_inside(self, pin: &Pin, index: &Snapshot) -> Result<Vec<Compared>> {
        let Some(checkout) = pin.checkout(index.repo())? else { return Ok(Vec::new()) };
        let commit = pin.written_commit(index)?;
        let Some((pins, index)) = submodules_of(&checkout, pin)? else { return Ok(Vec::new()) };
        let depth = self.depth.checked_sub(1).ok_or_else(|| {
            Error::invalid(format!("submodules nest deeper than the limit of {DEPTH_LIMIT}"))
        })?;
        let guard = Guard { depth, ..self };
        // What is staged inside a checkout is an edit, and no pin.
        let pinned = index.repo().at(commit)?;
        let mut all = failures_among(&pins, &index);
        all.extend(pins.pins.iter().flat_map(|inner| guard.compare(inner, &pinned, false)));
        Ok(all)
    }
}
