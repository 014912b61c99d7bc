//! `--bump`: the commit that stops short of the first bad one.

use super::Bisection;
use crate::base::text::clip;
use crate::base::{Error, Result, disk};
use crate::bump::{Plan, Planner};
use crate::config::{FILE_NAME, Hold, edit};
use crate::git::{Commit, Content, Edit, RepoPath};
use crate::pins::{Move, Project};

impl Planner<'_> {
    /// Plans the move to the newest good pins, with the first bad commit recorded in the same commit.
    pub fn plan_retreat(&self, found: &Bisection, culprit: &Commit) -> Result<Plan> {
        let mut plan = Plan::named(&found.pin);
        for (name, &to) in &found.newest_good {
            let pin = self.pins.pin(name)?;
            let (remote, from) = (pin.remote(self.cache), pin.commit(&self.snapshot)?);
            if from != to {
                plan.moves.push(Move::classify(name, (&remote, from), (&remote, to))?);
            }
        }
        let bad = Hold {
            commit: culprit.id,
            why: clip(&format!("fails {}", found.cells.join(", ")), 200),
        };
        plan.notes.push(format!(
            "{} {} is recorded as known-bad: it {}",
            found.pin,
            bad.commit.short(),
            bad.why
        ));
        if self.pins.pin(&found.pin)?.rules.fork.is_some() {
            plan.warnings.push(format!(
                "the fork of {} still has the bad commit, so it can't be bumped until \
                 `fixed_by` in pins.toml names a fix or a revert",
                found.pin
            ));
        }
        let mut after = self.snapshot.clone();
        let text =
            edit::add_known_bad(&after.read(FILE_NAME)?.unwrap_or_default(), &found.pin, &bad)?;
        plan.add_edit(
            &mut after,
            Edit { path: RepoPath::known(FILE_NAME), content: Content::Text(text) },
        )?;
        self.complete(&mut plan, after, true)?;
        Ok(plan)
    }
}

/// Says before an hour of builds that `--bump` would be refused at their end.
pub fn ensure_can_retreat(project: &Project) -> Result<()> {
    let (index, head) = (project.repo.index()?, project.repo.at(project.repo.head()?)?);
    let committed = head.read(FILE_NAME)?.filter(|_| project.options.config.is_none());
    let is_policy_committed = committed
        .zip(disk::read(&project.config_path())?)
        .is_some_and(|(then, now)| then.lines().eq(now.lines()));
    match is_policy_committed
        && index.gitlink_paths().all(|path| index.entry(path).ok() == head.entry(path).ok())
    {
        true => Ok(()),
        false => Err(Error::refused("--bump needs the failing pins and pins.toml to be committed")
            .hint("commit them, or leave out --bump")),
    }
}
