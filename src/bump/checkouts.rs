//! Has checkouts follow the pins that a bump has moved, so that `git add -A` can't undo it.
//!
//! A checkout that can't follow refuses the bump before anything is committed. One that git then
//! fails to move is an error of every bump, until it has followed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::text::shell_word;
use crate::base::{Error, Kind, Result, disk, progress};
use crate::git::{Cache, Checkout, Content, Edit, GITMODULES, Id, Repo, Snapshot, UpdateMode};
use crate::pins::checkout::{CheckedOut, Job, Nested, follow_pins};
use crate::pins::{Pin, Pins};

/// The checkouts that have yet to follow, by path. It is stored, so that the next bump can go on.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Pending(BTreeMap<String, PendingMove>);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct PendingMove {
    from: Id,
    to: Id,
    /// An earlier commit, whose nested checkouts have not all followed yet.
    nested_from: Option<Id>,
}

/// Why some checkouts are not at their pins, by the path of each pin.
pub(super) type LeftBehind = BTreeMap<String, Vec<Error>>;

impl Pending {
    fn path(repo: &Repo) -> PathBuf {
        repo.git_dir().join("onebit-pins/checkouts.json")
    }

    fn read(repo: &Repo) -> Pending {
        disk::read_json(&Pending::path(repo)).ok().flatten().unwrap_or_default()
    }

    fn save(&self, repo: &Repo) -> Result<()> {
        let path = Pending::path(repo);
        if self.0.is_empty() { disk::remove(&path) } else { disk::write_json(&path, self) }
    }

    /// Notes, before the commit, the checkouts that `edits` will leave behind.
    pub fn add(repo: &Repo, cache: &Cache, pins: &Pins, edits: &[Edit]) -> Result<()> {
        let mut pending = Pending::read(repo);
        for edit in edits {
            let (&Content::Gitlink(to), Some(pin)) = (&edit.content, pins.at_path(&edit.path))
            else {
                continue;
            };
            // Git stages nothing for a checkout that it can't read, so that one undoes no bump.
            if let Ok(Some(from)) = head_of(pin, repo)
                && from != to
            {
                let earlier = pending.0.get(&*edit.path);
                let nested_from = earlier.map(|step| step.nested_start());
                let step = PendingMove { from, to, nested_from };
                ensure_can_follow(repo, cache, pin, step)?;
                pending.0.insert(edit.path.to_string(), step);
            }
        }
        pending.save(repo)
    }

    /// Moves the pending checkouts whose paths `is_wanted` accepts. Those that fail stay pending.
    pub fn follow(
        repo: &Repo,
        cache: &Cache,
        pins: &Pins,
        is_wanted: impl Fn(&str) -> bool,
    ) -> LeftBehind {
        let mut pending = Pending::read(repo);
        let due: Vec<(String, PendingMove)> =
            pending.0.extract_if(.., |path, _| is_wanted(path)).collect();
        let mut left = LeftBehind::new();
        if due.is_empty() {
            return left;
        }
        let index = repo.index();
        for (path, step) in due {
            let Some(pin) = pins.at_path(&path) else { continue };
            let tried = index.as_ref().map_err(Clone::clone);
            let tried = tried.and_then(|index| step.carry_out(cache, pin, index));
            let errors = tried.unwrap_or_else(|error| vec![stays(error, pin, Level::Top)]);
            if !errors.is_empty() {
                pending.0.insert(path.clone(), step);
            }
            left.insert(path, errors);
        }
        // The file then still has every move, and the next run finds which of them are done.
        if let Err(error) = pending.save(repo) {
            progress::warn(&error.to_string());
        }
        left
    }
}

/// Whose checkout something is about.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Top,
    Nested,
}

impl PendingMove {
    fn nested_start(self) -> Id {
        self.nested_from.unwrap_or(self.from)
    }

    /// Returns an error for each checkout that stays where it is.
    fn carry_out(self, cache: &Cache, pin: &Pin, index: &Snapshot) -> Result<Vec<Error>> {
        if !self.is_still_due(pin, index)? {
            return Ok(Vec::new());
        }
        let job = Job { pin, is_named: false, nested: Nested::MovedSince(self.nested_start()) };
        let mut errors = Vec::new();
        for (position, done) in follow_pins(cache, index, &[job]).into_iter().enumerate() {
            let level = if position == 0 { Level::Top } else { Level::Nested };
            errors.extend(obstacle(done, level).map(|error| stays(error, pin, level)));
        }
        Ok(errors)
    }

    /// The bump may never have landed, and the user may have moved the pin or the checkout since.
    fn is_still_due(self, pin: &Pin, index: &Snapshot) -> Result<bool> {
        if pin.written_commit(index).ok() != Some(self.to) {
            return Ok(false);
        }
        let head = head_of(pin, index.repo())?;
        Ok(head == Some(self.from) || head == Some(self.to))
    }
}

fn ensure_can_follow(repo: &Repo, cache: &Cache, pin: &Pin, step: PendingMove) -> Result<()> {
    let pin = pin.with_found_visibility(cache);
    let Some(checkout) = pin.checkout(repo)? else { return Ok(()) };
    let to = step.to;
    let visibility = pin.source.visibility;
    let followed = match pin.update_mode(repo)? {
        UpdateMode::Skip(why) => {
            let path = shell_word(pin.location.path());
            Err(Error::refused(format!("git's settings leave its checkout alone ({why})")).hint(
                format!(
                    "move it to {to} yourself first, or empty it with `git submodule deinit {path}`"
                ),
            ))
        }
        mode => checkout.ensure_can_follow(&cache.remote(pin.checkout_url(), visibility), to, mode),
    };
    followed.map_err(|error| {
        error.about(format!("{} can't move, since `git commit -a` would put it back", pin.name))
    })?;
    let nested = || ensure_nested_can_follow(cache, &pin, &checkout, step);
    progress::withheld_if(visibility, nested).map_err(|error| {
        let subject = format!("{} can't move, since a checkout inside it would stay", pin.name);
        visibility.view(error).about(subject)
    })
}

/// `parent` is the checkout of `outer`, and has fetched the commit that it is to move to.
fn ensure_nested_can_follow(
    cache: &Cache,
    outer: &Pin,
    parent: &Checkout,
    step: PendingMove,
) -> Result<()> {
    if parent.gitlink_in(step.to, GITMODULES)?.is_none() {
        return Ok(());
    }
    let repo = Repo::open(parent.folder())?;
    let content = repo.at(step.to)?;
    let mut pins = Pins::load(Arc::default(), &content)?.with_local_settings(&repo)?;
    for pin in &mut pins.pins {
        pin.source.visibility = outer.source.visibility;
        let Ok(Some(checkout)) = pin.checkout(&repo) else { continue };
        // The move itself replaces a link, and refuses a local path that a remote repository names.
        let names_local_path = pin.source.url.host().is_none() && outer.source.url.host().is_some();
        if checkout.folder().is_symlink() || names_local_path {
            continue;
        }
        let to = pin.written_commit(&content)?;
        let mode = pin.update_mode(&repo)?;
        let is_unmoved = parent.gitlink_in(step.nested_start(), pin.location.path())? == Some(to);
        if is_unmoved || matches!(mode, UpdateMode::Skip(_)) {
            continue;
        }
        let Some(from) = checkout.head()?.filter(|&head| head != to) else { continue };
        let remote = cache.remote(pin.checkout_url(), pin.source.visibility);
        checkout.ensure_can_follow(&remote, to, mode)?;
        let inner = PendingMove { from, to, nested_from: None };
        ensure_nested_can_follow(cache, pin, &checkout, inner)?;
    }
    Ok(())
}

fn head_of(pin: &Pin, repo: &Repo) -> Result<Option<Id>> {
    pin.checkout(repo)?.map_or(Ok(None), |checkout| checkout.head())
}

/// A nested checkout that git's settings leave alone undoes no bump, so it is no obstacle.
fn obstacle(done: CheckedOut, level: Level) -> Option<Error> {
    match (level, done.skipped) {
        (Level::Nested, _) => done.error.map(|error| error.about(done.name)),
        (Level::Top, Some(why)) => {
            Some(Error::refused(format!("git's settings leave the checkout alone ({why})")))
        }
        (Level::Top, None) => done.error,
    }
}

/// It exits 2 whatever the cause, since 1 would say that nothing was changed.
fn stays(error: Error, pin: &Pin, level: Level) -> Error {
    let advice = error.hint.as_ref().filter(|_| error.kind != Kind::Gone);
    let first = advice.map(|hint| format!("{hint}, then ")).unwrap_or_default();
    let name = shell_word(&pin.name);
    let rest = match level {
        Level::Top => "`; until then, `git commit -a` would undo the bump",
        Level::Nested => " --recursive`",
    };
    error
        .about(format!("{} has moved, but a checkout is left behind", pin.name))
        .hint(format!("{first}run `onebit-pins checkout {name}{rest}"))
        .cannot_tell()
}
