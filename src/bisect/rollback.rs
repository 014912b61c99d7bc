//! `--bump`: the commit that stops short of the first bad one.

use super::Bisection;
use crate::base::text::clip;
use crate::base::{Error, Result, disk};
use crate::bump::{self, Bump, Draft, Goal, Mode, Rollback};
use crate::config::{CommitNote, FILE_NAME};
use crate::pins::Project;

/// Commits the move to the newest good pins. `None` when no one commit is to blame.
pub(super) fn commit(project: &Project, found: &Bisection) -> Option<Bump> {
    let why = clip(&format!("fails {}", found.failing_cells().join(", ")), 200);
    let bad = CommitNote { commit: found.first_bad.as_ref()?.id, why };
    let rollback = Rollback { pin: found.pin.clone(), bad, good: found.newest_good.clone() };
    match bump::run(project, &Goal::Rollback(rollback), Mode::Commit) {
        Ok(mut done) => done.bumps.pop(),
        // What was found is worth showing, even if the commit then fails.
        Err(error) => Some(Draft::named(&found.pin).decide(Err(error)).into()),
    }
}

/// Says before an hour of builds that `--bump` would be refused at their end.
pub(super) fn ensure_possible(project: &Project) -> Result<()> {
    project.repo.ensure_idle()?;
    let index = project.repo.index()?;
    let head = project.repo.at(project.repo.head()?)?;
    let committed = head.read(FILE_NAME)?.filter(|_| project.options.config.is_none());
    let is_policy_committed = committed
        .zip(disk::read(&project.config_path())?)
        .is_some_and(|(then, now)| then.lines().eq(now.lines()));
    let are_pins_committed =
        index.gitlink_paths().all(|path| index.entry(path).ok() == head.entry(path).ok());
    if !is_policy_committed || !are_pins_committed {
        return Err(Error::refused("--bump needs the failing pins and pins.toml to be committed")
            .hint("commit them, or leave out --bump"));
    }
    Ok(())
}
