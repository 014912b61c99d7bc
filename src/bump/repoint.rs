//! Moves pins to other repositories: the URL, the commit and all that follows, in one plan.

use std::sync::Arc;

use super::{Outcome, Plan, Planner};
use crate::base::{Error, Kind, Result};
use crate::config::{Config, FILE_NAME, Follow, edit};
use crate::files::IdFile;
use crate::git::{Content, Edit, GITMODULES, RefName, RepoPath, Snapshot, Url};
use crate::pins::{Direction, Move, Pin, Pins, Place, Project};

pub struct Home {
    pub pin: String,
    /// `None` for a pin that only moves along, as the other half of a pair may have to.
    pub url: Option<Url>,
    pub branch: Option<RefName>,
    pub rev: String,
}

/// The plan, and the pins as they are once it is applied.
pub fn plan(
    project: &Project,
    before: &Snapshot,
    homes: &[Home],
    allow_rollback: bool,
) -> Result<(Plan, Pins)> {
    let (cache, old) = (project.cache()?, project.pins(before)?);
    let mut plan = Plan::named(&homes.iter().map(|home| &*home.pin).collect::<Vec<_>>().join(", "));
    let (mut after, mut policy) =
        (before.clone(), crate::base::disk::read(&project.config_path())?.unwrap_or_default());
    let original = policy.clone();
    for home in homes {
        let pin = old.pin(&home.pin)?;
        pin.ensure_unheld()?;
        if let Some(url) = &home.url {
            declare(&mut plan, &mut after, pin, url, home.branch.as_ref())?;
            policy = restate(&mut plan, before, policy, pin, url, home.branch.as_ref())?;
        }
    }
    if policy != original {
        let committed = before
            .read(FILE_NAME)?
            .filter(|text| project.options.config.is_none() && text.lines().eq(original.lines()));
        let committed = committed.ok_or_else(|| {
            Error::refused("this changes the policy, which must be a committed pins.toml")
                .hint("commit it first")
        })?;
        let text = crate::base::text::with_line_ends_of(&committed, &policy);
        plan.add_edit(
            &mut after,
            Edit { path: RepoPath::known(FILE_NAME), content: Content::Text(text) },
        )?;
    }
    let new = Pins::load(Arc::new(Config::parse(FILE_NAME, &policy)?), &after)?;
    for home in homes {
        let (was, pin) = (old.pin(&home.pin)?, new.pin(&home.pin)?);
        if pin.source.newest(cache)?.is_none() {
            return Err(pin
                .source
                .nothing_to_follow()
                .hint("name the branch to follow there with --branch"));
        }
        let (remote, from) = (pin.remote(cache), was.commit(before)?);
        let (left, to) = (was.remote(cache), remote.resolve(&home.rev)?);
        plan.moves.push(
            match Move::between(cache, &pin.name, (&was.source, from), (&pin.source, to)) {
                // A repository that was deleted is a common reason to leave it.
                Err(error)
                    if error.kind == Kind::Unreachable && was.source.newest(cache).is_err() =>
                {
                    if !allow_rollback {
                        return Err(error.hint(
                            "without the old repository, what is lost can't be listed; \
                         to move all the same, add --allow-rollback",
                        ));
                    }
                    let step =
                        Move::plain(&pin.name, (&left, from), (&remote, to), Direction::Gone);
                    Move { gone: Some(from), ..step }
                }
                step => step?,
            },
        );
        if (&was.source.url, &was.source.follow) != (&pin.source.url, &pin.source.follow) {
            plan.rehomed = true;
            plan.notes.push(format!(
                "{} is re-homed from {} to {}, {}",
                pin.name,
                was.source.url,
                pin.source.url,
                pin.source.followed()
            ));
        }
    }
    let planner = Planner { cache, pins: &new, snapshot: before.clone() };
    match planner
        .complete(&mut plan, after, allow_rollback)
        .and_then(|()| planner.warn_of_checks(&mut plan))
    {
        Err(error) => plan.fail(error),
        Ok(()) if plan.edits.is_empty() => {
            plan = Plan { outcome: Outcome::UpToDate, ..Plan::named(&plan.name) }
        }
        Ok(()) => {}
    }
    Ok((plan, new))
}

/// Writes the new home where the pin itself is declared.
fn declare(
    plan: &mut Plan,
    after: &mut Snapshot,
    pin: &Pin,
    url: &Url,
    branch: Option<&RefName>,
) -> Result<()> {
    if url.has_credentials() {
        return Err(Error::refused(
            "the URL holds a user name or a password, which would be committed",
        )
        .hint("leave them out"));
    }
    let (path, text) = match &pin.place {
        Place::Gitlink(path) => {
            (RepoPath::known(GITMODULES), after.gitmodules_with(path, Some(url), branch)?)
        }
        Place::File(file) => {
            let text = after.read(&file.path)?.unwrap_or_default();
            let line = IdFile { path: &file.path, text: &text, key: Some("repo") };
            if line.value()? != Some(pin.source.url.slug()) {
                return Ok(());
            }
            (file.path.clone(), line.with_value(url.slug())?)
        }
    };
    plan.add_edit(after, Edit { path, content: Content::Text(text) })
}

/// `policy` without what the new home would make untrue.
fn restate(
    plan: &mut Plan,
    before: &Snapshot,
    mut policy: String,
    pin: &Pin,
    url: &Url,
    branch: Option<&RefName>,
) -> Result<String> {
    let is_file = matches!(pin.place, Place::File(_));
    if is_file {
        policy = edit::set_key(&policy, &pin.name, "url", Some(url.to_string().into()))?;
    }
    let is_restated = |branch: &&RefName| {
        (is_file || pin.rules.follow.is_some())
            && pin.rules.follow != Some(Follow::Branch((*branch).clone()))
    };
    if let Some(branch) = branch.filter(is_restated) {
        let follow = toml_edit::InlineTable::from_iter([("branch", &**branch)]);
        policy = edit::set_key(&policy, &pin.name, "follow", Some(follow.into()))?;
    }
    let url = before.repo().absolute_url(url)?;
    if pin.upstream(before.repo()).is_ok_and(|(_, upstream)| upstream.url.is_same_repository(&url))
    {
        policy = edit::set_key(&policy, &pin.name, "fork", None)?;
        plan.notes.push(format!("{} is no longer a fork", pin.name));
    }
    Ok(policy)
}
