//! The submodules of a pinned commit, read from the cache.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

use crate::base::{Error, Kind, Result, Text, parallel, progress};
use crate::git::{Cache, GITMODULES, Id, Remote, Repo, Section, Url};

/// Deeper than any real project, and the end of one that contains itself.
pub const DEPTH_LIMIT: usize = 10;

/// A gitlink that differs between two commits of a pin. One that is added has no `from`.
#[derive(Clone, Debug, Serialize)]
pub struct NestedMove {
    pub path: Text,
    pub from: Option<Id>,
    pub to: Option<Id>,
}

impl NestedMove {
    pub fn fetch_between(
        (old, from): (&Remote, Id),
        (new, to): (&Remote, Id),
    ) -> Result<Vec<NestedMove>> {
        if old.url() == new.url() {
            new.fetch_trees(&[from, to])?;
        }
        let gitlinks_at = |remote: &Remote, commit: Id| -> Result<BTreeMap<String, Id>> {
            remote.fetch_trees(&[commit])?;
            Ok(gitlinks(remote, commit)?.into_iter().collect())
        };
        let before = gitlinks_at(old, from)?;
        let after = gitlinks_at(new, to)?;
        let visibility = old.visibility().max(new.visibility());
        let mut moves = Vec::new();
        for path in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            let from = before.get(path).copied();
            let to = after.get(path).copied();
            if from != to {
                moves.push(NestedMove { path: visibility.text(path.clone()), from, to });
            }
        }
        Ok(moves)
    }

    /// "ggml 1a2b… → 3c4d…".
    pub fn describe(&self) -> String {
        match (self.from.map(Id::short), self.to.map(Id::short)) {
            (Some(from), Some(to)) => format!("{} {from} → {to}", self.path),
            (None, Some(to)) => format!("{} is added at {to}", self.path),
            (_, None) => format!("{} is removed", self.path),
        }
    }
}

/// Without a `.gitmodules`, no gitlink can be fetched.
fn gitlinks(remote: &Remote, commit: Id) -> Result<Vec<(String, Id)>> {
    let objects = remote.objects()?;
    objects.entry(commit, GITMODULES)?.map_or(Ok(Vec::new()), |_| objects.gitlinks(commit))
}

/// The gitlinks that `.gitmodules` doesn't name. A recursive clone stops at one.
pub fn stray_gitlinks(repo: &Repo, remote: &Remote, commit: Id) -> Result<BTreeSet<String>> {
    remote.fetch_trees(&[commit])?;
    let links = remote.objects()?.gitlinks(commit)?;
    let mut paths: BTreeSet<String> = links.into_iter().map(|(path, _)| path).collect();
    if !paths.is_empty() {
        let sections = sections_at(repo, remote, commit)?;
        paths.retain(|path| !sections.iter().any(|section| section.normal_path() == *path));
    }
    Ok(paths)
}

/// The sections of `.gitmodules` in a commit whose trees are in the cache.
pub(super) fn sections_at(repo: &Repo, remote: &Remote, commit: Id) -> Result<Vec<Section>> {
    let Some(file) = remote.objects()?.entry(commit, GITMODULES)? else { return Ok(Vec::new()) };
    remote.require_objects(&[file.id])?;
    repo.parse_gitmodules(&String::from_utf8_lossy(&remote.objects()?.blob(file.id)?))
}

/// A nested submodule's URL. As git has it, a repository from elsewhere may not name a local path.
pub(super) fn url_of(section: &Section, parent: &Url) -> Result<Url> {
    let url: Url = section.url.as_deref().unwrap_or_default().parse().map_err(Error::refused)?;
    let url = if url.is_relative() { url.resolved_against(parent) } else { Ok(url) };
    match url.map_err(Error::refused)? {
        url if url.host().is_none() && parent.host().is_some() => {
            Err(Error::refused("it names a local path"))
        }
        url => Ok(url),
    }
}

/// A commit with submodules of its own, and its path below the pin.
pub struct Parent {
    pub path: String,
    pub remote: Remote,
    pub commit: Id,
}

/// Why each nested pin that `git submodule update --recursive` would fetch can't be had.
pub fn unfetchable(cache: &Cache, repo: &Repo, remote: &Remote, commit: Id) -> Result<Vec<Error>> {
    progress::withheld_if(remote.visibility(), || fetch_all(cache, repo, remote, commit))
}

fn fetch_all(cache: &Cache, repo: &Repo, remote: &Remote, commit: Id) -> Result<Vec<Error>> {
    let mut level =
        children(cache, repo, &Parent { path: String::new(), remote: remote.clone(), commit })?;
    let mut errors = Vec::new();
    let mut seen = HashSet::new();
    for _ in 0..DEPTH_LIMIT {
        level.retain(|(_, it)| {
            it.as_ref().map_or(true, |it| seen.insert((it.remote.url().clone(), it.commit)))
        });
        let below = parallel::map(&level, |(path, child)| {
            let fetch = |child: &Parent| {
                child
                    .remote
                    .require_commit(child.commit)
                    .and_then(|()| children(cache, repo, child))
            };
            let fetched = child.as_ref().map_err(Error::clone).and_then(fetch);
            fetched.map_err(|mut error| {
                if error.kind == Kind::Gone {
                    error =
                        error.hint("pin a commit whose submodules can be fetched, or ask upstream");
                }
                let own = child.as_ref().map_or(remote.visibility(), |it| it.remote.visibility());
                remote.visibility().max(own).view(error.about(format!("its submodule {path}")))
            })
        });
        level.clear();
        for found in below {
            match found {
                Ok(inner) => level.extend(inner),
                Err(error) => errors.push(error),
            }
        }
    }
    Ok(errors)
}

/// The submodules that a recursive clone would fetch, each with its path below the pin.
pub fn children(
    cache: &Cache,
    repo: &Repo,
    parent: &Parent,
) -> Result<Vec<(String, Result<Parent>)>> {
    let Parent { path: folder, remote, commit } = parent;
    remote.fetch_trees(&[*commit])?;
    let links = gitlinks(remote, *commit)?;
    if links.is_empty() {
        return Ok(Vec::new());
    }
    let sections = sections_at(repo, remote, *commit)?;
    let child = |(path, commit): (String, Id)| {
        let section = sections.iter().rfind(|section| section.normal_path() == path)?;
        let path = format!("{folder}{path}");
        let child = url_of(section, remote.url()).map(|url| Parent {
            path: format!("{path}/"),
            remote: cache.remote(&url, remote.visibility()),
            commit,
        });
        (section.update.as_deref() != Some("none")).then_some((path, child))
    };
    Ok(links.into_iter().filter_map(child).collect())
}
