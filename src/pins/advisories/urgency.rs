//! Which commit is worth taking before it has reached `min_age`, since it fixes an advisory.

use std::cmp::Reverse;

use super::exposure::Exposure;
use super::range::State;
use crate::base::{Kind, Result, progress};
use crate::git::{Cache, Id};
use crate::pins::Pin;

/// Where one pin could go.
pub struct Candidates<'a> {
    pub pin: &'a Pin,
    pub current: Id,
    /// What `min_age` lets through.
    pub aged: Id,
    /// Newest first. The lists of a pair's members are in step.
    pub young: Vec<Id>,
}

/// The position in `young` of the oldest choice that fixes the most, if it fixes more than `aged`
/// does and brings in nothing. So a fix waives no more of the wait than it must.
pub fn fetch_urgent(cache: &Cache, members: &[Candidates<'_>]) -> Result<Option<usize>> {
    let choices = members.first().map_or(0, |member| member.young.len());
    if choices == 0 {
        return Ok(None);
    }
    let mut fixed_by_aged = 0;
    let mut fixed_by_young = vec![Some(0); choices];
    for member in members {
        let Some(exposure) = fetch_exposure(cache, member)? else { continue };
        let Ok(before) = exposure.states_at(member.current) else { continue };
        let count = |commit| count_fixed(&exposure, &before, commit);
        fixed_by_aged += count(member.aged).unwrap_or(0);
        for (total, &commit) in fixed_by_young.iter_mut().zip(&member.young) {
            *total = total.zip(count(commit)).map(|(others, own)| others + own);
        }
    }
    let best = (0..choices).rev().min_by_key(|&at| Reverse(fixed_by_young[at]));
    Ok(best.filter(|&at| fixed_by_young[at] > Some(fixed_by_aged)))
}

/// `None` for a pin that isn't looked up. The rule *advisories* says so when it moves.
fn fetch_exposure(cache: &Cache, member: &Candidates<'_>) -> Result<Option<Exposure>> {
    let pin = member.pin;
    let Some(database) = &pin.advisories else { return Ok(None) };
    if database.skips(&pin.name) || !database.fetch_may_look_up(cache, pin)? {
        return Ok(None);
    }
    let others = [&member.young[..], &[member.aged]].concat();
    match Exposure::fetch(database, cache, pin, &[member.current], &others) {
        Err(error) if error.kind == Kind::Offline => {
            progress::warn(&format!("{}: min_age may be holding back a fix: {error}", pin.name));
            Ok(None)
        }
        exposure => exposure.map(Some),
    }
}

/// `None` for a commit that is gone, or that may bring one in.
fn count_fixed(exposure: &Exposure, before: &[State], commit: Id) -> Option<usize> {
    let after = exposure.states_at(commit).ok()?;
    let mut fixed = 0;
    for ((advisory, before), after) in exposure.advisories.iter().zip(before).zip(after) {
        match (before, after) {
            _ if advisory.ignored.is_some() => {}
            (State::Affected, State::Clear) => fixed += 1,
            (State::Clear, after) if after != State::Clear => return None,
            _ => {}
        }
    }
    Some(fixed)
}
