//! What may stop a fork's mirror branch from following upstream.

use crate::base::{Error, Result};
use crate::config::Fork;
use crate::git::{History, Id, RefName};
use crate::pins::Pin;

/// Says why the mirror `name` stays at `tip`, if it is held. A hold that has no more use is refused,
/// so that it can't outlive its cause.
pub(super) fn held(
    pin: &Pin,
    name: &RefName,
    tip: Option<Id>,
    target: Id,
    history: &mut History<'_>,
) -> Result<Option<String>> {
    let file = pin.rules.fork.as_ref().and_then(|fork| fork.mirror_hold_file.as_ref());
    let (Some(hold), Some(file)) = (&pin.mirror_hold, file) else { return Ok(None) };
    let held = format!("the mirror {name} of {} is held at {}", pin.name, hold.commit.short());
    let refuse = |fault: String| {
        Err(Error::refused(format!("{held}, but {fault}"))
            .hint(format!("delete the commit's line from {file}")))
    };
    match tip {
        None => refuse("there is no such branch: the hold is stale".to_owned()),
        Some(tip) if tip != hold.commit => {
            refuse(format!("it is at {}: the hold is stale", tip.short()))
        }
        Some(tip) if history.contains(target, tip)? => {
            refuse(format!("upstream's {} follows from that: the hold is needless", target.short()))
        }
        Some(_) => Ok(Some(format!("{held}: {}", hold.why))),
    }
}

pub(super) fn ensure_may_be_forced(fork: &Fork, name: &RefName, tip: Id, target: Id) -> Result<()> {
    if !fork.never_force {
        return Ok(());
    }
    let place = fork.mirror_file.as_ref().map_or("`mirror` in pins.toml", |file| file);
    Err(Error::refused(format!(
        "upstream's {} doesn't follow from the mirror {name} at {}, and `never_force` forbids a force-move, so nothing was pushed",
        target.short(),
        tip.short()
    ))
    .hint(format!("name a new mirror branch in {place}, or hold the mirror with `mirror_hold_file`")))
}
