//! When `check` may fetch from a clone's own `submodule.NAME.url`.
//!
//! A change is judged at the declared URL, where everyone else will fetch it. The local one stands
//! in only if it names the same repository, or if the declared one can't be reached.

use super::Change;
use crate::base::{Kind, Result, parallel};
use crate::git::Url;
use crate::pins::Source;

/// Returns a line for each declared URL that a different repository stands in for.
pub(super) fn use_where_needed(change: &mut Change<'_>) -> Result<Vec<String>> {
    let (repo, cache) = (change.head.repo(), change.cache);
    let mut candidates: Vec<(Source, Url)> = Vec::new();
    for pin in change.policy.pins.iter().filter(|_| !change.moved.is_empty()) {
        let local = pin
            .section
            .as_ref()
            .map(|section| repo.local_url(section, &pin.source.url))
            .transpose()?
            .flatten();
        // A URL that the change itself declares has to work.
        let is_settled = (change.base_pins.at_path(pin.location.path()))
            .is_some_and(|before| before.source.url == pin.source.url);
        let local = local.filter(|url| is_settled || url.is_same_repository(&pin.source.url));
        candidates.extend(local.map(|url| (pin.source.clone(), url)));
    }
    let is_needed = parallel::map(&candidates, |(source, local)| {
        local.is_same_repository(&source.url)
            || source.fetch_tip(cache).is_err_and(|error| error.kind == Kind::Unreachable)
    });
    let mut lines = Vec::new();
    for ((declared, local), _) in
        candidates.iter().zip(is_needed).filter(|(_, is_needed)| *is_needed)
    {
        let moved = change.moved.iter_mut().flat_map(|moved| {
            moved.from.iter_mut().map(|(source, _)| source).chain([&mut moved.pin.source])
        });
        let sources = change.policy.pins.iter_mut().map(|pin| &mut pin.source).chain(moved);
        sources
            .filter(|it| it.url == declared.url)
            .for_each(|it| it.local_url = Some(local.clone()));
        if !local.is_same_repository(&declared.url) {
            lines.push(format!(
                "{} can't be reached, so {local} stood in for it, as this clone's git settings say.",
                declared.url
            ));
        }
    }
    Ok(lines)
}
