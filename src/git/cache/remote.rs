//! One remote, as the cache knows it: fetch the commits, then the trees, then the blobs that are
//! wanted, and nothing else.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::access::AccessRecords;
use super::fetch::{Want, refuses_id};
use super::parents::KnownParents;
use super::partial_clone::PartialClone;
use super::presence::Confirmed;
use crate::base::mutex::lock;
use crate::base::{Error, Kind, Result, Visibility};
use crate::git::anonymous::Access;
use crate::git::command::Git;
use crate::git::failure::GitFailure;
use crate::git::output::Output;
use crate::git::{Commit, Id, Objects, Tag, Transport, Unpushed, Url};

pub(super) const EVERY_REF: [&str; 2] =
    ["+refs/heads/*:refs/branches/*", "+refs/tags/*:refs/tags/*"];

/// A remote repository, read through its clone in the cache. Copies share what they have learned.
#[derive(Clone)]
pub struct Remote {
    pub(super) shared: Arc<Shared>,
    /// Set only by [`Remote::with_unpushed`].
    unpushed: Option<Arc<Unpushed>>,
    /// Set only by [`Remote::declared_public`].
    is_declared_public: bool,
    /// Set only by [`Remote::mirroring`].
    original: Option<Arc<Url>>,
}

pub(super) struct Shared {
    url: Url,
    visibility: Visibility,
    clone: PartialClone,
    transport: Arc<Transport>,
    pub parents: Arc<KnownParents>,
    pub access: Arc<AccessRecords>,
    pub asked: Mutex<Asked>,
    pub confirmed: Mutex<Confirmed>,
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
        parents: Arc<KnownParents>,
        access: Arc<AccessRecords>,
    ) -> Remote {
        let shared = Shared {
            clone: PartialClone::new(folder, url.clone()),
            url,
            visibility,
            transport,
            parents,
            access,
            asked: Mutex::default(),
            confirmed: Mutex::default(),
        };
        Remote {
            shared: Arc::new(shared),
            unpushed: None,
            is_declared_public: false,
            original: None,
        }
    }

    /// The remote of a pin with `private = false`, which may need credentials and stay public.
    pub fn declared_public(self) -> Remote {
        Remote { is_declared_public: true, ..self }
    }

    /// A copy of `original`, which is private if that needs credentials, whoever may read the copy.
    pub fn mirroring(self, original: &Url) -> Remote {
        Remote { original: Some(Arc::new(original.clone())), ..self }
    }

    /// The remote as it will be after a push. Other copies of it see no change.
    pub fn with_unpushed(&self, unpushed: &Arc<Unpushed>) -> Remote {
        Remote { unpushed: Some(Arc::clone(unpushed)), ..self.clone() }
    }

    /// Every folder that its objects are read from.
    pub(super) fn object_folders(&self) -> Vec<PathBuf> {
        let unpushed = self.unpushed.iter().flat_map(|it| it.object_folders());
        std::iter::once(self.partial_clone().folder.join("objects")).chain(unpushed).collect()
    }

    pub fn url(&self) -> &Url {
        &self.shared.url
    }

    /// Whether it is known to be private without being asked.
    pub fn is_private_by_policy(&self) -> bool {
        self.shared.visibility == Visibility::Private
    }

    /// Of what has been fetched from it. Ask after the fetch, which may show that it is private.
    pub fn visibility(&self) -> Visibility {
        self.visibility_by(|records| {
            let has_content = || !self.partial_clone().is_empty();
            records.known(self.url()).or_else(|| has_content().then(|| records.fetch(self.url())))
        })
    }

    /// Of what a checkout has of it, which may not have come through the cache.
    pub fn checkout_visibility(&self) -> Visibility {
        let url = self.url();
        self.visibility_by(|records| Some(records.known(url).unwrap_or_else(|| records.fetch(url))))
    }

    /// Of all that it has, for a program that may fetch it by itself.
    pub fn fetch_visibility(&self) -> Visibility {
        self.visibility_by(|records| Some(records.fetch(self.url())))
    }

    /// Whether a stranger can read it, whatever the policy says and whoever sees our output.
    pub fn fetch_is_open(&self) -> bool {
        self.fetch_access() == Access::Open
    }

    pub fn fetch_access(&self) -> Access {
        self.shared.access.fetch(self.url())
    }

    fn visibility_by(&self, find: impl Fn(&AccessRecords) -> Option<Access>) -> Visibility {
        if self.is_declared_public || self.shared.visibility == Visibility::Private {
            return self.shared.visibility;
        }
        let records = &self.shared.access;
        let Some(mut access) = find(records) else { return Visibility::Public };
        if let Some(original) = &self.original
            && records.fetch(original) == Access::NeedsCredentials
        {
            access = Access::NeedsCredentials;
        }
        Visibility::private_if(records.is_private(access))
    }

    /// Runs a command that reads the remote. Once that has worked, we ask if it would for anyone.
    pub(in crate::git) fn read_with(&self, git: Git, action: &str) -> Result<Output> {
        let output = self.transport().run(git, self.url(), action)?;
        if output.succeeded() {
            self.fetch_visibility();
        }
        Ok(output)
    }

    pub(in crate::git) fn partial_clone(&self) -> &PartialClone {
        &self.shared.clone
    }

    /// A file in its clone, for something that is costly to fetch and that never changes.
    pub fn memo(&self, name: &str) -> PathBuf {
        self.partial_clone().folder.join("memos").join(name)
    }

    pub fn transport(&self) -> &Transport {
        &self.shared.transport
    }

    /// What is in the cache now.
    pub fn objects(&self) -> Result<Objects> {
        Objects::union_of(&[self])
    }

    /// Fetches the commits that the first fetch left out, if it left any.
    pub(in crate::git) fn fetch_whole_history(&self) -> Result<()> {
        let clone = self.partial_clone();
        if !clone.is_shallow() {
            return Ok(());
        }
        self.exclusively(&mut lock(&self.shared.asked), || {
            // Any wanted commit will do, but some servers hand out only their refs.
            for wanted in [clone.boundary(), EVERY_REF.map(String::from).to_vec()] {
                if !clone.boundary().is_empty() {
                    let output = self.request(Want::OlderCommits, &wanted)?;
                    if !output.succeeded() && !refuses_id(&output) {
                        return Err(self.failure(&output));
                    }
                }
            }
            if !clone.is_shallow() || clone.is_empty() {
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

    /// Fetches every tree of these commits, which must be in the history that has been fetched.
    pub fn fetch_trees(&self, commits: &[Id]) -> Result<()> {
        if !self.objects()?.missing(commits).is_empty() {
            self.fetch_whole_history()?;
        }
        // Asking by commit id gets nothing, since we have the commit.
        let roots = self.objects()?.trees_of(commits)?;
        let Some(unsent) = self.fetch_objects(&roots)? else { return Ok(()) };
        // A commit that we have was force-pushed away. A new clone will find it gone.
        self.partial_clone().mark_damaged();
        Err(self.not_sent(unsent))
    }

    /// The remote to ask for the files of `commit`. Until a sync is pushed, the fork lacks upstream's.
    pub fn holder_of(&self, commit: Id) -> Result<&Remote> {
        let Some(unpushed) = &self.unpushed else { return Ok(self) };
        let is_upstreams = unpushed.upstream.objects()?.missing(&[commit]).is_empty();
        Ok(if is_upstreams { &unpushed.upstream } else { self })
    }

    /// Fetches the trees that show what each of these commits changed.
    pub fn fetch_changed_trees(&self, commits: &[Commit]) -> Result<()> {
        let with_parents = commits.iter().flat_map(|it| it.parents.iter().copied().chain([it.id]));
        self.fetch_trees(&with_parents.collect::<Vec<Id>>())
    }

    /// Fetches blobs, or trees without their blobs, in one request.
    pub fn require_objects(&self, ids: &[Id]) -> Result<()> {
        self.fetch_objects(ids)?.map_or(Ok(()), |unsent| Err(self.not_sent(unsent)))
    }

    /// Like [`Remote::require_objects`], but it leaves out and returns the few that a remote lacks,
    /// as a mirror without its largest files does.
    pub fn require_readable(&self, ids: &[Id]) -> Result<Vec<Id>> {
        const MOST_LACKING: usize = 8;
        let output = match self.request_objects(ids)? {
            Some(output) if output.failed_with(GitFailure::RemoteDamaged) => output,
            Some(output) => return Err(self.failure(&output)),
            None => return self.require_objects(ids).map(|()| Vec::new()),
        };
        let mut wanted = self.objects()?.missing(ids);
        let mut lacking = Vec::new();
        while !wanted.is_empty() {
            let names: Vec<String> = wanted.iter().map(Id::to_string).collect();
            let answer = self.fetch(Want::Objects, &names)?;
            if answer.succeeded() {
                break;
            }
            let complaint = answer.complaint();
            let named = wanted.iter().find(|id| complaint.contains(&id.to_string())).copied();
            let id = named.filter(|_| lacking.len() < MOST_LACKING);
            let id = id.ok_or_else(|| self.failure(&output))?;
            wanted.retain(|other| *other != id);
            lacking.push(id);
        }
        Ok(lacking)
    }

    fn not_sent(&self, id: Id) -> Error {
        Error::new(Kind::Unreachable, format!("{} did not send the object {id}", self.url()))
            .hint("if it is a partial clone itself, use a whole one")
    }

    /// Returns an object that the remote didn't send, if there is one.
    fn fetch_objects(&self, ids: &[Id]) -> Result<Option<Id>> {
        match self.request_objects(ids)? {
            Some(failed) => Err(self.failure(&failed)),
            None => Ok(self.objects()?.missing(ids).first().copied()),
        }
    }

    /// Returns git's output if a failure has left some of them missing.
    fn request_objects(&self, ids: &[Id]) -> Result<Option<Output>> {
        if let Some(unpushed) = &self.unpushed {
            let mut incoming = self.objects()?.missing(ids);
            incoming.retain(|id| unpushed.is_incoming(id));
            unpushed.upstream.require_objects(&incoming)?;
        }
        let mut missing = self.objects()?.missing(ids);
        if missing.is_empty() {
            return Ok(None);
        }
        let wanted: Vec<String> = missing.iter().map(Id::to_string).collect();
        let mut output = self.fetch(Want::Objects, &wanted)?;
        if !output.succeeded()
            && !refuses_id(&output)
            && !output.failed_with(GitFailure::IncompletePack)
        {
            return Ok(Some(output));
        }
        let asked = lock(&self.shared.asked).refspecs.clone();
        let followed = asked.into_iter().filter_map(|(refspec, exists)| exists.then_some(refspec));
        for refspecs in [followed.collect(), EVERY_REF.map(String::from).to_vec()] {
            // Exit 0 doesn't prove that the objects came.
            missing = self.objects()?.missing(&missing);
            if !missing.is_empty() && !refspecs.is_empty() {
                output = self.fetch(Want::Everything, &refspecs)?;
            }
        }
        let is_whole = self.objects()?.missing(&missing).is_empty();
        Ok(Some(output).filter(|output| !is_whole && !output.succeeded()))
    }

    /// Saves the fetch of `refspec`, if asking who may read shows that `name` is still at `cached`.
    pub(super) fn fetch_confirmation(
        &self,
        name: &str,
        cached: impl Fn() -> Option<Id>,
        refspec: &str,
    ) {
        let is_asked = !self.is_declared_public && self.shared.visibility == Visibility::Public;
        if is_asked
            && let Some(tip) = self.shared.access.fetch_early(self.url(), name)
            && cached() == Some(tip)
        {
            lock(&self.shared.asked).refspecs.insert(refspec.to_owned(), true);
        }
    }

    /// Whether the remote has the ref.
    pub(super) fn fetch_ref(&self, refspec: &str) -> Result<bool> {
        let mut asked = lock(&self.shared.asked);
        if let Some(&exists) = asked.refspecs.get(refspec) {
            return Ok(exists);
        }
        let output =
            self.exclusively(&mut asked, || self.request(Want::Commits, &[refspec.to_owned()]))?;
        let exists = output.succeeded();
        // A pattern that matches nothing fails without a word.
        let absent = output.failed_with(GitFailure::NoSuchRef)
            || refspec.contains('*') && output.failed_with(GitFailure::Silent);
        if !exists && !absent {
            return Err(asked.unreachable.insert(self.failure(&output)).clone());
        }
        asked.refspecs.insert(refspec.to_owned(), exists);
        Ok(exists)
    }

    pub(super) fn fetch(&self, want: Want, refspecs: &[String]) -> Result<Output> {
        self.exclusively(&mut lock(&self.shared.asked), || self.request(want, refspecs))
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
        self.shared.clone.create()?;
        let _lock = self.shared.clone.lock()?;
        requests().inspect_err(|error| asked.unreachable = Some(error.clone()))
    }

    /// After a push.
    pub(in crate::git) fn forget_refs(&self) {
        *lock(&self.shared.asked) = Asked::default();
        lock(&self.shared.confirmed).gone.clear();
    }

    pub(super) fn wipe(&self) -> Result<()> {
        *lock(&self.shared.asked) = Asked::default();
        *lock(&self.shared.confirmed) = Confirmed::default();
        self.shared.clone.wipe()
    }
}

/// A ref's name as one component, because a branch `a` may be succeeded by a branch `a/b`.
pub(in crate::git) fn flat(name: &str) -> String {
    name.replace('%', "%25").replace('/', "%2F")
}
