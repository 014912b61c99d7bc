//! One remote, as the cache knows it: fetch the commits, then the trees, then the blobs that are
//! wanted, and nothing else.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use super::fetch::{Want, refuses_id};
use super::output::Output;
use super::partial_clone::PartialClone;
use super::{Commit, Id, Objects, RefName, Transport, Url, Workshop};
use crate::base::parallel::lock;
use crate::base::{Error, Kind, Result, Visibility};

const NOT_SENT: &str = "did not send the object";
const EVERY_REF: [&str; 2] = ["+refs/heads/*:refs/branches/*", "+refs/tags/*:refs/tags/*"];

#[derive(Clone)]
pub struct Remote(Arc<Shared>);

struct Shared {
    url: Url,
    visibility: Visibility,
    clone: PartialClone,
    transport: Arc<Transport>,
    asked: Mutex<Asked>,
    /// Where commits that are about to be pushed here can be read meanwhile.
    workshop: Mutex<Weak<Workshop>>,
}

/// What this run has learned, so that nothing is asked twice and no time-out is sat out twice.
#[derive(Default)]
struct Asked {
    /// Whether each refspec exists.
    refspecs: HashMap<String, bool>,
    unreachable: Option<Error>,
}

impl Remote {
    pub(super) fn new(
        url: Url,
        visibility: Visibility,
        folder: PathBuf,
        transport: Arc<Transport>,
    ) -> Remote {
        let (clone, (asked, workshop)) =
            (PartialClone::new(folder, url.clone()), Default::default());
        Remote(Arc::new(Shared { url, visibility, clone, transport, asked, workshop }))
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

    /// The tip of a branch, or of the remote's HEAD. `None` when there is no such branch.
    pub fn branch(&self, name: Option<&RefName>) -> Result<Option<Id>> {
        let source = name.map_or("HEAD".to_owned(), |name| format!("refs/heads/{name}"));
        let local = format!("refs/followed/{}", flat(&source));
        match self.fetch_ref(&format!("+{source}:{local}")) {
            Ok(true) => self.objects()?.reference(&local),
            Ok(false) => Ok(None),
            Err(error) if error.kind == Kind::Offline => {
                self.objects()?.reference(&local)?.map(Some).ok_or(error)
            }
            Err(error) => Err(error),
        }
    }

    /// The tags whose names start with `prefix`, each peeled to its commit.
    pub fn tags(&self, prefix: &str) -> Result<Vec<(String, Id)>> {
        let fetched = self.fetch_ref(&format!("+refs/tags/{prefix}*:refs/tags/{prefix}*"));
        let tags = self.objects()?.references("refs/tags/", prefix)?;
        match fetched {
            Err(error) if error.kind != Kind::Offline || tags.is_empty() => Err(error),
            _ => Ok(tags),
        }
    }

    /// A tag, a branch, or a commit id, full or shortened.
    pub fn resolve(&self, rev: &str) -> Result<Id> {
        if let Some(id) = Id::parse(&rev.to_ascii_lowercase()) {
            self.need_commit(id)?;
            return self.objects()?.commit_by_prefix(&id.to_string())?.ok_or_else(|| self.gone(id));
        }
        let name: RefName = rev.parse().map_err(Error::invalid)?;
        if let Some(id) = self.objects()?.commit_by_prefix(rev)? {
            return Ok(id);
        }
        if let Ok(tags) = self.tags(&name)
            && let Some((_, id)) = tags.into_iter().find(|(tag, _)| tag == rev)
        {
            return Ok(id);
        }
        if let Some(id) = self.branch((rev != "HEAD").then_some(&name))? {
            return Ok(id);
        }
        self.fetch_every_ref()?;
        self.objects()?.commit_by_prefix(rev)?.ok_or_else(|| {
            Error::invalid(format!("{} has no branch, tag or commit `{rev}`", self.url()))
                .hint("a commit that is on no branch needs its full id")
        })
    }

    pub fn need_commit(&self, id: Id) -> Result<()> {
        if self.has_commit(id)? { Ok(()) } else { Err(self.gone(id)) }
    }

    /// Whether the commit is in the cache or could be fetched into it.
    pub fn has_commit(&self, id: Id) -> Result<bool> {
        Ok(self.fetch_commits(&[id])?.is_empty())
    }

    /// Fetches commits by id, and returns those that the remote doesn't have.
    pub fn fetch_commits(&self, ids: &[Id]) -> Result<Vec<Id>> {
        let by_id = |ids: &[Id]| {
            let refspecs: Vec<_> = ids.iter().map(|id| format!("+{id}:refs/kept/{id}")).collect();
            self.fetch(Want::Commits, &refspecs)
        };
        let missing = self.objects()?.absent_commits(ids)?;
        if missing.is_empty() {
            return Ok(missing);
        }
        if !by_id(&missing)?.succeeded() {
            // Tells a remote that is down from one that serves only its refs or lacks the commit.
            self.fetch_every_ref()?;
            for id in self.objects()?.absent_commits(&missing)? {
                let output = by_id(&[id])?;
                if !output.succeeded() && !refuses_id(&output) {
                    return Err(self.failure(&output));
                }
            }
        }
        self.objects()?.absent_commits(&missing)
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

    pub(super) fn gone(&self, id: Id) -> Error {
        Error::new(Kind::Gone, format!("commit {} is gone from {}", id.short(), self.url()))
            .hint("the remote answered without it: it was force-pushed away, or never pushed there")
    }

    fn fetch_every_ref(&self) -> Result<()> {
        EVERY_REF.into_iter().try_for_each(|refspec| self.fetch_ref(refspec).map(drop))
    }

    /// Whether the remote has the ref.
    fn fetch_ref(&self, refspec: &str) -> Result<bool> {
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

    fn fetch(&self, want: Want, refspecs: &[String]) -> Result<Output> {
        self.exclusively(&mut lock(&self.0.asked), || self.request(want, refspecs))
    }

    /// Runs requests under the clone's lock, unless the remote has already failed this run.
    fn exclusively<T>(&self, asked: &mut Asked, requests: impl FnOnce() -> Result<T>) -> Result<T> {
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
        lock(&self.0.asked).refspecs.clear();
    }

    pub(super) fn wipe(&self) -> Result<()> {
        *lock(&self.0.asked) = Asked::default();
        self.0.clone.wipe()
    }
}

/// A ref's name as one component, because a branch `a` may be succeeded by a branch `a/b`.
pub(super) fn flat(name: &str) -> String {
    name.replace('%', "%25").replace('/', "%2F")
}
