//! What the moves of a plan mean for this repository's own files.

use super::targets::Wanted;
use super::{Draft, Planner, Targets};
use crate::base::Result;
use crate::git::{Cache, Snapshot};
use crate::impact::{Impact, Impacts, OurFiles, Question};
use crate::pins::{Move, Pins, Project};

/// For the moves that a bump would make from the index. Nothing has to allow them, so `--to` also
/// works for a pin that is held.
pub fn foresee(project: &Project, targets: &Targets) -> Result<Impacts> {
    let cache = project.cache()?;
    let snapshot = project.repo.index()?;
    let mut pins = project.pins(&snapshot)?;
    for pin in &mut pins.pins {
        pin.hold = None;
    }
    let planner = Planner::new(cache, &pins, snapshot.clone());
    cache.retry_if_damaged(|| {
        let mut impacts = Impacts::default();
        for unit in planner.units_for(targets)? {
            let mut draft = Draft::named(unit.name());
            let Wanted::Commits(wanted) = planner.destinations(unit, targets, &mut draft)? else {
                continue;
            };
            let cache = draft.cache_after_syncs(cache);
            let mut moves = Vec::new();
            for (pin, to) in wanted {
                let from = pin.require_pinned(&cache, &snapshot)?;
                let step =
                    Move::fetch_between(&cache, &pin.name, (&pin.source, from), (&pin.source, to))?;
                if let Some(gone) = step.gone {
                    pin.remote(&cache).require_commit(gone)?;
                }
                if from != to {
                    moves.push(step.with_tags(&cache, pin, &snapshot, None));
                }
            }
            impacts.0.extend(of_moves(&cache, &pins, &moves, &snapshot)?);
        }
        Ok(impacts)
    })
}

impl Planner<'_> {
    /// A bump goes ahead whatever this finds, since the fix belongs on its branch. `check` asks again.
    pub(super) fn add_impact(&self, draft: &mut Draft, after: &Snapshot) {
        match of_moves(&self.cache, self.pins, &draft.moves, after) {
            Ok(impacts) => draft.impact = Impacts(impacts),
            Err(error) => draft.warnings.push(format!("what this breaks can't be told: {error}")),
        }
    }
}

fn of_moves(
    cache: &Cache,
    pins: &Pins,
    moves: &[Move],
    snapshot: &Snapshot,
) -> Result<Vec<Impact>> {
    let ours = OurFiles::of(snapshot);
    let impact = |step: &Move| {
        let pin = pins.pin(&step.pin)?;
        Impact::of(&Question {
            cache,
            pins,
            pin,
            left: None,
            step,
            ours: &ours,
            earlier: None,
            is_built: false,
        })
    };
    moves.iter().map(impact).collect()
}
