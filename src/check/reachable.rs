//! *reachable*: a moved pin is on its followed ref, at its declared URL, and its own
//! submodules can be fetched.
//!
//! Any repository of a fork network serves every commit of the others, so being fetchable proves
//! nothing.

use super::{Finding, FindingBuilder, Landing};
use crate::base::{Error, Result, parallel};
use crate::git::{Cache, History, Id};
use crate::pins::Pin;
use crate::pins::nested::unfetchable;

pub fn judge(landing: &Landing<'_>) -> Finding {
    let mut finding = FindingBuilder::new("reachable", "pin");
    let arrivals: Vec<_> = landing.arrivals().collect();
    let fetched = parallel::map(&arrivals, |&(moved, to)| {
        let is_published = match landing.unpushed.contains(&to) {
            true => Ok(true),
            false => moved.pin.fetch_is_published(landing.cache, to),
        };
        (unfetchable_in(landing, &moved.pin, to), is_published)
    });
    for ((moved, to), (nested, is_published)) in arrivals.into_iter().zip(fetched) {
        finding.attempt_for(&moved.pin, |finding| {
            let is_published = is_published?;
            finding.compared(1);
            if is_published { Ok(()) } else { judge_unpublished(finding, landing, &moved.pin, to) }
        });
        if let Ok(Some((_, written))) = moved.pin.location.written_in(landing.landed) {
            for repository in moved.pin.unasked_repositories(&written) {
                finding.waive(repository);
            }
        }
        for error in nested.unwrap_or_else(|error| vec![error]) {
            finding.attempt_for(&moved.pin, |_| Err(error));
        }
    }
    finding.finish("no pin moved")
}

/// An error for each of the pin's own submodules that can't be fetched.
fn unfetchable_in(landing: &Landing<'_>, pin: &Pin, commit: Id) -> Result<Vec<Error>> {
    let remote = pin.remote(landing.cache);
    // Ignore the error here: another rule reports a fault of the pin itself.
    if !remote.fetch_commit(commit).unwrap_or(false) {
        return Ok(Vec::new());
    }
    unfetchable(landing.cache, landing.landed.repo(), &remote, commit)
}

fn judge_unpublished(
    finding: &mut FindingBuilder,
    landing: &Landing<'_>,
    pin: &Pin,
    commit: Id,
) -> Result<()> {
    let cache = landing.cache;
    pin.remote(cache).need_commit(commit)?;
    let fault = format!(
        "{} {} is not on {} of {}",
        pin.name,
        commit.short(),
        pin.source.followed_at(cache),
        pin.source.url
    );
    if let Some(exception) =
        pin.rules.off_branch.iter().find(|exception| exception.commit == commit)
    {
        finding.waive(format!("{fault}, by a recorded exception: {}", exception.why));
    } else if let Some(equivalent) = fetch_same_tree_on_ref(cache, pin, commit)? {
        finding.fail(
            format!("{fault}, but {} is, with the same tree", equivalent.short()),
            format!("onebit-pins bump {} --to {equivalent}", pin.name),
        );
    } else {
        let exception = "record the commit and a reason under `off_branch` in pins.toml";
        finding.fail(fault, landing.advice(&pin.name, exception));
    }
    Ok(())
}

fn fetch_same_tree_on_ref(cache: &Cache, pin: &Pin, commit: Id) -> Result<Option<Id>> {
    let Some(tip) = pin.source.fetch_tip(cache)?.map(|tip| tip.commit) else { return Ok(None) };
    let objects = pin.remote(cache).objects()?;
    let tree = objects.tree_of(commit)?;
    let newer = History::fetching(&objects).difference(commit, tip)?.only_new;
    Ok(objects
        .commits(&newer)?
        .into_iter()
        .rfind(|candidate| candidate.tree == tree)
        .map(|equivalent| equivalent.id))
}
