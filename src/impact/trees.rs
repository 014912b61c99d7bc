//! Makes the trees of one move. A nested submodule that moves with the pin is part of them.

use std::collections::{BTreeMap, BTreeSet};

use super::finding::{Finding, Kind, Level};
use super::tree::Tree;
use crate::base::{Result, Visibility, progress};
use crate::git::{Cache, Id, Remote, Repo};
use crate::pins::nested::{self, DEPTH_LIMIT, Parent};

pub(super) struct Trees<'a> {
    cache: &'a Cache,
    repo: &'a Repo,
    /// The paths of the nested submodules that move. The others can break nothing.
    moved: BTreeSet<String>,
}

/// Both ends of a move.
pub(super) struct Ends {
    pub old: Tree,
    pub new: Tree,
    /// One for each nested submodule that moves and can't be read.
    pub doubts: Vec<Finding>,
}

struct Reading {
    tree: Tree,
    links: BTreeMap<String, Id>,
    unread: BTreeSet<String>,
}

impl<'a> Trees<'a> {
    pub fn new(cache: &'a Cache, repo: &'a Repo) -> Trees<'a> {
        Trees { cache, repo, moved: BTreeSet::new() }
    }

    /// Each round finds the submodules that move one level further down.
    pub fn ends(&mut self, from: (&Remote, Id), to: (&Remote, Id)) -> Result<Ends> {
        let mut depth = 0;
        loop {
            let old = self.read(from.0, from.1)?;
            let new = self.read(to.0, to.1)?;
            let known = self.moved.len();
            let paths = old.links.keys().chain(new.links.keys());
            self.moved.extend(paths.filter(|it| old.links.get(*it) != new.links.get(*it)).cloned());
            depth += 1;
            if self.moved.len() == known || depth == DEPTH_LIMIT {
                let what = "is a submodule that moves too, and can't be read";
                let doubt =
                    |path: &String| Finding::new(Kind::Path, path, Level::Look, what.into());
                let doubts = old.unread.union(&new.unread).map(doubt).collect();
                return Ok(Ends { old: old.tree, new: new.tree, doubts });
            }
        }
    }

    /// For a commit between the ends, whose trees have been fetched.
    pub fn at(&self, remote: &Remote, commit: Id) -> Result<Tree> {
        if self.moved.is_empty() {
            return Tree::at(remote, commit);
        }
        Ok(self.read(remote, commit)?.tree)
    }

    fn read(&self, remote: &Remote, commit: Id) -> Result<Reading> {
        let tree = Tree::at(remote, commit)?;
        let mut reading = Reading { tree, links: BTreeMap::new(), unread: BTreeSet::new() };
        let mut parents = vec![Parent { path: String::new(), remote: remote.clone(), commit }];
        while let Some(parent) = parents.pop() {
            let links = parent.remote.objects()?.gitlinks(parent.commit)?.into_iter();
            let links = links.map(|(path, commit)| (format!("{}{path}", parent.path), commit));
            let links = Vec::from_iter(links);
            let has_moved_one = links.iter().any(|(path, _)| self.moved.contains(path));
            reading.links.extend(links);
            if !has_moved_one {
                continue;
            }
            let children = nested::children(self.cache, self.repo, &parent)?;
            for (path, child) in children.into_iter().filter(|(path, _)| self.moved.contains(path))
            {
                let fetch = |child: Parent| {
                    child.remote.require_commit(child.commit)?;
                    child.remote.fetch_trees(&[child.commit])?;
                    Ok((Tree::at(&child.remote, child.commit)?, child))
                };
                // It may turn out to be private.
                match progress::withheld_if(Visibility::Private, || child.and_then(fetch)) {
                    Ok((tree, child)) => {
                        reading.tree.mount(&child.path, tree);
                        parents.push(child);
                    }
                    Err(_) => drop(reading.unread.insert(path)),
                }
            }
        }
        Ok(reading)
    }
}
