//! What has happened upstream of one watched pin.

use serde::Serialize;

use super::lfs::is_weights;
use super::listed::{Compared, RealFile};
use super::moved_tags::MovedTag;
use super::status::Row;
use super::{Direction, Move, Pin, Pins};
use crate::base::{Error, Exit, Kind, Result, Visibility};
use crate::config::Follow;
use crate::git::{Cache, Commit, Id, Remote, Snapshot, is_on_hugging_face};

/// The most commits, and the most new weight files, that are named for one pin.
const NAMED: usize = 40;
/// How many of the newest commits are searched for those that touch the paths in `watch`.
const SEARCHED: usize = 200;

/// What the watch makes of a pin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    #[default]
    Clear,
    Attention,
    NotChecked,
}

/// Things of one kind: how many there are, and those of them that may be named.
#[derive(Serialize)]
pub struct Counted<T> {
    pub count: usize,
    pub named: Vec<T>,
}

impl<T> Default for Counted<T> {
    fn default() -> Counted<T> {
        Counted { count: 0, named: Vec::new() }
    }
}

impl<T> From<Vec<T>> for Counted<T> {
    fn from(named: Vec<T>) -> Counted<T> {
        Counted { count: named.len(), named }
    }
}

/// What has happened upstream of one pin.
#[derive(Default, Serialize)]
pub struct News {
    pub name: String,
    pub standing: Standing,
    pub private: bool,
    /// A hold is a person's decision to stay, so what is new upstream is no news.
    pub held: bool,
    pub commit: Option<Id>,
    pub target: Option<Id>,
    /// The target's commits that the pin lacks. With `watch`, only those that touch it are named.
    pub commits: Counted<Commit>,
    /// Listed files whose content at the target isn't the listed one.
    pub changed_files: Counted<String>,
    pub vanished_files: Counted<String>,
    /// Weight files that the target adds, and that aren't listed.
    pub new_files: Counted<String>,
    /// What a person must sort out, such as a repository that is gone.
    pub faults: Vec<String>,
    pub command: Option<String>,
    /// Why it is not checked.
    pub error: Option<Error>,
}

impl News {
    pub fn unchecked(name: &str, error: Error) -> News {
        News {
            name: name.to_owned(),
            standing: Standing::NotChecked,
            error: Some(error),
            ..News::default()
        }
    }

    pub fn fetch(cache: &Cache, pins: &Pins, index: &Snapshot, row: &Row) -> News {
        let mut news = News {
            name: row.name.clone(),
            private: row.private,
            held: row.hold.is_some(),
            commit: row.commit,
            target: row.target,
            ..News::default()
        };
        let filled = pins.pin(&row.name).and_then(|pin| news.fill(cache, pins, index, pin, row));
        news.error = filled.err();
        let needs_attention = news.has_update() || !news.faults.is_empty();
        if cache.transport().offline && !needs_attention {
            let fault = "only its remote knows what is new, and this run is offline";
            let error = Error::new(Kind::Offline, fault).hint("run it without --offline");
            news.error.get_or_insert(error);
        }
        news.standing = match news.error {
            Some(_) => Standing::NotChecked,
            None if needs_attention => Standing::Attention,
            None => Standing::Clear,
        };
        Visibility::private_if(row.private).view(news)
    }

    fn has_update(&self) -> bool {
        self.commits.count + self.changed_files.count + self.vanished_files.count > 0
    }

    fn fill(
        &mut self,
        cache: &Cache,
        pins: &Pins,
        index: &Snapshot,
        pin: &Pin,
        row: &Row,
    ) -> Result<()> {
        if let Some(error) = &row.error {
            self.faults.push(fault_in(pin, error).ok_or_else(|| error.clone())?);
            self.command = row.target.map(|_| pins.bump_command(pin));
            return Ok(());
        }
        let (Some(commit), Some(target), Some(_)) = (row.commit, row.target, row.direction) else {
            return Err(Error::new(Kind::Unreachable, row.notes.join("; ")));
        };
        self.faults.extend(row.moved_tags.iter().map(MovedTag::describe));
        if row.is_branch {
            self.faults.push("it names only a branch, which pins nothing".to_owned());
            self.command = Some(format!("{} --to {commit}", pins.bump_command(pin)));
            return Ok(());
        }
        if self.held {
            return self.fetch_files(cache, index, pin, commit, commit);
        }
        if row.direction == Some(Direction::Behind) && must_be_on_branch(cache, pins, pin)? {
            self.faults.push("its branch no longer has the pinned commit".to_owned());
        }
        if pin.rules.fork.is_some() {
            self.commits.count = row.behind.unwrap_or(0).max(row.behind_branch.unwrap_or(0));
        } else {
            self.commits = fetch_commits(cache, pin, commit, target)?;
            let newest = if row.behind > Some(0) { target } else { commit };
            self.fetch_files(cache, index, pin, commit, newest)?;
        }
        self.command = self.has_update().then(|| pins.sync_and_bump_command(pin));
        Ok(())
    }

    /// Files can differ at an unmoved commit too, where the list describes other bytes.
    fn fetch_files(
        &mut self,
        cache: &Cache,
        index: &Snapshot,
        pin: &Pin,
        commit: Id,
        target: Id,
    ) -> Result<()> {
        let remote = pin.remote(cache);
        let listed = pin.fetch_listed_files(cache, index, None)?;
        let names = Vec::from_iter(listed.iter().map(|file| &*file.name));
        let before = RealFile::fetch_all(&remote, commit, &names)?;
        let after = RealFile::fetch_all(&remote, target, &names)?;
        let mut changed = Vec::new();
        let mut vanished = Vec::new();
        let mut large = Vec::new();
        for ((file, before), after) in listed.iter().zip(before).zip(after) {
            if before.as_ref().is_some_and(|it| it.lfs_sha256.is_some()) {
                large.push(&*file.name);
            }
            if after.is_none() {
                vanished.push(file.name.clone());
            } else if before != after
                || !Compared::of(&remote, target, file.clone(), after)?.is_true()
            {
                changed.push(file.name.clone());
            }
        }
        self.changed_files = changed.into();
        self.vanished_files = vanished.into();
        if self.commits.count > 0 && (!large.is_empty() || is_on_hugging_face(&pin.source.url)) {
            let mut new = fetch_new_weights(&remote, commit, target, &large)?;
            new.retain(|path| !names.contains(&&**path));
            self.new_files = new.into();
            self.new_files.named.truncate(NAMED);
        }
        Ok(())
    }
}

/// Other pins may well be ahead of their target, as after a bump with `--to`.
fn must_be_on_branch(cache: &Cache, pins: &Pins, pin: &Pin) -> Result<bool> {
    let rules = &pin.rules;
    let may_be_ahead = rules.min_age.is_some()
        || rules.fork.is_some()
        || !rules.off_branch.is_empty()
        || !rules.known_bad.is_empty()
        || pins.pair_of(pin).is_some()
        || matches!(pin.source.follow, Some(Follow::LatestRelease { .. }));
    Ok(!may_be_ahead && pin.source.tags(cache)?.is_none())
}

/// The finding that an error amounts to. `None` if it only says that the remote wasn't read.
fn fault_in(pin: &Pin, error: &Error) -> Option<String> {
    match error.kind {
        // A server hides a private repository from those who may not read it.
        _ if error.is_not_found && !pin.is_private() => {
            Some(format!("its repository is gone, or has become private: {}", pin.source.url))
        }
        _ if error.exit() == Exit::Finding => Some(error.message.clone()),
        _ => None,
    }
}

/// None of them count if a bump would leave the pin where it is.
fn fetch_commits(cache: &Cache, pin: &Pin, commit: Id, target: Id) -> Result<Counted<Commit>> {
    if commit == target || pin.is_unwatched(cache, commit, target)? {
        return Ok(Counted::default());
    }
    let remote = pin.remote(cache);
    let step = Move::fetch_classified(&pin.name, (&remote, commit), (&remote, target))?;
    if step.direction != Direction::Ahead && pin.is_past(cache, commit, target)? {
        return Ok(Counted::default());
    }
    let mut commits = Counted::from(step.gained);
    if !pin.rules.watch.is_empty() {
        commits.named.truncate(SEARCHED);
        commits.named = fetch_touching(cache, pin, commits.named)?;
    }
    commits.named.truncate(NAMED);
    Ok(commits)
}

fn fetch_touching(cache: &Cache, pin: &Pin, commits: Vec<Commit>) -> Result<Vec<Commit>> {
    let remote = pin.remote(cache);
    remote.fetch_changed_trees(&commits)?;
    let objects = remote.objects()?;
    let mut touching = Vec::new();
    for commit in commits {
        let changes = objects.changes(commit.parents.first().copied(), commit.id)?;
        if changes.iter().any(|change| pin.rules.watch.matches(&change.path)) {
            touching.push(commit);
        }
    }
    Ok(touching)
}

/// A file is one of weights if it has a usual extension, or that of a listed file in `large`.
fn fetch_new_weights(
    remote: &Remote,
    commit: Id,
    target: Id,
    large: &[&str],
) -> Result<Vec<String>> {
    let extension = |path: &str| path.rsplit_once('.').map(|(_, it)| it.to_ascii_lowercase());
    let extensions = Vec::from_iter(large.iter().filter_map(|path| extension(path)));
    remote.fetch_trees(&[commit, target])?;
    let changes = remote.objects()?.changes(Some(commit), target)?;
    let added = changes.into_iter().filter(|change| change.old.is_none()).map(|change| change.path);
    let is_like_listed = |path: &str| extension(path).is_some_and(|it| extensions.contains(&it));
    let weights = added.filter(|path| is_weights(path) || is_like_listed(path));
    Ok(weights.collect())
}
