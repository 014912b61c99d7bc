//! *groups*: when one member of a group moves on, none is held or left behind its target.

use std::sync::Arc;

use super::{Finding, FindingBuilder, Landing, Moved};
use crate::base::Result;
use crate::pins::Pin;

pub fn judge(landing: &Landing<'_>) -> Finding {
    let mut finding = FindingBuilder::new("groups", "pin");
    for (name, group) in &landing.policy.config.groups {
        let mut members = Vec::new();
        for member in &group.pins {
            match landing.policy.all_called(member) {
                Ok(pins) => members.extend(pins.into_iter().map(|pin| pin.name.clone())),
                Err(_) => members.push(member.clone()),
            }
        }
        finding.attempt(|finding| {
            judge_group(finding, landing, name, &members).map_err(|error| error.about(name))
        });
    }
    finding.finish("no pin of a group moved")
}

fn judge_group(
    finding: &mut FindingBuilder,
    landing: &Landing<'_>,
    group: &str,
    members: &[String],
) -> Result<()> {
    let mut leader = None;
    for moved in landing.moved.iter().filter(|moved| members.contains(&moved.pin.name)) {
        if leader.is_none() && moves_on(landing, moved)? {
            leader = Some(&moved.pin.name);
        }
    }
    let Some(leader) = leader else { return Ok(()) };
    finding.compared(members.len());
    for name in members.iter().filter(|name| !landing.moves(name)) {
        let pin = landing.policy.pin(name)?;
        let split = format!("{leader} moves without {name}, which is in the group {group} too");
        if landing.is_held(pin) {
            let fix = format!("leave {leader} where it was, or run `onebit-pins unhold {name}`");
            finding.fail(format!("{split}, and is held"), fix);
            continue;
        }
        finding.attempt_for(pin, |finding| {
            if is_behind(landing, pin)? {
                let fix = landing.advice(group, &format!("move {name} in the same change"));
                finding.fail(format!("{split}, and is behind its target"), fix);
            }
            Ok(())
        });
    }
    Ok(())
}

/// A member may be added, repointed or rolled back alone, as `repoint` and a bisection do.
fn moves_on(landing: &Landing<'_>, moved: &Moved) -> Result<bool> {
    let (Some((source, from)), Some(to)) = (&moved.from, moved.to) else { return Ok(false) };
    if source.url != moved.pin.source.url {
        return Ok(false);
    }
    match moved.pin.contains(landing.cache, *from, to) {
        Err(error) if moved.pin.excuses(&error) => Ok(true),
        is_back => Ok(!is_back?),
    }
}

/// Whether a bump of the group would move it.
fn is_behind(landing: &Landing<'_>, pin: &Pin) -> Result<bool> {
    let cache = landing.cache;
    // A bisection records a bad commit in the same change that leaves its pin behind.
    let mut pin = pin.clone();
    if let Some(own) = landing.head_pins.and_then(|pins| pins.pin(&pin.name).ok()) {
        let mut added = own.rules.known_bad.clone();
        added.retain(|bad| !pin.rules.known_bad.contains(bad));
        Arc::make_mut(&mut pin.rules).known_bad.extend(added);
    }
    let current = pin.require_pinned(cache, landing.landed)?;
    if pin.rules.fork.is_some() {
        let upstream = pin.fetch_upstream_target(cache, landing.landed.repo(), current)?;
        if !pin.contains(cache, current, upstream.commit)? {
            return Ok(true);
        }
    }
    let target = pin.fetch_target(cache, current)?.commit;
    Ok(target != current && !pin.is_past(cache, current, target)?)
}
