//! What must hold of a commit before any work is done to release it.

use std::sync::Arc;

use crate::base::{Error, Kind, Result, parallel};
use crate::config::{Config, FILE_NAME};
use crate::forge::CiEnvironment;
use crate::gate::{Coverage, Receipt, Scope, Verdict};
use crate::git::{Cache, Id, Origin, Repo, Snapshot};
use crate::pins::nested::unfetchable;
use crate::pins::{Downloads, Pin, Pins, Project, Ties};

/// The commit's own policy or, for a commit from before there was any, a committed one.
pub fn committed_policy(project: &Project, snapshot: &Snapshot) -> Result<Arc<Config>> {
    let repo = &project.repo;
    if project.options.config.is_none() && snapshot.entry(FILE_NAME)?.is_none() {
        let head = repo.at(repo.head()?)?;
        if head.read(FILE_NAME)? != head.read_working(FILE_NAME)? {
            let fault = format!("{FILE_NAME} is not committed, and a release has only what is");
            return Err(Error::refused(fault).hint("commit it first"));
        }
    }
    project.committed_config(snapshot)
}

/// `--config` may add to what the commit's own policy demands, but never publishes what that keeps back.
pub fn ensure_own_policy_holds(project: &Project, pins: &Pins, snapshot: &Snapshot) -> Result<()> {
    let Some(text) = snapshot.read(FILE_NAME)?.filter(|_| project.options.config.is_some()) else {
        return Ok(());
    };
    let own = Pins::load(Arc::new(Config::parse(FILE_NAME, &text)?), snapshot)?;
    let refuse = |what: String| {
        Err(Error::refused(format!("{} lacks {what}", project.config_name()))
            .hint(format!("copy that from the commit's {FILE_NAME}, or leave out --config")))
    };
    let is_kept_private =
        |pin: &&Pin| pins.pins.iter().any(|it| it.location == pin.location && it.is_private());
    if let Some(pin) = own.pins.iter().find(|pin| pin.is_private() && !is_kept_private(pin)) {
        return refuse(format!("`private = true` for the pin {}", pin.name));
    }
    let checks_of = |config: &Config| -> Vec<String> {
        config.gate.iter().flat_map(|gate| gate.checks.keys()).map(ToString::to_string).collect()
    };
    let kept = checks_of(&pins.config);
    match checks_of(&own.config).into_iter().find(|check| !kept.contains(check)) {
        Some(check) => refuse(format!("the gate's check {check}")),
        None => Ok(()),
    }
}

/// The remote decides what its default branch has, since this clone may be behind it or ahead.
pub fn ensure_on_branch(
    repo: &Repo,
    origin: Option<&Origin<'_>>,
    commit: Id,
    base: Option<&str>,
) -> Result<()> {
    let at_origin = match origin.filter(|_| base.is_none()) {
        Some(origin) => fetch_default_tip(repo, origin)?,
        None => None,
    };
    let tip = match (at_origin, base) {
        (Some(tip), _) => tip,
        (None, Some(base)) => repo.resolve(base)?,
        (None, None) => repo.resolve(&default_branch(repo)?)?,
    };
    if repo.is_ancestor(commit, tip)? {
        return Ok(());
    }
    let branch = match base {
        Some(base) => base,
        None if at_origin.is_some() => "the remote's default branch",
        None => "the default branch",
    };
    let error = Error::refused(format!("the commit {} is not on {branch}", commit.short()));
    Err(repo.with_fetch_hint(error, "merge and push it first, or name its branch with --base REF"))
}

fn fetch_default_tip(repo: &Repo, origin: &Origin<'_>) -> Result<Option<Id>> {
    match (origin.fetch("HEAD")?, repo.default_branch()?) {
        (None, Some((name, _))) => origin.branch(&name),
        (tip, _) => Ok(tip),
    }
}

fn default_branch(repo: &Repo) -> Result<String> {
    let (_, full_name) = repo.default_branch()?.ok_or_else(|| {
        Error::invalid("there is no default branch to release from")
            .hint("name the branch with --base REF")
    })?;
    Ok(full_name)
}

/// A stranger who rebuilds the release has no cache, so each remote is asked now.
pub fn ensure_pins_are_sound(cache: &Cache, pins: &Pins, snapshot: &Snapshot) -> Result<()> {
    if let Some(problem) = pins.problems.iter().find(|problem| !problem.is_leftover) {
        return Err(problem.error.clone().about(&problem.name));
    }
    let ties = Ties::new(pins, snapshot);
    let fetch_all = || {
        let fetch = |pin: &Pin| fetch_pin(cache, pin, &ties).map_err(|it| it.about(&pin.name));
        let errors = parallel::map(&pins.pins, fetch).into_iter().filter_map(Result::err);
        errors.rev().max_by_key(Error::exit).map_or(Ok(()), Err)
    };
    cache.retry_if_damaged(fetch_all)
}

fn fetch_pin(cache: &Cache, pin: &Pin, ties: &Ties<'_>) -> Result<()> {
    let snapshot = ties.snapshot;
    let Some(commit) = pin.fetch_pinned(cache, snapshot)? else { return Ok(()) };
    let remote = pin.remote(cache);
    remote.require_commit(commit)?;
    ensure_allowed(cache, pin, commit)?;
    // Where a file has the pin, a build may want none of its submodules. The archive asks for those.
    if (pin.location.is_gitlink() || pin.is_private_file_pin())
        && let Some(error) = unfetchable(cache, snapshot.repo(), &remote, commit)?.pop()
    {
        return Err(error);
    }
    let candidates = ties.candidates(pin)?;
    let has_downloads = candidates.all().any(|fetch| !fetch.addresses.is_empty());
    if !has_downloads && pin.rules.downloads.is_empty() {
        return Ok(());
    }
    let facts = &pin.facts_in(cache, snapshot)?;
    let mentions = &ties.mentions(pin, &candidates, &[facts])?;
    let downloads = Downloads { cache, pin, ties, facts, mentions, earlier: None };
    let listed = pin.fetch_listed_files(cache, ties.snapshot, None)?;
    let answers = downloads.ask_besides(&listed, |fetch| !fetch.addresses.is_empty())?;
    match answers.wrong_hashes().next() {
        None => Ok(()),
        Some((written, real)) => {
            Err(Error::new(Kind::Gone, format!("its download now has another hash, {real}"))
                .about(written.spot.position())
                .hint("find out why it differs, then write the true hash"))
        }
    }
}

/// A commit can reach the default branch without `check`, and a fault may be listed only later.
fn ensure_allowed(cache: &Cache, pin: &Pin, commit: Id) -> Result<()> {
    let stale = pin.hold.as_ref().filter(|hold| hold.commit != commit);
    if let Some(hold) = stale.filter(|_| !pin.rules.ignore_stale_hold) {
        let held = hold.commit.short();
        let fault = format!("it is held at {held}, but pinned at {}: {}", commit.short(), hold.why);
        let fix = format!("pin it there, or lift the hold: onebit-pins unhold {}", pin.name);
        return Err(Error::refused(fault).hint(fix));
    }
    match pin.fetch_known_bad_in(cache, None, commit)? {
        Some(bad) => Err(Error::refused(format!("{} {}", commit.short(), bad.describe()))
            .hint("pin a commit without it or with its `fixed_by`, or remove it from `known_bad`")),
        None => Ok(()),
    }
}

/// The receipt that covers the commit with every cell. `None` if there is no gate.
pub fn passing_receipt(
    project: &Project,
    pins: &Pins,
    snapshot: &Snapshot,
) -> Result<Option<Receipt>> {
    if pins.config.gate.as_ref().is_none_or(|gate| gate.checks.is_empty()) {
        return Ok(None);
    }
    let find = || Coverage::find(project, pins, snapshot, &Scope::Everything);
    let coverage = project.cache()?.retry_if_damaged(find)?.with_todays_files(project, pins)?;
    let described = coverage.describe();
    match coverage.verdict {
        Verdict::Pass => Ok(Some(coverage.receipt)),
        Verdict::Fail => {
            Err(Error::refused(format!("the gate failed on this commit: {described}"))
                .hint("`onebit-pins gate report` shows the cause"))
        }
        Verdict::Incomplete => {
            let fix = match CiEnvironment::get().is_ci {
                true => {
                    "run the gate on it; CI counts only what `gate report --publish` has stored"
                }
                false => "check it out with no edits, and run `onebit-pins gate run`",
            };
            Err(Error::invalid(format!("the gate has not passed this commit: {described}"))
                .hint(fix))
        }
    }
}
