//! One remote, as the cache knows it: fetch the commits, then the trees, then the blobs that are
//! wanted, and nothing else.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use super::fetch::{Want, refuses_id};
use super::output::Output;
use super::partial_clone::PartialClone;
use super::presence::Confirmed;
use super::{Commit, Id, Objects, Tag, Transport, Url, Workshop};
use crate::base::parallel::lock;
use crate::base::{Error, Kind, Result, Visibility};

const NOT_SENT: &str = "did not send the object";
pub(super) const EVERY_REF: [&str; 2] =
    ["+refs/heads/*:refs/branches/*", "+refs/tags/*:refs/tags/*"];

#[derive(Clone)]
pub struct Remote(pub(super) Arc<Shared>);

pub(super) struct Shared {
    url: Url,
    visibility: Visibility,
    clone: PartialClone,
    transport: Arc<Transport>,
    pub asked: Mutex<Asked>,
    pub confirmed: Mutex<Confirmed>,
    /// Where commits that are about to be pushed here can be read meanwhile.
    workshop: Mutex<Weak<Workshop>>,
}

/// What this run has learned, so that nothing is asked twice and no time-out is sat out twice.
#[derive(Default)]
pub(super) struct Asked {
    /// Whether each refspec exists.
    refspecs: HashMap<String, bool>,
    pub tags: Option<Arc<[Tag]>>,
    unreachable: Option<Error>,
}

impl Remote {
    pub(super) fn new(
        url: Url,
        visibility: Visibility,
        folder: PathBuf,
        transport: Arc<Transport>,
    ) -> Remote {
        let (clone, (asked, confirmed, workshop)) =
            (PartialClone::new(folder, url.clone()), Default::default());
        Remote(Arc::new(Shared { url, visibility, clone, transport, asked, confirmed, workshop }))
    }

    pub fn url(&self) -> &Url {
        &self.0.url
    }

    pub fn visibility(&self) -> Visibility {
        self.0.visibility
    }

    pub(super) fn partial_clone(&self) -> &PartialClone {
        &self.0.clone
    }

    pub(super) fn transport(&self) -> &Transport {
        &self.0.transport
    }

    /// What is in the cache now. Open it again after a fetch.
    pub fn objects(&self) -> Result<Objects> {
        Objects::open(&[self])
    }

    /// Fetches the commits that the first fetch left out, if it left any.
    pub(super) fn need_whole_history(&self) -> Result<()> {
        let clone = self.partial_clone();
        if !clone.is_cut() {
            return Ok(());
        }
        self.exclusively(&mut lock(&self.0.asked), || {
            // Any wanted commit will do, but some servers hand out only their refs.
            for wanted in [clone.edge(), EVERY_REF.map(String::from).to_vec()] {
                if !clone.edge().is_empty() {
                    let output = self.request(Want::OlderCommits, &wanted)?;
                    if !output.succeeded() && !refuses_id(&output) {
                        return Err(self.failure(&output));
                    }
                }
            }
            if !clone.is_cut() || clone.is_empty() {
                return Ok(());
            }
            // What we had may have been force-pushed away, and then a new clone is whole.
            clone.mark_damaged();
            Err(Error::new(
                Kind::Unreachable,
                format!("{} sent only part of its history", self.url()),
            )
            .hint("if it is a shallow clone itself, run `git fetch --unshallow` there"))
        })
    }

    /// Fetches every tree of these commits, which must be in the cache.
    pub fn need_trees(&self, commits: &[Id]) -> Result<()> {
        let objects = self.objects()?;
        let roots = commits.iter().map(|&commit| objects.tree_of(commit));
        // Asking by commit id gets nothing, since we have the commit.
        self.need_objects(&roots.collect::<Result<Vec<Id>>>()?).inspect_err(|error| {
            // A commit that we have was force-pushed away. A new clone will find it gone.
            if error.message.contains(NOT_SENT) {
                self.0.clone.mark_damaged();
            }
        })
    }

    /// Fetches the trees that show what each of these commits changed.
    pub fn need_changes(&self, commits: &[Commit]) -> Result<()> {
        let with_parents = commits.iter().flat_map(|it| it.parents.iter().copied().chain([it.id]));
        self.need_trees(&with_parents.collect::<Vec<Id>>())
    }

    /// Fetches blobs, or trees without their blobs, in one request.
    pub fn need_objects(&self, ids: &[Id]) -> Result<()> {
        self.workshop().map_or(Ok(()), |workshop| workshop.fetch_incoming(ids))?;
        let mut missing = self.objects()?.missing(ids);
        if missing.is_empty() {
            return Ok(());
        }
        let wanted: Vec<String> = missing.iter().map(Id::to_string).collect();
        let mut output = self.fetch(Want::Objects, &wanted)?;
        if !output.succeeded()
            && !refuses_id(&output)
            && !output.stderr.contains("did not send all")
        {
            return Err(self.failure(&output));
        }
        let asked = lock(&self.0.asked).refspecs.clone();
        let followed = asked.into_iter().filter_map(|(refspec, exists)| exists.then_some(refspec));
        for refspecs in [followed.collect(), EVERY_REF.map(String::from).to_vec()] {
            // Exit 0 doesn't prove that the objects came.
            missing = self.objects()?.missing(&missing);
            if !missing.is_empty() && !refspecs.is_empty() {
                output = self.fetch(Want::Everything, &refspecs)?;
            }
        }
        match self.objects()?.missing(&missing).first() {
            None => Ok(()),
            Some(_) if !output.succeeded() => Err(self.failure(&output)),
            Some(id) => {
                Err(Error::new(Kind::Unreachable, format!("{} {NOT_SENT} {id}", self.url()))
                    .hint("if it is a partial clone itself, use a whole one"))
            }
        }
    }

    /// Whether the remote has the ref.
    pub(super) fn fetch_ref(&self, refspec: &str) -> Result<bool> {
        let mut asked = lock(&self.0.asked);
        if let Some(&exists) = asked.refspecs.get(refspec) {
            return Ok(exists);
        }
        let output =
            self.exclusively(&mut asked, || self.request(Want::Commits, &[refspec.to_owned()]))?;
        let exists = output.succeeded();
        // A pattern that matches nothing fails without a word.
        let absent = output.stderr.contains("couldn't find remote ref")
            || refspec.contains('*') && output.code == Some(1) && output.stderr.trim().is_empty();
        if !exists && !absent {
            return Err(asked.unreachable.insert(self.failure(&output)).clone());
        }
        asked.refspecs.insert(refspec.to_owned(), exists);
        Ok(exists)
    }

    pub(super) fn fetch(&self, want: Want, refspecs: &[String]) -> Result<Output> {
        self.exclusively(&mut lock(&self.0.asked), || self.request(want, refspecs))
    }

    /// Runs requests under the clone's lock, unless the remote has already failed this run.
    pub(super) fn exclusively<T>(
        &self,
        asked: &mut Asked,
        requests: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(error) = &asked.unreachable {
            return Err(error.clone());
        }
        self.0.clone.create()?;
        let _lock = self.0.clone.lock()?;
        requests().inspect_err(|error| asked.unreachable = Some(error.clone()))
    }

    pub(super) fn show_also(&self, workshop: Weak<Workshop>) {
        *lock(&self.0.workshop) = workshop;
    }

    pub(super) fn workshop(&self) -> Option<Arc<Workshop>> {
        lock(&self.0.workshop).upgrade()
    }

    /// After a push.
    pub(super) fn forget_refs(&self) {
        *lock(&self.0.asked) = Asked::default();
        lock(&self.0.confirmed).gone.clear();
    }

    pub(super) fn wipe(&self) -> Result<()> {
        *lock(&self.0.asked) = Asked::default();
        *lock(&self.0.confirmed) = Confirmed::default();
        self.0.clone.wipe()
    }
}

/// A ref's name as one component, because a branch `a` may be succeeded by a branch `a/b`.
pub(super) fn flat(name: &str) -> String {
    name.replace('%', "%25").replace('/', "%2F")
}
