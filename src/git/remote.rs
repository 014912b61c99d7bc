//! One remote and its partial clone: fetch the commits, then the trees, then the blobs that are
//! wanted, and nothing else.
//!
//! The clone is never shallow, since a shallow clone gives wrong ancestry without an error.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use super::command::{Git, Output};
use super::transport::{REMOTE, Transport, unreachable};
use super::{Id, Objects, RefName, Url, Workshop, upkeep};
use crate::base::disk::{self, Lock};
use crate::base::parallel::lock;
use crate::base::{Error, Kind, Result, Visibility};

/// From least to most data. A server that refuses one is asked for the next.
const COMMITS: &[&str] = &["--filter=tree:0", "--filter=blob:none", "--no-filter"];
const TREES: &[&str] = &["--filter=blob:none", "--no-filter"];
const EVERYTHING: &[&str] = &["--no-filter"];

const EVERY_REF: [&str; 2] = ["+refs/heads/*:refs/branches/*", "+refs/tags/*:refs/tags/*"];

#[derive(Clone)]
pub struct Remote(Arc<Shared>);

struct Shared {
    url: Url,
    visibility: Visibility,
    folder: PathBuf,
    transport: Arc<Transport>,
    damaged: AtomicBool,
    /// Whether this run has seen the clone on disk.
    is_in_use: AtomicBool,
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
        let (damaged, is_in_use, asked, workshop) = Default::default();
        Remote(Arc::new(Shared {
            url,
            visibility,
            folder,
            transport,
            damaged,
            is_in_use,
            asked,
            workshop,
        }))
    }

    pub fn url(&self) -> &Url {
        &self.0.url
    }

    pub fn visibility(&self) -> Visibility {
        self.0.visibility
    }

    pub(super) fn folder(&self) -> &Path {
        &self.0.folder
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
            self.fetch(COMMITS, &refspecs, |git| git).map(|output| output.succeeded())
        };
        let missing = self.objects()?.missing(ids);
        if missing.is_empty() || by_id(&missing)? {
            return Ok(self.objects()?.missing(&missing));
        }
        // Tells a remote that is down from one that serves only its refs or lacks the commit.
        self.fetch_every_ref()?;
        for id in self.objects()?.missing(&missing) {
            let output = self.fetch(COMMITS, &[format!("+{id}:refs/kept/{id}")], |git| git)?;
            if !output.succeeded() && !refuses_id(&output) {
                return Err(self.failure(&output));
            }
        }
        Ok(self.objects()?.missing(&missing))
    }

    /// Fetches every tree of these commits, which must be in the cache.
    pub fn need_trees(&self, commits: &[Id]) -> Result<()> {
        let objects = self.objects()?;
        let roots = commits.iter().map(|&commit| objects.tree_of(commit));
        // Asking by commit id gets nothing, since we have the commit.
        self.need_objects(&roots.collect::<Result<Vec<Id>>>()?)
    }

    /// Fetches blobs, or trees without their blobs, in one request.
    pub fn need_objects(&self, ids: &[Id]) -> Result<()> {
        self.workshop().map_or(Ok(()), |workshop| workshop.fetch_incoming(ids))?;
        let mut missing = self.objects()?.missing(ids);
        if missing.is_empty() {
            return Ok(());
        }
        let wanted: Vec<String> = missing.iter().map(Id::to_string).collect();
        let mut output =
            self.fetch(TREES, &wanted, |git| git.config("fetch.negotiationAlgorithm", "noop"))?;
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
                output = self.fetch(EVERYTHING, &refspecs, |git| git.arg("--refetch"))?;
            }
        }
        match self.objects()?.missing(&missing).first() {
            None => Ok(()),
            Some(_) if !output.succeeded() => Err(self.failure(&output)),
            Some(id) => Err(Error::new(
                Kind::Unreachable,
                format!("{} did not send the object {id}", self.url()),
            )),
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
        let prune = refspec.contains('*').then_some("--prune");
        let output =
            self.fetch_as(&mut asked, COMMITS, &[refspec.to_owned()], |git| git.args(prune))?;
        let exists = output.succeeded();
        // A pattern that matches nothing fails without a word.
        let absent = output.stderr.contains("couldn't find remote ref")
            || prune.is_some() && output.code == Some(1) && output.stderr.trim().is_empty();
        if !exists && !absent {
            return Err(asked.unreachable.insert(self.failure(&output)).clone());
        }
        asked.refspecs.insert(refspec.to_owned(), exists);
        Ok(exists)
    }

    fn fetch(
        &self,
        filters: &[&str],
        wanted: &[String],
        adjust: impl Fn(Git) -> Git,
    ) -> Result<Output> {
        self.fetch_as(&mut lock(&self.0.asked), filters, wanted, adjust)
    }

    fn fetch_as(
        &self,
        asked: &mut Asked,
        filters: &[&str],
        wanted: &[String],
        adjust: impl Fn(Git) -> Git,
    ) -> Result<Output> {
        if let Some(error) = &asked.unreachable {
            return Err(error.clone());
        }
        self.create()?;
        let _lock = self.lock()?;
        let attempt = |filter: &str| {
            let git = Git::bare(self.folder(), "fetch")
                .config(&format!("remote.{REMOTE}.promisor"), "true")
                .config(&format!("remote.{REMOTE}.partialclonefilter"), "blob:none")
                // One pack appears whole or not at all; loose objects can arrive by halves.
                .config("fetch.unpackLimit", "1")
                .config("fetch.writeCommitGraph", "false")
                .args(["--progress", "--no-tags", "--no-write-fetch-head", "--no-prune"])
                .args(["--no-recurse-submodules", "--no-show-forced-updates", "--stdin", filter])
                .config("advice.fetchShowForcedUpdates", "false");
            let git = adjust(git).arg(REMOTE).input(wanted.join("\n") + "\n");
            self.transport().run(git, self.url(), "fetching")
        };
        let mut result = attempt(filters[0]);
        for filter in &filters[1..] {
            if result.as_ref().is_ok_and(refuses_filter) {
                result = attempt(filter);
            }
        }
        if result.as_ref().is_ok_and(Output::succeeded) {
            upkeep::repack_if_scattered(self.folder());
        }
        result.inspect_err(|error| asked.unreachable = Some(error.clone()))
    }

    /// A failed fetch is the remote's fault, unless our clone turns out to be unsound.
    fn failure(&self, output: &Output) -> Error {
        const SIGNS: [&str; 6] =
            ["corrupt", "bad object", "bad config", ".lock'", "index file", "cannot lock ref"];
        let folder = self.folder().to_string_lossy();
        let mut ours = output.stderr.lines().filter(|line| !line.starts_with("remote:"));
        let suspect = ours
            .any(|line| line.contains(&*folder) || SIGNS.iter().any(|sign| line.contains(sign)));
        let readable = || Git::bare(self.folder(), "rev-list").args(["--all", "--quiet"]).run();
        if suspect || readable().is_err() {
            self.mark_damaged();
        }
        unreachable(self.url(), output, self.visibility())
    }

    fn lock(&self) -> Result<Lock> {
        upkeep::lock(self.folder(), &self.url().to_string())
    }

    /// Makes the clone if there is none, and notes that it was used.
    pub(super) fn create(&self) -> Result<()> {
        // Pruned under our feet, so what this run has learned no longer holds.
        if self.0.is_in_use.load(Ordering::Acquire) && !self.folder().exists() {
            self.mark_damaged();
        }
        self.make_folder()?;
        if !self.0.is_in_use.swap(true, Ordering::AcqRel) {
            upkeep::note_use(self.folder());
        }
        Ok(())
    }

    /// Made aside and renamed, so that a half-made clone is never seen.
    fn make_folder(&self) -> Result<()> {
        let folder = self.folder();
        if folder.is_file() {
            disk::remove(folder)?;
        } else if folder.exists() {
            return Ok(());
        }
        let aside = disk::temp_dir_in(folder.parent().unwrap_or(folder))
            .map_err(|error| error.hint("set ONEBIT_PINS_CACHE to a folder that you can write"))?;
        init_bare(aside.path())?;
        disk::write(&aside.path().join(upkeep::DESCRIPTION), self.url().to_string())?;
        match std::fs::rename(aside.path(), folder) {
            Err(cause) if !folder.exists() => Err(Error::io("create", folder, cause)),
            _ => Ok(()),
        }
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

    pub(super) fn mark_damaged(&self) {
        self.0.damaged.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_damaged(&self) -> bool {
        self.0.damaged.load(Ordering::Relaxed)
    }

    pub(super) fn wipe(&self) -> Result<()> {
        *lock(&self.0.asked) = Asked::default();
        self.0.damaged.store(false, Ordering::Relaxed);
        self.0.is_in_use.store(false, Ordering::Release);
        let _lock = self.lock()?;
        disk::remove(self.folder())
    }
}

/// By hand, so that no template or default of the user's (reftable, SHA-256) can apply.
pub(super) fn init_bare(folder: &Path) -> Result<()> {
    disk::create_dir(&folder.join("objects/pack"))?;
    disk::create_dir(&folder.join("refs"))?;
    disk::write(&folder.join("HEAD"), "ref: refs/heads/unused\n")?;
    disk::write(&folder.join("config"), "[core]\nrepositoryformatversion = 1\nbare = true\n")
}

fn refuses_filter(output: &Output) -> bool {
    let about_filter = |line: &str| line.contains("filter") && !line.starts_with("warning:");
    !output.succeeded() && output.stderr.lines().any(about_filter)
}

fn refuses_id(output: &Output) -> bool {
    const SIGNS: [&str; 4] =
        ["not our ref", "unadvertised object", "couldn't find remote ref", "not valid"];
    SIGNS.iter().any(|sign| output.stderr.contains(sign))
}

/// A ref's name as one component, because a branch `a` may be succeeded by a branch `a/b`.
pub(super) fn flat(name: &str) -> String {
    name.replace('%', "%25").replace('/', "%2F")
}
