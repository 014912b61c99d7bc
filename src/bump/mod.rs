//! Moving pins. [`run`] locks the repository, works each move out as a [`Plan`], and applies it.

mod after;
mod checkouts;
pub mod commit_message;
mod committer;
mod edits;
pub mod fork;
mod fork_target;
pub mod hold;
pub mod impact;
mod journal;
mod outcome;
mod plan;
mod planner;
mod planning;
mod private;
mod releases;
mod repoint;
mod repoint_hint;
mod required;
mod rollback;
mod rules;
mod targets;
mod templates;

use self::committer::Committer;
use self::edits::Edits;
pub use self::fork_target::sync_fork;
pub use self::journal::is_interrupted;
pub use self::outcome::{Action, Bump, BumpOutcome, Bumps, Proposal};
pub use self::plan::{Decision, Draft, Plan};
pub use self::planner::Planner;
pub use self::private::PrivateBumps;
pub use self::repoint::NewSource;
pub use self::rollback::Rollback;
pub use self::targets::{Targets, To};
use crate::base::Result;
use crate::git::Snapshot;
use crate::pins::private_tree::PrivateTree;
use crate::pins::{Pins, Project};

/// Where pins are to go.
pub enum Goal<'a> {
    /// `bump`: to their targets, in this repository or in a private one beside it.
    Targets(Targets, Option<&'a PrivateTree>),
    /// `repoint`: to other repositories.
    Repoint { sources: Vec<NewSource>, allow_rollback: bool },
    /// `gate bisect --bump`: back before a bad commit.
    Rollback(Rollback),
}

/// How far a bump goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    DryRun,
    Stage,
    Commit,
}

pub fn run(project: &Project, goal: &Goal<'_>, mode: Mode) -> Result<Bumps> {
    match goal {
        Goal::Targets(targets, Some(tree)) => private::run(project, tree, targets, mode),
        _ => run_in(project, goal, mode, |snapshot| project.pins(snapshot)),
    }
}

fn run_in(
    project: &Project,
    goal: &Goal<'_>,
    mode: Mode,
    load: impl FnOnce(&Snapshot) -> Result<Pins>,
) -> Result<Bumps> {
    let repo = &project.repo;
    let cache = project.cache()?;
    // HEAD has only one side of a conflict, so even "up to date" could be untrue.
    repo.index()?.ensure_merged()?;
    let mut committer = Committer::open(repo, cache, mode)?;
    let snapshot = committer.start().clone();
    let pins = load(&snapshot)?;
    committer.finish_checkouts(&pins);
    let policy = project.committed_config(&snapshot).unwrap_or_default();
    let mut planner = Planner::new(cache, &pins, snapshot);
    planner.after = planner::AfterCommands { policy, only_lists: mode == Mode::DryRun };
    let mut bumps = Vec::new();
    let mut is_all = false;
    match goal {
        Goal::Targets(targets, _) => {
            is_all = targets.names.is_empty();
            for unit in planner.fetch_units(targets)? {
                let bump = committer.apply(planner.plan(unit, targets), &pins);
                if bump.error().is_none() {
                    planner.advance(&bump.plan)?;
                }
                bumps.push(bump);
            }
        }
        Goal::Repoint { sources, allow_rollback } => {
            let plan = || repoint::plan(project, &planner, sources, *allow_rollback);
            let (plan, repointed) = cache.retry_if_damaged(plan)?;
            let bump = committer.apply(plan, &repointed);
            if let BumpOutcome::Committed(_) = bump.outcome {
                repoint::update_local_urls(repo, &pins, &repointed);
            }
            bumps.push(bump);
        }
        Goal::Rollback(rollback) => {
            bumps.push(committer.apply(planner.plan_rollback(&rollback.pin, rollback), &pins));
        }
    }
    committer.stage_all(&mut bumps, &pins);
    let left_behind = committer.into_left_behind();
    let done = Bumps { left_behind, ..Bumps::of(bumps, is_all.then_some(&pins)) };
    Ok(match goal {
        Goal::Targets(targets, _) => done.with_problems_of(&pins, &targets.names),
        _ => done,
    })
}
