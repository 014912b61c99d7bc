//! *reachable*: a moved pin is on its followed ref, at its declared URL, and its own
//! submodules and LFS objects can be fetched.
//!
//! Any repository of a fork network serves every commit of the others, so being fetchable proves
//! nothing.

use super::{Finding, FindingBuilder, Landing, Moved};
use crate::base::{Error, Kind, Result, parallel};
use crate::git::{Cache, History, Id};
use crate::pins::Pin;
use crate::pins::nested::{stray_gitlinks, unfetchable};

pub fn judge(landing: &Landing<'_>) -> Finding {
    let mut finding = FindingBuilder::new("reachable", "pin");
    let arrivals: Vec<_> = landing.arrivals().collect();
    let fetched = parallel::map(&arrivals, |&(moved, to)| {
        let is_published = match landing.unpushed.contains(&to) {
            true => Ok(true),
            false => moved.pin.is_published(landing.cache, to),
        };
        (unfetchable_in(landing, &moved.pin, to), is_published)
    });
    for ((moved, to), (nested, is_published)) in arrivals.into_iter().zip(fetched) {
        finding.attempt_for(&moved.pin, |finding| {
            let is_published = is_published?;
            finding.compared(1);
            if is_published { Ok(()) } else { judge_unpublished(finding, landing, &moved.pin, to) }
        });
        let errors = nested.unwrap_or_else(|error| vec![error]);
        if errors.is_empty() {
            finding.attempt_for(&moved.pin, |finding| judge_clone(finding, landing, moved, to));
        }
        for error in errors {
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

/// Fails a submodule whose new commit would stop a recursive clone, where its old one didn't.
fn judge_clone(
    finding: &mut FindingBuilder,
    landing: &Landing<'_>,
    moved: &Moved,
    to: Id,
) -> Result<()> {
    let pin = &moved.pin;
    let remote = pin.remote(landing.cache);
    // A sync sends its LFS objects by itself, and another rule reports a commit that is missing.
    if !pin.location.is_gitlink()
        || landing.unpushed.contains(&to)
        || !remote.fetch_commit(to).unwrap_or(false)
    {
        return Ok(());
    }
    let repo = landing.landed.repo();
    let strays = stray_gitlinks(repo, &remote, to)?;
    let uses_lfs = remote.uses_lfs(to)?;
    if strays.is_empty() && !uses_lfs {
        return Ok(());
    }
    let from = match &moved.from {
        Some((source, from)) if source.url == pin.source.url && remote.fetch_commit(*from)? => {
            Some(*from)
        }
        _ => None,
    };
    if let Some(from) = from
        && let Some(path) = strays.difference(&stray_gitlinks(repo, &remote, from)?).next()
    {
        let fault = format!(
            "{} {} has a gitlink that is not in its .gitmodules, so it can't be cloned",
            pin.name,
            to.short()
        );
        return Err(Error::new(Kind::Gone, fault)
            .detail(remote.visibility().text(path.clone()))
            .hint("pin an earlier commit, and ask upstream to remove the gitlink"));
    }
    if uses_lfs && !remote.confirm_large_files(from, to)? {
        finding.waive(format!("{}'s new LFS objects are too large to look for", pin.name));
    }
    Ok(())
}

fn judge_unpublished(
    finding: &mut FindingBuilder,
    landing: &Landing<'_>,
    pin: &Pin,
    commit: Id,
) -> Result<()> {
    let cache = landing.cache;
    pin.remote(cache).require_commit(commit)?;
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
