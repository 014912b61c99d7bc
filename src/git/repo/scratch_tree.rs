//! A work tree of our own that borrows the user's objects, and that their repository knows nothing of.

use std::path::Path;

use super::checkout::overwrite::{forget_settings, remove_locks};
use super::commit::index_info;
use crate::base::{Error, Result, Visibility, disk};
use crate::git::command::Git;
use crate::git::output::records;
use crate::git::{Checkout, Id, Repo, Snapshot};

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
        let user = content.repo();
        let git_dir = folder.join(".git");
        let git = user.git("rev-parse").args(["--path-format=absolute", "--git-common-dir"]);
        let theirs = git.text()?;
        // A build may have left a link to another repository there.
        if !git_dir.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            disk::remove(&git_dir)?;
        }
        disk::create_dir(folder)?;
        remove_locks(&git_dir)?;
        // Its own objects are written again below, and those of earlier runs would pile up.
        disk::remove(&git_dir.join("objects"))?;
        (Git::other(folder, "init").env("GIT_DEFAULT_REF_FORMAT", "files"))
            .args(["--quiet", "--template=", "--object-format=sha1"])
            .run()?;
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
        if settings.iter().any(|(key, _)| key.starts_with("filter.lfs.")) {
            settings.push(("lfs.storage", &lfs_storage));
        }
        let config = git_dir.join("config");
        forget_settings(&config, &["filter.", "lfs.storage"])?;
        for (key, value) in settings.into_iter().chain([("remote.origin.url", &*origin)]) {
            (git2::Config::open(&config).and_then(|mut it| it.set_multivar(key, ".*", value)))
                .map_err(|it| Error::io("write", &config, std::io::Error::other(it)))?;
        }
        user.fetch_missing_blobs(content)?;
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

    /// Writes the files of `whole` that its own content lacks. They are untracked, so a reset
    /// removes them.
    pub fn add_missing_files_of(&self, whole: &Snapshot) -> Result<()> {
        let repo = self.snapshot.repo();
        let is_there = |path: &str| self.snapshot.entry(path).is_ok_and(|it| it.is_some());
        let missing = whole.without(is_there);
        if missing.entries().next().is_none() {
            return Ok(());
        }
        whole.repo().fetch_missing_blobs(&missing)?;
        let entries = missing.entries().map(|(path, entry)| (path.to_owned(), Some(entry)));
        let scratch = disk::temp_dir_in(&repo.git_dir().join("objects"))?;
        let git = |verb| own_git(repo, verb).env("GIT_INDEX_FILE", scratch.path().join("index"));
        let listing = index_info(&Vec::from_iter(entries));
        git("update-index").args(["-z", "--index-info"]).input(listing).run()?;
        git("checkout-index").args(["--all", "--force"]).run()
    }

    /// Leaves the tracked files and no others. It doesn't look inside submodules.
    pub fn reset(&self) -> Result<()> {
        let root = self.snapshot.repo().root().to_owned();
        Checkout::new(root, Visibility::Public).write_exactly(self.tree)
    }
}

/// Names the git folder, or a missing `.git` would make git act on a repository further up.
fn own_git(repo: &Repo, verb: &str) -> Git {
    let git = repo.git(verb).env("GIT_DIR", repo.git_dir()).env("GIT_WORK_TREE", repo.root());
    git.config("core.fsmonitor", "false")
}
