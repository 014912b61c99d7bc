//! What the moves of a plan mean for this repository's own files.

use super::targets::Wanted;
use super::{Draft, Planner, Targets};
use crate::base::Result;
use crate::git::{Cache, Snapshot};
use crate::impact::{Impact, Impacts, OurFiles, Question, Retreat, Stage};
use crate::pins::{Move, Pins, Problem, Project};

/// For the moves that a bump would make from the index. Nothing has to allow them, so `--to` also
/// works for a pin that is held.
pub fn foresee(project: &Project, targets: &Targets) -> Result<Impacts> {
    let cache = project.cache()?;
    let snapshot = project.repo.index()?;
    let with_holds = project.pins(&snapshot)?;
    let mut pins = with_holds.clone();
    for pin in &mut pins.pins {
        pin.hold = None;
    }
    let is_named = |it: &&Problem| !it.is_leftover && targets.names.contains(&it.name);
    if let Some(problem) = pins.problems.iter().find(is_named) {
        return Err(problem.error.clone());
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
            impacts.0.extend(of_moves(&cache, &pins, &moves, &snapshot, Some(&moves))?);
        }
        let retreat =
            Retreat { cache, pins: &with_holds, before: &snapshot, stage: Stage::BeforeBump };
        retreat.add_commands(&mut impacts);
        for command in impacts.0.iter_mut().filter_map(|impact| impact.command.as_mut()) {
            command.insert_str(0, project.before_bump());
        }
        Ok(impacts)
    })
}

impl Planner<'_> {
    /// A bump goes ahead whatever this finds, since the fix belongs on its branch. `check` asks again.
    pub(super) fn add_impact(&self, draft: &mut Draft, after: &Snapshot) {
        let Planner { cache, pins, snapshot: before, .. } = self;
        // The tags at the two ends tell a new major version.
        let with_tags = |step: &Move| match pins.pin(&step.pin) {
            Ok(pin) => step.clone().with_tags(cache, pin, before, Some(after)),
            Err(_) => step.clone(),
        };
        let moves = Vec::from_iter(draft.moves.iter().map(with_tags));
        match of_moves(cache, pins, &moves, after, None) {
            Ok(impacts) => {
                draft.impact = Impacts(impacts);
                Retreat { cache, pins, before, stage: Stage::AfterBump }
                    .add_commands(&mut draft.impact);
            }
            Err(error) => draft.warnings.push(format!("what this breaks can't be told: {error}")),
        }
    }
}

fn of_moves(
    cache: &Cache,
    pins: &Pins,
    moves: &[Move],
    snapshot: &Snapshot,
    with_pins: Option<&[Move]>,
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
            with_pins,
        })
    };
    moves.iter().map(impact).collect()
}
