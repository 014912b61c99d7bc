//! Which bytes and declarations of a snapshot belong to which pin, so that no other takes them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::{Pin, Pins};
use crate::files::{Document, Fetch, Spot};
use crate::git::Snapshot;

/// What the policy's places name in one snapshot. A pin is known by its index in the list.
pub(super) struct Claims<'a> {
    pins: &'a Pins,
    /// By path and start: the end, and the pins. A companion's bytes have none.
    spots: HashMap<String, BTreeMap<usize, (usize, Vec<usize>)>>,
    /// By the address of the `Fetch`.
    declarations: HashMap<usize, usize>,
    names: HashSet<String>,
    /// What each pin's place says, or its gitlink.
    values: Vec<String>,
    /// The files that other parts of the policy own.
    paths: HashSet<String>,
}

impl<'a> Claims<'a> {
    pub fn of(pins: &'a Pins, snapshot: &Snapshot) -> Claims<'a> {
        let config = &pins.config;
        let of_policy = config.pins.values().flat_map(|pin| pin.policy_files());
        let registry = config.registry.iter().map(|registry| &registry.path);
        let mut claims = Claims {
            pins,
            spots: HashMap::new(),
            declarations: HashMap::new(),
            names: HashSet::new(),
            values: Vec::new(),
            paths: of_policy.chain(registry).map(ToString::to_string).collect(),
        };
        for (index, pin) in pins.pins.iter().enumerate() {
            // A pin that can't be read is reported by whatever asks for its value.
            let Ok(Some(written)) = pin.location.written_in(snapshot) else {
                let link = snapshot.gitlink(pin.location.path()).ok().flatten();
                claims.values.push(link.map(|commit| commit.to_string()).unwrap_or_default());
                continue;
            };
            for spot in written.version_spots() {
                claims.owners_of(&spot).push(index);
            }
            // A JSON object is read anew for each pin, and is known by its bytes.
            for fetch in written.fetches.iter().filter(|it| it.is_command) {
                claims.declarations.insert(Arc::as_ptr(fetch).addr(), index);
                claims.names.extend(fetch.name.as_ref().map(|name| name.to_lowercase()));
            }
            claims.values.push(written.value);
        }
        for companion in &pins.companions() {
            let document = Document::read(snapshot, &companion.path).ok().flatten();
            let written = document.and_then(|it| it.find(&companion.place()).ok()?);
            for spot in written.iter().flat_map(|it| it.version_spots()) {
                claims.owners_of(&spot);
            }
        }
        claims
    }

    fn owners_of(&mut self, spot: &Spot) -> &mut Vec<usize> {
        let of_file = self.spots.entry(spot.path().to_owned()).or_default();
        &mut of_file.entry(spot.range.start).or_insert((spot.range.end, Vec::new())).1
    }

    /// For each claim on these bytes, the pins that make it.
    fn on(&self, spot: &Spot) -> impl Iterator<Item = &Vec<usize>> {
        let before =
            self.spots.get(spot.path()).into_iter().flat_map(|it| it.range(..spot.range.end).rev());
        before.take_while(|(_, (end, _))| *end > spot.range.start).map(|(_, (_, owners))| owners)
    }

    pub fn covers(&self, spot: &Spot) -> bool {
        self.paths.contains(spot.path()) || self.on(spot).next().is_some()
    }

    pub fn declares(&self, fetch: &Arc<Fetch>) -> bool {
        self.declarations.contains_key(&Arc::as_ptr(fetch).addr())
    }

    /// Whether the policy has any say over it.
    pub fn has(&self, fetch: &Arc<Fetch>) -> bool {
        self.declares(fetch)
            || self.paths.contains(fetch.statement.path())
            || fetch.spots().any(|spot| self.on(spot).next().is_some())
    }

    pub fn has_name(&self, fetch: &Fetch) -> bool {
        fetch.name.as_ref().is_some_and(|name| self.names.contains(&name.to_lowercase()))
    }

    /// For a fetch that uses a variable of `pin`: whether it is nevertheless another pin's.
    pub fn is_anothers(&self, fetch: &Arc<Fetch>, pin: &Pin) -> bool {
        let other = |index: &usize| self.pins.pins.get(*index).filter(|it| it.name != pin.name);
        let is_from = |pin: &Pin| fetch.repository.as_ref().is_some_and(|it| pin.is_from(it));
        let mut sharers = fetch.spots().flat_map(|spot| self.on(spot)).flatten().filter_map(other);
        self.declarations.get(&Arc::as_ptr(fetch).addr()).and_then(other).is_some()
            || !is_from(pin) && sharers.any(is_from)
    }

    /// The values of the other pins of the same repository.
    pub fn values_of_twins(&self, pin: &Pin) -> Vec<String> {
        let all = self.pins.pins.iter().zip(&self.values);
        let twins = all.filter(|(it, _)| it.name != pin.name && it.is_from(&pin.source.url));
        twins.map(|(_, value)| value.clone()).collect()
    }
}
