//! Finds the pin moves in a first-parent history, each with the URLs of its time.

use super::past_values::{PastValues, ValueChange};
use crate::base::{Error, Result, Visibility, disk};
use crate::config::Follow;
use crate::git::{Cache, Entry, GITMODULES, Id, LoggedCommit, Repo, Section};
use crate::pins::{Pins, Source};

/// A move that is not yet classified.
pub struct PastMove<'a> {
    pub step: &'a LoggedCommit,
    pub pin: String,
    pub path: &'a str,
    /// Zero for a tag that is gone, and `sources` then has the error.
    pub from: Id,
    pub to: Id,
    pub sources: Result<Sources>,
}

/// Where a pin came from before a move, and after it.
pub struct Sources {
    pub old: Source,
    pub new: Source,
}

impl PastMove<'_> {
    /// The commit on each side, with its source. Empty if the sources are unknown.
    pub fn sides(&self) -> Vec<(&Source, Id)> {
        match &self.sources {
            Ok(sources) => vec![(&sources.old, self.from), (&sources.new, self.to)],
            Err(_) => Vec::new(),
        }
    }
}

/// `start` is the commit before the first step, if there is one.
pub fn find<'a>(
    cache: &Cache,
    repo: &Repo,
    pins: &'a Pins,
    start: Option<Id>,
    steps: &'a [LoggedCommit],
) -> Result<Vec<PastMove<'a>>> {
    let text = |entry: Entry| disk::decode("a file in the history", repo.blob(entry.id)?);
    let sections = |entry: Option<Entry>| {
        entry.and_then(|it| repo.parse_gitmodules(&text(it).ok()?).ok()).unwrap_or_default()
    };
    let mut declared =
        sections(start.map(|commit| repo.at(commit)?.entry(GITMODULES)).transpose()?.flatten());
    // A pin that goes away, or is unreadable for a while, comes back as a move from where it was.
    let mut removed: Vec<(&str, Source, Id)> = Vec::new();
    let mut values = PastValues::new(cache, repo, pins, start)?;
    let mut found = Vec::new();
    for step in steps {
        let edited = step.changes.iter().find(|change| change.path == GITMODULES);
        let before = edited.map(|change| std::mem::replace(&mut declared, sections(change.new)));
        let now = |path: &str| source_at(repo, pins, &declared, path);
        let then = |path: &str| source_at(repo, pins, before.as_ref().unwrap_or(&declared), path);
        let links = step.changes.iter().map(|change| {
            (
                &*change.path,
                change.old.and_then(Entry::gitlink),
                change.new.and_then(Entry::gitlink),
            )
        });
        for (path, from, to) in links.clone() {
            if let (Some(id), None, Ok(source)) = (from, to, then(path)) {
                removed.push((path, source, id));
            }
        }
        for (path, from, to) in links {
            let Some(to) = to else { continue };
            let source = now(path);
            let earlier = match from {
                Some(from) => Some((then(path).ok(), from)),
                None => {
                    let is_same = |(old_path, old, _): &(&str, Source, Id)| {
                        *old_path == path
                            || source.as_ref().is_ok_and(|new| new.url.is_same_repository(&old.url))
                    };
                    let left = removed.iter().rposition(is_same).map(|at| removed.remove(at));
                    left.map(|(_, source, id)| (Some(source), id))
                }
            };
            let Some((old, from)) = earlier.filter(|&(_, from)| from != to) else { continue };
            let known = pins.pins.iter().find(|pin| **pin.location.path() == *path);
            found.push(PastMove {
                step,
                pin: known.map_or(path, |pin| &pin.name).to_owned(),
                path,
                from,
                to,
                sources: source.map(|new| Sources { old: old.unwrap_or_else(|| new.clone()), new }),
            });
        }
        for ValueChange { pin, old, new } in values.step(step)? {
            let from = old.as_ref().map_or(Id::ZERO, |(_, id)| *id);
            let to = new.as_ref().map_or(Id::ZERO, |(_, id)| *id);
            let sources = old.and_then(|(old, _)| Ok(Sources { old, new: new?.0 }));
            if from != to || sources.is_err() {
                let path = pin.location.path();
                found.push(PastMove { step, pin: pin.name.clone(), path, from, to, sources });
            }
        }
    }
    Ok(found)
}

/// Where `path` came from at the time. Only today's policy can say that it is private.
fn source_at(repo: &Repo, pins: &Pins, sections: &[Section], path: &str) -> Result<Source> {
    let section = sections.iter().rfind(|section| section.normal_path() == path);
    let url = section.and_then(|section| section.url.as_deref());
    let url = url.ok_or_else(|| {
        Error::invalid(format!("{GITMODULES} gave no URL for {path} at this commit"))
    })?;
    let url = repo.absolute_url(&url.parse().map_err(Error::refused)?)?;
    let is_private = pins
        .pins
        .iter()
        .any(|pin| pin.is_private() && (&**pin.location.path() == path || pin.source.url == url));
    let follow = section
        .and_then(|section| section.branch.as_deref().filter(|it| *it != "HEAD")?.parse().ok())
        .map(Follow::Branch);
    let today = pins.at_path(path).map(|pin| &pin.source).filter(|source| source.url == url);
    Ok(Source {
        visibility: Visibility::private_if(is_private),
        ..today.cloned().unwrap_or_else(|| Source::new(url, follow, Visibility::Public))
    })
}
