//! Puts submodule checkouts at their pins, without history and without discarding anything.

use std::sync::Arc;

use serde::Serialize;

use super::{Pin, Pins};
use crate::base::{Error, Kind, Result, Visibility, parallel};
use crate::git::{Cache, CheckoutState, Id, Repo, Snapshot};

/// Deeper than any real project, and the end of one that contains itself.
const DEPTH_LIMIT: usize = 10;

#[derive(Serialize)]
pub struct CheckedOut {
    pub name: String,
    pub commit: Option<Id>,
    pub changed: bool,
    pub error: Option<Error>,
}

pub fn check_out(
    cache: &Cache,
    snapshot: &Snapshot,
    pins: &[&Pin],
    recursive: bool,
) -> Vec<CheckedOut> {
    check_out_to_depth(cache, snapshot, pins, recursive.then_some(DEPTH_LIMIT))
}

fn check_out_to_depth(
    cache: &Cache,
    snapshot: &Snapshot,
    pins: &[&Pin],
    depth: Option<usize>,
) -> Vec<CheckedOut> {
    let results = parallel::map(pins, |pin| {
        let mut done =
            CheckedOut { name: pin.name.clone(), commit: None, changed: false, error: None };
        let inner = one(cache, snapshot, pin, &mut done)
            .and_then(|()| depth.map_or(Ok(Vec::new()), |left| nested(cache, snapshot, pin, left)));
        done.error = inner.as_ref().err().cloned();
        std::iter::once(done).chain(inner.unwrap_or_default()).collect::<Vec<_>>()
    });
    // One at a time, since each writes the repository's config.
    for (pin, done) in pins.iter().zip(&results) {
        if done[0].changed {
            snapshot.repo().register_submodule(pin.place.path());
        }
    }
    results.into_iter().flatten().collect()
}

fn one(cache: &Cache, snapshot: &Snapshot, pin: &Pin, done: &mut CheckedOut) -> Result<()> {
    let commit = *done.commit.insert(pin.commit(snapshot)?);
    let checkout = pin
        .checkout(snapshot.repo())?
        .ok_or_else(|| Error::invalid("a file pin has no checkout"))?;
    let (remote, path) = (pin.remote(cache), pin.place.path());
    match checkout.state(commit)? {
        CheckoutState::AtPin => return Ok(()),
        CheckoutState::Edited { .. } => {
            return Err(Error::refused(format!("the checkout in {path} has edits"))
                .hint(format!("commit them, or run `git -C {path} stash`")));
        }
        CheckoutState::Elsewhere { commit: head } if checkout.has_own_commits(head, &remote)? => {
            return Err(Error::refused(format!(
                "the checkout in {path} has commits that nothing else keeps"
            ))
            .hint(format!("keep them with `git -C {path} branch NAME`")));
        }
        CheckoutState::Absent | CheckoutState::Elsewhere { .. } => {}
    }
    checkout.create(&remote)?;
    checkout.fetch(&remote, commit)?;
    checkout.switch(commit).map_err(|mut error| {
        if error.detail.as_ref().is_some_and(|said| said.reveal().contains("untracked")) {
            error.kind = Kind::Refused;
        }
        error
    })?;
    done.changed = true;
    Ok(())
}

fn nested(
    cache: &Cache,
    snapshot: &Snapshot,
    outer: &Pin,
    depth: usize,
) -> Result<Vec<CheckedOut>> {
    let left = depth.checked_sub(1).ok_or_else(|| {
        Error::invalid(format!("submodules nest deeper than the limit of {DEPTH_LIMIT}"))
    })?;
    let inner = Repo::open(&snapshot.repo().file(outer.place.path())?)?.index()?;
    let mut pins = Pins::load(Arc::default(), &inner)?;
    let is_remote = outer.source.url.host().is_some();
    for pin in &mut pins.pins {
        pin.source.visibility = outer.source.visibility;
        // As git has it: a repository from elsewhere may not reach for this machine's own.
        if is_remote && pin.source.url.host().is_none() {
            return Err(Error::refused(format!(
                "its submodule {} names a local path",
                outer.source.visibility.text(&pin.name)
            )));
        }
    }
    let mut results =
        check_out_to_depth(cache, &inner, &pins.pins.iter().collect::<Vec<_>>(), Some(left));
    let problems = pins.problems.into_iter().filter(|problem| !problem.is_leftover);
    results.extend(problems.map(|it| CheckedOut {
        name: it.name,
        commit: None,
        changed: false,
        error: Some(it.error),
    }));
    for result in &mut results {
        result.name = format!("{}/{}", outer.name, outer.source.visibility.text(&result.name));
        if outer.source.visibility == Visibility::Private {
            result.error = result.error.take().map(|it| {
                Error::new(it.kind, "it failed").detail(Visibility::Private.text(it.to_string()))
            });
        }
    }
    Ok(results)
}
