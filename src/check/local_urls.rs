//! When `check` may fetch from a clone's own `submodule.NAME.url`.
//!
//! A change is judged at the declared URL, where everyone else will fetch it. The local one is used
//! only if it names the same repository, as SSH may in place of HTTPS.

use super::Change;
use crate::base::Result;
use crate::git::Url;

pub(super) fn use_other_protocols(change: &mut Change<'_>) -> Result<()> {
    let repo = change.head.repo();
    let mut same: Vec<(Url, Url)> = Vec::new();
    for pin in change.policy.pins.iter().filter(|_| !change.moved.is_empty()) {
        let declared = &pin.source.url;
        if let Some(section) = &pin.section
            && let Some(local) = repo.local_url(section, declared)?
            && local.is_same_repository(declared)
        {
            same.push((declared.clone(), local));
        }
    }
    for (declared, local) in same {
        let moved = change.moved.iter_mut().flat_map(|moved| {
            moved.from.iter_mut().map(|(source, _)| source).chain([&mut moved.pin.source])
        });
        let sources = change.policy.pins.iter_mut().map(|pin| &mut pin.source).chain(moved);
        for source in sources.filter(|it| it.url == declared) {
            source.local_url = Some(local.clone());
        }
    }
    Ok(())
}
