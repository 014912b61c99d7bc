//! Has checkouts follow the pins that a bump has moved, so that `git add -A` can't undo it.
//!
//! A checkout that can't follow refuses the bump before anything is committed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::text::shell_word;
use crate::base::{Error, Exit, Kind, Result, disk};
use crate::git::{Cache, Content, Edit, Id, Repo, Snapshot, UpdateMode};
use crate::pins::checkout::{CheckedOut, Job, Nested, follow_pins};
use crate::pins::{Pin, Pins};

/// The checkouts that have yet to follow, by path. It is stored, so that the next bump can go on.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Pending(BTreeMap<String, PendingMove>);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct PendingMove {
    from: Id,
    to: Id,
}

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
                ensure_can_follow(repo, cache, pin, to)?;
                pending.0.insert(edit.path.to_string(), PendingMove { from, to });
            }
        }
        pending.save(repo)
    }

    /// Moves the pending checkouts whose paths `is_wanted` accepts, and returns warnings.
    pub fn follow(
        repo: &Repo,
        cache: &Cache,
        pins: &Pins,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        let mut pending = Pending::read(repo);
        let due: Vec<(String, PendingMove)> =
            pending.0.extract_if(.., |path, _| is_wanted(path)).collect();
        if due.is_empty() {
            return Vec::new();
        }
        let index = match repo.index() {
            Ok(index) => index,
            Err(error) => return vec![format!("no checkout has followed its pin: {error}")],
        };
        let mut warnings = Vec::new();
        for (path, step) in due {
            let Some(pin) = pins.at_path(&path).filter(|pin| is_still_due(pin, &index, step))
            else {
                continue;
            };
            let job = Job { pin, is_named: false, nested: Nested::MovedSince(step.from) };
            for (position, done) in follow_pins(cache, &index, &[job]).into_iter().enumerate() {
                let Some(error) = obstacle(done, position > 0) else { continue };
                // A refusal waits for the user. A failure, as of the disk or the network, may pass.
                if error.exit() == Exit::CannotTell {
                    pending.0.insert(path.clone(), step);
                }
                warnings.push(stays(&error, pin, position > 0));
            }
        }
        warnings.extend(pending.save(repo).err().map(|error| error.to_string()));
        warnings
    }
}

fn ensure_can_follow(repo: &Repo, cache: &Cache, pin: &Pin, to: Id) -> Result<()> {
    let pin = pin.with_found_visibility(cache);
    let Some(checkout) = pin.checkout(repo)? else { return Ok(()) };
    let followed = match pin.update_mode(repo)? {
        UpdateMode::Skip(why) => {
            let path = shell_word(pin.location.path());
            Err(Error::refused(format!("git's settings leave its checkout alone ({why})")).hint(
                format!(
                    "move it to {to} yourself first, or empty it with `git submodule deinit {path}`"
                ),
            ))
        }
        mode => {
            let remote = cache.remote(pin.checkout_url(), pin.source.visibility);
            checkout.ensure_can_follow(&remote, to, mode)
        }
    };
    followed.map_err(|error| {
        error.about(format!("{} can't move, since `git commit -a` would put it back", pin.name))
    })
}

fn head_of(pin: &Pin, repo: &Repo) -> Result<Option<Id>> {
    pin.checkout(repo)?.map_or(Ok(None), |checkout| checkout.head())
}

/// The bump may never have landed, and the user may have moved the pin or the checkout since.
fn is_still_due(pin: &Pin, index: &Snapshot, PendingMove { from, to }: PendingMove) -> bool {
    pin.written_commit(index).is_ok_and(|commit| commit == to)
        && head_of(pin, index.repo()).is_ok_and(|head| head == Some(from) || head == Some(to))
}

fn obstacle(done: CheckedOut, is_nested: bool) -> Option<Error> {
    let skipped =
        |why| Error::refused(format!("its checkout is left out by git's settings ({why})"));
    let error = done.error.or(done.skipped.filter(|_| !is_nested).map(skipped))?;
    Some(if is_nested || done.skipped.is_some() { error.about(done.name) } else { error })
}

fn stays(error: &Error, pin: &Pin, is_nested: bool) -> String {
    let cause = error.detail.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default();
    let stays = if error.exit() == Exit::Finding { " and stays" } else { ", so it stays" };
    let first = error
        .hint
        .as_ref()
        .filter(|_| error.kind != Kind::Gone)
        .map(|hint| format!("{hint}, then "))
        .unwrap_or_default();
    let name = shell_word(&pin.name);
    let option = if is_nested { " --recursive" } else { "" };
    let risk = if is_nested { "" } else { " Until then, `git add -A` would undo the bump." };
    format!(
        "{}{cause}{stays} where it is. To move it, {first}run \
         `onebit-pins checkout {name}{option}`.{risk}",
        error.message
    )
}
