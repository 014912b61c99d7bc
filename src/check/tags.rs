//! *tags*: upstream has not re-pointed or deleted a tag that a change relies on.
//!
//! A release is meant to stay what it was, so a person should find out why it didn't.

use super::{Finding, FindingBuilder, Landing, Moved};
use crate::base::{Kind, Result};
use crate::git::Id;
use crate::pins::{Pin, Revision};

const FIX: &str = "find out why it moved; to take the new commit, --allow-rollback \
                   (on a pull request, the label `pin rollback`)";

pub(super) fn judge(landing: &Landing<'_>, allow_rollback: bool) -> Finding {
    let mut finding = started(landing, allow_rollback);
    for (moved, _) in landing.arrivals() {
        let pin = &moved.pin;
        // A remote that can't be asked has been reported already.
        let named = pin.fetch_named_tags(landing.cache, landing.policy, landing.landed);
        for tag in named.iter().flatten().filter(|tag| tag.commits.is_empty()) {
            fail_as_deleted(&mut finding, pin, &tag.name);
        }
    }
    for pin in landing.policy.pins.iter().filter(|pin| !pin.location.is_gitlink()) {
        judge_value(&mut finding, landing, pin);
    }
    finding.finish("no tag has moved")
}

/// The part that reads only the base. A bump needs no more, since it writes tags that it has just seen.
pub fn judge_start(landing: &Landing<'_>, allow_rollback: bool) -> Finding {
    started(landing, allow_rollback).finish("")
}

fn started(landing: &Landing<'_>, allow_rollback: bool) -> FindingBuilder {
    let mut finding = FindingBuilder::new("tags", "tag");
    for (moved, to) in landing.arrivals() {
        // The rule *reachable* reports a remote whose followed ref can't be fetched.
        if moved.pin.source.fetch_tip(landing.cache).is_ok() {
            finding.attempt_for(&moved.pin, |finding| {
                judge_move(finding, landing, moved, to, allow_rollback)
            });
        }
    }
    finding
}

fn judge_move(
    finding: &mut FindingBuilder,
    landing: &Landing<'_>,
    moved: &Moved,
    to: Id,
    allow_rollback: bool,
) -> Result<()> {
    let cache = landing.cache;
    let pin = &moved.pin;
    let Some((source, from)) = &moved.from else { return Ok(()) };
    if source.url != pin.source.url || *from == to {
        return Ok(());
    }
    let named = pin.fetch_named_tags(cache, landing.policy, landing.base)?;
    for tag in named.iter().filter(|tag| !tag.commits.contains(from)) {
        let words = format!("the tag {} of {}", tag.name, pin.name);
        finding.compared(1);
        let Some(now) = tag.commits.first() else {
            finding.waive(format!("upstream has deleted {words}, which was pinned"));
            continue;
        };
        let fault =
            format!("upstream has re-pointed {words}, from {} to {}", from.short(), now.short());
        if tag.commits.contains(&to) && !allow_rollback {
            finding.fail(fault, FIX);
        } else {
            finding.waive(fault);
        }
    }

    // Nothing records the tag of a submodule, so all that shows is a commit that has none.
    let is_own_choice = pin.rules.fork.is_none() && landing.policy.pair_of(pin).is_none();
    if named.is_empty() && is_own_choice && pin.source.tags(cache)?.is_some() {
        let listed = pin.remote(cache).tags()?;
        for commit in [*from, to].into_iter().filter(|&id| listed.iter().all(|tag| tag.id != id)) {
            finding.compared(1);
            finding.waive(format!(
                "{} follows tags, and {} has no tag: if it had one, upstream has re-pointed or deleted it",
                pin.name,
                commit.short()
            ));
        }
    }
    Ok(())
}

/// A pin that is written as a deleted tag has no commit, so it is not among the moves.
fn judge_value(finding: &mut FindingBuilder, landing: &Landing<'_>, pin: &Pin) {
    let Ok(Some(Revision::Name(name))) = pin.location.revision_in(landing.landed) else { return };
    let before = pin.location.revision_in(landing.base).ok().flatten();
    if before != Some(Revision::Name(name.clone()))
        && pin.fetch_pinned(landing.cache, landing.landed).is_err_and(|it| it.kind == Kind::Gone)
    {
        fail_as_deleted(finding, pin, &name);
    }
}

fn fail_as_deleted(finding: &mut FindingBuilder, pin: &Pin, tag: &str) {
    finding.compared(1);
    finding.fail(
        format!("upstream has deleted the tag {tag} of {}, or never had it", pin.name),
        "find out whether the release was withdrawn, and pin one that exists",
    );
}
