//! Puts submodule checkouts at their pins, without history. Nothing of the user's is discarded.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::nested::{DEPTH_LIMIT, url_of};
use super::{Pin, Pins, Problem};
use crate::base::{Error, Result, Text, parallel, progress};
use crate::git::{Cache, Checkout, CheckoutState, GITMODULES, Id, Repo, Snapshot, UpdateMode};

/// What became of one checkout.
#[derive(Serialize)]
pub struct CheckedOut {
    pub name: String,
    pub commit: Option<Id>,
    pub changed: bool,
    /// Why git's settings leave it out.
    pub skipped: Option<&'static str>,
    pub error: Option<Error>,
    /// Where the checkout is, unless it was skipped or failed.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
}

/// Which of a checkout's own submodules are put at their pins too.
#[derive(Clone, Copy, PartialEq)]
pub enum Nested {
    None,
    All,
    /// Those that are checked out, and whose pin differs from the one in this earlier commit.
    MovedSince(Id),
}

impl Nested {
    pub fn all_if(recursive: bool) -> Nested {
        if recursive { Nested::All } else { Nested::None }
    }
}

/// One checkout to move.
pub struct Job<'a> {
    pub pin: &'a Pin,
    /// Whether the user named it, which overrides `update = none` and `active = false`.
    pub is_named: bool,
    pub nested: Nested,
}

impl Pin {
    /// For code that reads a checkout and has no cache: it is private if the remote has turned out so.
    pub fn with_found_visibility(&self, cache: &Cache) -> Pin {
        let mut pin = self.clone();
        pin.source.visibility = self.visibility(cache);
        pin
    }
}

/// The `checkout` command. No `names` stands for every submodule.
pub fn check_out_named(
    cache: &Cache,
    index: &Snapshot,
    pins: &Pins,
    names: &[String],
    recursive: bool,
) -> Result<Vec<CheckedOut>> {
    let job = |pin| {
        let head = || Pin::checkout(pin, index.repo()).ok()??.head().ok()?;
        let nested =
            if recursive { Nested::All } else { head().map_or(Nested::None, Nested::MovedSince) };
        Job { pin, is_named: !names.is_empty(), nested }
    };
    let jobs: Vec<Job<'_>> = named_submodules(pins, names)?.into_iter().map(job).collect();
    Ok(follow_pins(cache, index, &jobs))
}

/// No `names` stands for every submodule.
pub(super) fn named_submodules<'a>(pins: &'a Pins, names: &[String]) -> Result<Vec<&'a Pin>> {
    let named = names.iter().map(|name| pins.all_called(name));
    let named = named.collect::<Result<Vec<_>>>()?.concat();
    let is_wanted = |pin: &&Pin| match named.is_empty() {
        true => pin.location.is_gitlink(),
        false => named.iter().any(|it| it.name == pin.name),
    };
    Ok(pins.pins.iter().filter(is_wanted).collect())
}

/// For a tree of our own, which must have exactly the pinned files: anything else is discarded.
pub fn overwrite_checkouts(
    cache: &Cache,
    snapshot: &Snapshot,
    jobs: &[Job<'_>],
) -> Vec<CheckedOut> {
    check_out_to_depth(
        cache,
        snapshot,
        jobs,
        Descent { edits: LocalEdits::Discarded, depth: DEPTH_LIMIT },
    )
}

/// As `git checkout` does, it takes along the edits of files that the move doesn't change.
pub fn follow_pins(cache: &Cache, snapshot: &Snapshot, jobs: &[Job<'_>]) -> Vec<CheckedOut> {
    check_out_to_depth(
        cache,
        snapshot,
        jobs,
        Descent { edits: LocalEdits::Carried, depth: DEPTH_LIMIT },
    )
}

#[derive(Clone, Copy)]
enum LocalEdits {
    Discarded,
    Carried,
}

/// What holds for a checkout and for those inside it.
#[derive(Clone, Copy)]
struct Descent {
    edits: LocalEdits,
    /// How many more levels may follow.
    depth: usize,
}

fn check_out_to_depth(
    cache: &Cache,
    snapshot: &Snapshot,
    jobs: &[Job<'_>],
    walk: Descent,
) -> Vec<CheckedOut> {
    let results = parallel::map(jobs, |job| {
        let job = &Job { pin: &job.pin.with_found_visibility(cache), ..*job };
        let mut done = CheckedOut::named(job.pin.name.clone());
        let inner =
            one(cache, snapshot, job, walk.edits, &mut done).and_then(|checkout| match checkout {
                _ if job.nested == Nested::None
                    || done.commit.map(Nested::MovedSince) == Some(job.nested) =>
                {
                    Ok(Vec::new())
                }
                Some(checkout) => progress::withheld_if(job.pin.source.visibility, || {
                    nested(cache, &checkout, job, walk)
                }),
                _ => Ok(Vec::new()),
            });
        done.error = inner.as_ref().err().cloned();
        std::iter::once(done).chain(inner.unwrap_or_default()).collect::<Vec<_>>()
    });
    // One at a time, since each writes the repository's config.
    for (job, done) in jobs.iter().zip(&results) {
        if done[0].changed
            && !matches!(job.nested, Nested::MovedSince(_))
            && let Some(section) = &job.pin.section
        {
            snapshot.repo().register_submodule(section);
        }
    }
    results.into_iter().flatten().collect()
}

impl CheckedOut {
    fn named(name: String) -> CheckedOut {
        CheckedOut { name, commit: None, changed: false, skipped: None, error: None, folder: None }
    }
}

/// Returns the checkout, unless it was skipped.
fn one(
    cache: &Cache,
    snapshot: &Snapshot,
    Job { pin, is_named, .. }: &Job<'_>,
    edits: LocalEdits,
    done: &mut CheckedOut,
) -> Result<Option<Checkout>> {
    let repo = snapshot.repo();
    let commit = *done.commit.insert(pin.written_commit(snapshot)?);
    let checkout =
        pin.checkout(repo)?.ok_or_else(|| Error::invalid("a file pin has no checkout"))?;
    let mode = pin.update_mode(repo)?;
    if let UpdateMode::Skip(why) = mode
        && !is_named
    {
        done.skipped = Some(why);
        return Ok(None);
    }
    let remote = cache.remote(pin.checkout_url(), pin.source.visibility);
    done.changed = match edits {
        LocalEdits::Discarded => checkout.overwrite(&remote, commit)?,
        LocalEdits::Carried => checkout.follow(&remote, commit, mode)?,
    };
    done.folder = Some(checkout.folder().to_owned());
    Ok(Some(checkout))
}

/// The submodules of a checkout, with the checkout's index. They are as private as it is.
pub(super) fn submodules_of(checkout: &Checkout, outer: &Pin) -> Result<Option<(Pins, Snapshot)>> {
    if !checkout.exists() || !checkout.folder().join(GITMODULES).exists() {
        return Ok(None);
    }
    let index = Repo::open(checkout.folder())?.index()?;
    let mut pins = Pins::load(Arc::default(), &index)?.with_local_settings(index.repo())?;
    for pin in &mut pins.pins {
        pin.source.visibility = outer.source.visibility;
    }
    Ok(Some((pins, index)))
}

fn nested(
    cache: &Cache,
    checkout: &Checkout,
    outer: &Job<'_>,
    walk: Descent,
) -> Result<Vec<CheckedOut>> {
    let visibility = outer.pin.source.visibility;
    let withhold = |error: Error| visibility.view(error);
    let depth = walk.depth.checked_sub(1).ok_or_else(|| {
        Error::invalid(format!("submodules nest deeper than the limit of {DEPTH_LIMIT}"))
    })?;
    let Some((pins, index)) = submodules_of(checkout, outer.pin).map_err(withhold)? else {
        return Ok(Vec::new());
    };
    let mut jobs = Vec::new();
    let mut results = Vec::new();
    for pin in &pins.pins {
        match nested_job(checkout, outer, pin, &index) {
            Ok(job) => jobs.extend(job),
            Err(error) => results
                .push(CheckedOut { error: Some(error), ..CheckedOut::named(pin.name.clone()) }),
        }
    }
    results.extend(check_out_to_depth(cache, &index, &jobs, Descent { depth, ..walk }));
    let is_failure = |problem: &&Problem| !problem.is_leftover && outer.nested == Nested::All;
    results.extend(pins.problems.iter().filter(is_failure).map(|problem| CheckedOut {
        error: Some(problem.error.clone()),
        ..CheckedOut::named(problem.name.clone())
    }));
    for result in &mut results {
        result.name = format!("{}/{}", outer.pin.name, visibility.text(&result.name));
        result.error = result.error.take().map(withhold);
    }
    Ok(results)
}

fn nested_job<'a>(
    parent: &Checkout,
    outer: &Job<'_>,
    pin: &'a Pin,
    index: &Snapshot,
) -> Result<Option<Job<'a>>> {
    let nested = match outer.nested {
        Nested::MovedSince(earlier) => {
            let has_moved = parent.gitlink_in(earlier, pin.location.path())?
                != Some(pin.written_commit(index)?);
            let checkout = pin.checkout(index.repo())?.filter(|_| has_moved);
            let Some(head) = checkout.map(|it| it.head()).transpose()?.flatten() else {
                return Ok(None);
            };
            Nested::MovedSince(head)
        }
        other => other,
    };
    let is_skipped = matches!(pin.update_mode(index.repo())?, UpdateMode::Skip(_));
    if let Some(section) = pin.section.as_ref().filter(|_| !is_skipped) {
        url_of(section, &outer.pin.source.url)?;
    }
    Ok(Some(Job { pin, is_named: false, nested }))
}

/// A submodule inside a checkout, at any depth.
#[derive(Serialize)]
pub struct NestedCheckout {
    /// From the top of the pin's checkout.
    pub path: Text,
    /// What the checkout around it pins it at.
    pub commit: Id,
    pub checkout: CheckoutState,
}

pub fn nested_checkouts(pin: &Pin, repo: &Repo) -> Result<Vec<NestedCheckout>> {
    let checkout = pin.checkout(repo)?.filter(|checkout| !checkout.folder().is_symlink());
    let Some((pins, index)) = checkout.map(|it| submodules_of(&it, pin)).transpose()?.flatten()
    else {
        return Ok(Vec::new());
    };
    let mut found = Vec::new();
    for inner in &pins.pins {
        let path = inner.location.path();
        let commit = inner.written_commit(&index)?;
        let Some(checkout) = inner.checkout(index.repo())? else { continue };
        let text = |path: String| pin.source.visibility.text(path);
        found.push(NestedCheckout {
            path: text(path.to_string()),
            commit,
            checkout: checkout.state(commit)?,
        });
        for deeper in nested_checkouts(inner, index.repo())? {
            found.push(NestedCheckout {
                path: text(format!("{path}/{}", deeper.path.reveal())),
                ..deeper
            });
        }
    }
    Ok(found)
}
