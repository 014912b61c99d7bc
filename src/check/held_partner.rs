//! While one member of a pair is held, the others take nothing that was tested only with a newer one.

use std::collections::HashSet;

use super::{FindingBuilder, Landing};
use crate::base::Result;
use crate::base::text::{count, shell_word};
use crate::git::{History, Id, Objects};
use crate::pins::{Pair, Pin, Unit};

pub(super) fn judge(
    finding: &mut FindingBuilder,
    landing: &Landing<'_>,
    pin: &Pin,
    from: Id,
    to: Id,
) -> Result<()> {
    let Some(pair) = landing.policy.pair_of(pin) else { return Ok(()) };
    if pin.rules.off_pair.iter().any(|exception| exception.commit == to) {
        return Ok(());
    }
    for partner in landing.policy.members(Unit::Pair(pair))? {
        if partner.name == pin.name || !landing.is_held(partner) {
            continue;
        }
        finding.compared(1);
        let tested = fetch_tested_with(landing, pair, pin, partner)?;
        let ahead = fetch_untested(landing, pin, from, to, tested)?;
        if ahead > 0 && !spares_skipped_paths(landing, pin, from, to)? {
            finding.fail(
                format!(
                    "{} runs ahead of {1}, which is held: it takes {2} that {3} never named with that {1}",
                    pin.name,
                    partner.name,
                    count(ahead, "upstream commit"),
                    pair.name
                ),
                format!(
                    "pin an earlier commit, record this one under `off_pair` in pins.toml, \
                     or lift the hold: onebit-pins unhold {}",
                    shell_word(&partner.name)
                ),
            );
        }
    }
    Ok(())
}

/// The newest commit of `pin` that the pair repository named with the one that `partner` is at.
fn fetch_tested_with(
    landing: &Landing<'_>,
    pair: &Pair,
    pin: &Pin,
    partner: &Pin,
) -> Result<Option<Id>> {
    let held = partner.require_pinned(landing.cache, landing.landed)?;
    for tested in pair.fetch_history(landing.cache)? {
        if partner.is_on(landing.cache, held, tested.pins[&partner.name])? {
            return Ok(Some(tested.pins[&pin.name]));
        }
    }
    Ok(None)
}

/// How many commits the move gains that `tested` lacks. A fork's own patches don't count.
fn fetch_untested(
    landing: &Landing<'_>,
    pin: &Pin,
    from: Id,
    to: Id,
    tested: Option<Id>,
) -> Result<usize> {
    let cache = landing.cache;
    let own = pin.remote(cache);
    // The rule *direction* reports a commit that is gone.
    if !own.fetch_commits(&[to, from])?.is_empty() {
        return Ok(0);
    }
    let upstream = pin.upstream_source();
    let theirs = upstream.as_ref().map_or(own.clone(), |source| source.remote(cache));
    let objects = Objects::union_of(&[&own, &theirs])?;
    let mut history = History::fetching(&objects);
    let mut ahead: HashSet<Id> = history.difference(from, to)?.only_new.into_iter().collect();
    if let Some(upstream) = upstream {
        let mut tips = vec![upstream.require_tip(cache)?];
        // The pair may name commits of another branch than the one that upstream's HEAD is on.
        tips.extend(landing.policy.fetch_named_for(cache, pin)?.first());
        let mut patches = ahead.clone();
        for tip in tips {
            if theirs.fetch_commit(tip)? {
                patches = &patches & &history.difference(tip, to)?.only_new.into_iter().collect();
            }
        }
        ahead = &ahead - &patches;
    }
    if let Some(tested) = tested
        && (own.fetch_history_to(tested)? || theirs.fetch_commit(tested)?)
    {
        ahead = &ahead & &history.difference(tested, to)?.only_new.into_iter().collect();
    }
    Ok(ahead.len())
}

/// Whether a fork says which paths depend on its partner, and the move changes none of them.
fn spares_skipped_paths(landing: &Landing<'_>, pin: &Pin, from: Id, to: Id) -> Result<bool> {
    let skipped = pin.rules.fork.as_ref().map(|fork| &fork.skip_while_held);
    let Some(skipped) = skipped.filter(|globs| !globs.is_empty()) else { return Ok(false) };
    let remote = pin.remote(landing.cache);
    remote.fetch_trees(&[from, to])?;
    let changes = remote.objects()?.changes(Some(from), to)?;
    Ok(!changes.iter().any(|change| skipped.matches(&change.path)))
}
