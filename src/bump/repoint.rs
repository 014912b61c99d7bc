//! Moves pins to other repositories: the URL, the commit and all that follows, in one plan.

use std::sync::Arc;

use super::rules::Intent;
use super::{Decision, Draft, Edits, Plan, Planner};
use crate::base::text::with_line_ends_of;
use crate::base::{Error, Kind, Result, disk};
use crate::config::{Config, FILE_NAME, Follow, edit};
use crate::files::{Document, Fetch, beside};
use crate::git::{GITMODULES, RefName, Repo, RepoPath, Snapshot, Url};
use crate::pins::{Location, Move, Pin, Pins, Project, Ties};

/// Where one pin is to come from.
pub struct NewSource {
    pub pin: String,
    /// `None` for a pin that only moves along, as the other member of a pair may have to.
    pub url: Option<Url>,
    pub branch: Option<RefName>,
    pub rev: String,
}

/// The plan, and the pins as they are once it is applied.
pub(super) fn plan(
    project: &Project,
    old: &Planner<'_>,
    sources: &[NewSource],
    allow_rollback: bool,
) -> Result<(Plan, Pins)> {
    let name = sources.iter().map(|source| &*source.pin).collect::<Vec<_>>().join(", ");
    let before = &old.snapshot;
    let mut draft = Draft::named(&name);
    let original = disk::read(&project.config_path())?.unwrap_or_default();
    let mut edits = Edits::of(before);
    let mut policy = original.clone();
    for source in sources {
        let pin = old.pins.pin(&source.pin)?;
        pin.ensure_unheld()?;
        if let Some(table) = pin.table.as_ref().filter(|_| source.url.is_some()) {
            let path = pin.location.path();
            let fault =
                format!("{} is an entry of `{table}`, whose `url` gives its address", pin.name);
            return Err(Error::refused(fault).hint(format!("edit the entry in {path}")));
        }
        if let Some(url) = &source.url {
            declare(&mut edits, old.pins, pin, url, source.branch.as_ref())?;
            policy = update_policy(&mut draft, before, policy, pin, url, source.branch.as_ref())?;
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
        edits.write(RepoPath::known(FILE_NAME), with_line_ends_of(&committed, &policy))?;
    }
    let new = Pins::load(Arc::new(Config::parse(FILE_NAME, &policy)?), &edits.after)?;
    for source in sources {
        let was = old.pins.pin(&source.pin)?;
        let pin = new.pin(&source.pin)?;
        draft.moves.push(move_of(old, was, pin, &source.rev, allow_rollback)?);
        if (&was.source.url, &was.source.follow) != (&pin.source.url, &pin.source.follow) {
            draft.is_repoint = true;
            let from = &was.source.url;
            let to = &pin.source.url;
            let followed = pin.source.followed();
            draft.notes.push(format!("{} is repointed from {from} to {to}, {followed}", pin.name));
        }
    }
    let planner =
        Planner { after: old.after.clone(), ..Planner::new(&old.cache, &new, before.clone()) };
    let intent = Intent { allows_rollback: allow_rollback, chooses_commits: true };
    let decision = planner.complete(&mut draft, edits, intent);
    let plan = match decision {
        Ok(Decision::Edit(edits)) if edits.is_empty() => {
            Draft::named(&name).decide(Ok(Decision::UpToDate))
        }
        decision => draft.decide(decision),
    };
    Ok((plan, new))
}

fn move_of(
    old: &Planner<'_>,
    was: &Pin,
    pin: &Pin,
    rev: &str,
    allow_rollback: bool,
) -> Result<Move> {
    let cache = &old.cache;
    if pin.source.fetch_tip(cache)?.is_none() {
        return Err(pin
            .source
            .nothing_to_follow()
            .hint("name the branch to follow there with --branch"));
    }
    let from = was.require_pinned(cache, &old.snapshot)?;
    let to = pin.remote(cache).resolve_revision(rev)?;
    match Move::fetch_between(cache, &pin.name, (&was.source, from), (&pin.source, to)) {
        // A repository that was deleted is a common reason to leave it.
        Err(error) if error.kind == Kind::Unreachable && was.source.fetch_tip(cache).is_err() => {
            let hint = "without the old repository, what is lost can't be listed; \
                        to move all the same, add --allow-rollback";
            if allow_rollback {
                Ok(Move::gone(&pin.name, from, to, from))
            } else {
                Err(error.hint(hint))
            }
        }
        step => step,
    }
}

/// Runs `git submodule sync` where the URL changed. A URL that the user chose for this clone stays.
pub(super) fn update_local_urls(repo: &Repo, before: &Pins, after: &Pins) {
    for old in before.pins.iter().filter(|pin| pin.local_url.is_none()) {
        if after.at_path(old.location.path()).is_some_and(|new| new.source.url != old.source.url) {
            repo.sync_submodule_url(old.location.path());
        }
    }
}

/// Writes the new URL and branch where the pin itself is declared.
fn declare(
    edits: &mut Edits,
    pins: &Pins,
    pin: &Pin,
    url: &Url,
    branch: Option<&RefName>,
) -> Result<()> {
    let after = &edits.after;
    if url.has_credentials() {
        return Err(Error::refused(
            "the URL contains a user name or a password, which would be committed",
        )
        .hint("leave them out"));
    }
    let (path, text) = match &pin.location {
        Location::Gitlink(path) => {
            (RepoPath::known(GITMODULES), after.gitmodules_with(path, Some(url), branch)?)
        }
        Location::File(path, place) => {
            let direct = Ties::new(pins, after).candidates(pin)?.direct;
            let names_old = |it: &&Arc<Fetch>| it.repository.iter().any(|url| pin.is_from(url));
            let declared = direct.iter().find(|it| names_old(it) || it.name.is_some());
            if let Some(fetch) = declared.filter(|it| it.name.is_some() || !pin.is_from(url)) {
                let path = fetch.statement.path();
                return Err(Error::refused(format!(
                    "the address of {} is written in {path}",
                    pin.name
                ))
                .hint("edit it there, and have `check` judge that with --allow-policy-change"));
            }
            let document = Document::new(path, after.read(path)?.unwrap_or_default());
            let Some(repo) = beside(place, "repo") else { return Ok(()) };
            if document.find(&repo)?.is_none_or(|it| it.value != pin.source.url.slug()) {
                return Ok(());
            }
            (path.clone(), document.with_value(&repo, url.slug(), Vec::new())?)
        }
    };
    edits.write(path, text)
}

/// `policy` without what the new source would make untrue.
fn update_policy(
    draft: &mut Draft,
    before: &Snapshot,
    mut policy: String,
    pin: &Pin,
    url: &Url,
    branch: Option<&RefName>,
) -> Result<String> {
    let is_file = !pin.location.is_gitlink();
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
        draft.notes.push(format!("{} is no longer a fork", pin.name));
    }
    Ok(policy)
}
