//! A work tree of our own that borrows the user's objects, and that their repository knows nothing of.

use std::path::Path;

use crate::base::{Error, Result, disk};
use crate::git::command::Git;
use crate::git::output::records;
use crate::git::{Id, Mode, Repo, Snapshot};

/// Nothing in it is the user's, so anything in it may be discarded.
pub struct ScratchTree {
    /// What it is to contain. Its repository is the tree's own.
    pub snapshot: Snapshot,
    tree: Id,
}

/// What a program has made of a scratch tree.
pub struct Staged {
    pub index: Snapshot,
    /// Those whose tracked files it edited.
    pub edited_submodules: Vec<String>,
}

impl ScratchTree {
    /// Writes no file of `content` yet. A build that asks git for a version finds `head` and the tags.
    pub fn open(content: &Snapshot, head: Option<Id>, folder: &Path) -> Result<ScratchTree> {
        let (user, git_dir) = (content.repo(), folder.join(".git"));
        let git = user.git("rev-parse").args(["--path-format=absolute", "--git-common-dir"]);
        let theirs =
            user.plain_git_dir().map_or_else(|| git.text(), |it| Ok(it.display().to_string()))?;
        disk::create_dir(folder)?;
        if super::plain::find(folder, false).is_none_or(|(_, found)| found != git_dir) {
            (Git::other(folder, "init").env("GIT_DEFAULT_REF_FORMAT", "files"))
                .args(["--quiet", "--template=", "--object-format=sha1"])
                .run()?;
        }
        remove_locks(&git_dir)?;
        disk::write(&git_dir.join("objects/info/alternates"), format!("{theirs}/objects\n"))?;
        match disk::read(&Path::new(&theirs).join("shallow"))? {
            Some(boundary) => disk::write(&git_dir.join("shallow"), boundary)?,
            None => disk::remove(&git_dir.join("shallow"))?,
        }
        let tags =
            user.git("for-each-ref").args(["--format=%(objectname) %(refname)", "refs/tags"]);
        disk::write(&git_dir.join("packed-refs"), tags.bytes()?)?;
        let head = head.map_or("ref: refs/heads/main".to_owned(), String::from);
        disk::write(&git_dir.join("HEAD"), head + "\n")?;
        let origin = user.origin()?.to_string();
        // A filter, such as that of Git LFS, may be set up for the user's clone alone.
        let lfs_storage = format!("{theirs}/lfs");
        let mut settings = user.settings_under("filter.")?;
        settings.extend(
            settings
                .iter()
                .any(|(key, _)| key.starts_with("filter.lfs."))
                .then_some(("lfs.storage", &*lfs_storage)),
        );
        let config = git_dir.join("config");
        for (key, value) in settings.into_iter().chain([("remote.origin.url", &*origin)]) {
            (git2::Config::open(&config).and_then(|mut it| it.set_multivar(key, ".*", value)))
                .map_err(|it| Error::io("write", &config, std::io::Error::other(it)))?;
        }
        fetch_missing_blobs(content)?;
        let snapshot = content.stored_in(&Repo::open(folder)?)?;
        Ok(ScratchTree { tree: snapshot.write_tree()?, snapshot })
    }

    /// Runs `work`, and stages what it wrote. Of the files that git ignores, only the `is_wanted`.
    pub fn staged_after<T>(
        &self,
        work: impl FnOnce() -> T,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<(T, Staged)> {
        let repo = self.snapshot.repo();
        let config = repo.git_dir().join("config");
        let settings = disk::read(&config)?.unwrap_or_default();
        let result = work();
        // Settings that the work left could have git run a command with our tokens.
        disk::write(&config, settings)?;
        own_git(repo, "add").arg("--all").run()?;
        let ignored = own_git(repo, "ls-files").args(["--others", "-z"]).bytes()?;
        let wanted: String = records(&ignored)
            .filter(|path| is_wanted(path))
            .map(|path| format!("{path}\0"))
            .collect();
        own_git(repo, "update-index").args(["--add", "-z", "--stdin"]).input(wanted).run()?;
        let edited = own_git(repo, "diff-files").args([
            "--name-only",
            "-z",
            "--ignore-submodules=untracked",
        ]);
        let edited_submodules = records(&edited.bytes()?).map(String::from).collect();
        Ok((result, Staged { index: repo.index()?, edited_submodules }))
    }

    /// Leaves the tracked files and nothing else, and touches only those that differ.
    ///
    /// Of the submodules, those at `kept` stay at the commit that they have. So do their own, if
    /// `keeps_nested`.
    pub fn reset(&self, kept: &[&str], keeps_nested: bool) -> Result<()> {
        let repo = self.snapshot.repo();
        // Git would leave a checkout in the way of the files that replace it.
        for path in repo.index()?.gitlink_paths().filter(|path| !kept.contains(path)) {
            disk::remove(&repo.file(path)?)?;
        }
        reset(&self.snapshot, &self.tree.to_string(), &|path| kept.contains(&path), keeps_nested)
    }
}

fn reset(
    index: &Snapshot,
    tree: &str,
    is_kept: &dyn Fn(&str) -> bool,
    keeps_nested: bool,
) -> Result<()> {
    let repo = index.repo();
    let git = |verb| own_git(repo, verb);
    git("read-tree").args(["--reset", "-u", "--no-recurse-submodules", tree]).run()?;
    git("clean").args(["-ffdx", "--quiet"]).run()?;
    for path in index.gitlink_paths() {
        let folder = repo.file(path)?;
        if !is_kept(path) || folder.is_symlink() || !folder.join(".git").exists() {
            disk::remove(&folder)?;
            disk::create_dir(&folder)?;
            continue;
        }
        let inner = Repo::open(&folder)?;
        if inner.root() != folder || !inner.git_dir().starts_with(repo.git_dir()) {
            return Err(Error::invalid(format!("{} is no checkout of ours", folder.display())));
        }
        remove_locks(inner.git_dir())?;
        reset(&inner.at(inner.head()?)?, "HEAD", &|_| keeps_nested, keeps_nested)?;
    }
    Ok(())
}

/// Named outright: without its `.git`, git would act on a repository further up, such as the user's.
fn own_git(repo: &Repo, verb: &str) -> Git {
    let git = repo.git(verb).env("GIT_DIR", repo.git_dir()).env("GIT_WORK_TREE", repo.root());
    git.config("core.fsmonitor", "false")
}

/// Those that a kill left.
fn remove_locks(git_dir: &Path) -> Result<()> {
    let files = git_dir.read_dir().into_iter().flatten().flatten().map(|file| file.path());
    let mut locks = files.filter(|file| file.extension().is_some_and(|it| it == "lock"));
    locks.try_for_each(|lock| disk::remove(&lock))
}

/// A partial clone fetches a blob when it is asked for one, but not for a repository that borrows.
fn fetch_missing_blobs(content: &Snapshot) -> Result<()> {
    let user = content.repo();
    if !user.settings_under("remote.")?.iter().any(|(key, _)| key.ends_with(".promisor")) {
        return Ok(());
    }
    let blobs = content.entries().filter(|(_, entry)| entry.mode != Mode::Gitlink);
    let ids: String = blobs.map(|(_, entry)| format!("{}\n", entry.id)).collect();
    user.git("cat-file").arg("--batch-check").input(ids).run()
}
