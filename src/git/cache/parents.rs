//! Reads the parents of commits, which is most of the work of any walk.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, OnceLock};

use git2::{ErrorCode, ObjectType};

use crate::base::mutex::lock;
use crate::base::threads::DEFAULT_STACK;
use crate::base::{Error, Result, parallel};
use crate::git::{Id, Objects, Remote};

/// Bounds what is read in vain when a line leads to no other of the commits.
const LONGEST_PRELOAD: usize = 1000;

type Parents = HashMap<Id, Box<[Id]>>;

/// The parents that have been read from any clone, once it is turned on. A commit's id fixes them.
#[derive(Default)]
pub(super) struct KnownParents(OnceLock<Mutex<Parents>>);

impl KnownParents {
    pub fn turn_on(&self) {
        self.0.get_or_init(Mutex::default);
    }
}

impl Remote {
    /// Remembers the parents of what is on disk between `commits`, which are oldest first.
    ///
    /// A walk reads one commit after another, while this reads on every core. It only saves time,
    /// so what it can't read is left to the walk.
    pub fn preload_parents(&self, commits: &[Id]) {
        let Some(known) = self.shared.parents.0.get() else { return };
        let ends: HashSet<Id> = commits.iter().copied().collect();
        let mut starts = ends.clone();
        starts.retain(|id| Some(id) != commits.first());
        let read_line = |mut id: Id| {
            let objects = self.objects().ok()?;
            let odb = objects.repository.odb().ok()?;
            for _ in 0..LONGEST_PRELOAD {
                if lock(known).contains_key(&id) {
                    break;
                }
                let object = odb.read(id.0).ok().filter(|it| it.kind() == ObjectType::Commit)?;
                let parents = parents_in(object.data());
                let next = parents.first().copied().filter(|parent| !ends.contains(parent));
                lock(known).insert(id, parents.into());
                id = next?;
            }
            Some(())
        };
        let _ = parallel::map_with_stack(starts.into_iter(), DEFAULT_STACK, read_line);
    }
}

/// For one walk. Walks take turns, so that one of the same history reads nothing again.
pub(super) struct ParentReader<'a> {
    objects: &'a Objects,
    known: Option<MutexGuard<'a, Parents>>,
}

impl<'a> ParentReader<'a> {
    pub fn of(objects: &'a Objects) -> ParentReader<'a> {
        ParentReader { objects, known: objects.remotes[0].shared.parents.0.get().map(lock) }
    }

    /// `None` for an object that isn't on disk. Reads it raw, which spares parsing its message.
    pub fn read(&mut self, id: Id) -> Result<Option<Vec<Id>>> {
        let objects = self.objects;
        let known = self.known.as_ref().and_then(|it| it.get(&id));
        if let Some(parents) = known.filter(|_| objects.is_on_disk(id)) {
            return Ok(Some(parents.to_vec()));
        }
        let parents = match objects.checked(objects.repository.odb())?.read(id.0) {
            Err(cause) if cause.code() == ErrorCode::NotFound => return Ok(None),
            Ok(object) if object.kind() != ObjectType::Commit => {
                return Err(Error::refused(format!("{id} is not a commit")));
            }
            object => parents_in(objects.checked(object)?.data()),
        };
        if let Some(known) = &mut self.known {
            known.insert(id, parents.as_slice().into());
        }
        Ok(Some(parents))
    }
}

/// Unlike libgit2, which gives a commit at the boundary of a shallow clone no parents.
pub(super) fn parents_in(commit: &[u8]) -> Vec<Id> {
    let parent = |line: &[u8]| Id::parse(str::from_utf8(line.strip_prefix(b"parent ")?).ok()?);
    // A walk keeps one list for each commit, and `collect` would make room for four parents.
    let mut parents = Vec::with_capacity(1);
    parents.extend(commit.split(|&byte| byte == b'\n').skip(1).map_while(parent));
    parents
}
