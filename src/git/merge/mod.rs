//! A temporary repository that sees a fork's cache and its upstream's, and merges with no work tree.
//!
//! What is made here enters neither cache, so an unpushed commit is never taken for the remote's,
//! and a private object never lands in a public clone.

mod large_files;
mod prefetch;

use std::sync::{Arc, OnceLock};

pub use self::large_files::{LargeFiles, Pushed};
use crate::base::{Error, Result, Visibility, disk};
use crate::git::command::Git;
use crate::git::failure::GitFailure;
use crate::git::output::records;
use crate::git::push::push_result;
use crate::git::repo::commit::Author;
use crate::git::{Cache, Entry, Id, Mode, Objects, Remote, Unpushed, Update};

/// Where one fork is merged with, or rebased on, its upstream.
pub struct MergeRepo {
    unpushed: Arc<Unpushed>,
    /// The fork as it will be after the push: it shows the commits that are made here.
    pub fork: Remote,
    pub upstream: Remote,
    author: Author,
}

/// The result of a merge, whose tree has conflict markers if there are conflicts.
pub struct Merged {
    pub tree: Id,
    pub conflicts: Vec<Conflict>,
}

/// A path that didn't merge.
pub struct Conflict {
    pub path: String,
    /// What `git checkout --ours` would put there, which follows a rename.
    pub ours: Option<Entry>,
    /// False where a file meets a folder, or a folder was split: no one entry settles those.
    pub has_sides: bool,
}

impl MergeRepo {
    /// Fetches the whole history of both.
    pub fn fetch(
        cache: &Cache,
        fork: &Remote,
        upstream: &Remote,
        author: Author,
    ) -> Result<MergeRepo> {
        let folder = cache.temp_dir()?;
        crate::git::cache::partial_clone::init_bare(folder.path())?;
        let mut alternates = String::new();
        for remote in [fork, upstream] {
            let clone = remote.partial_clone();
            clone.create()?;
            // Git walks the history here by itself, and could not ask for more.
            remote.fetch_whole_history()?;
            alternates += &format!("{}\n", clone.folder.join("objects").display());
        }
        disk::write(&folder.path().join("objects/info/alternates"), alternates)?;
        let unpushed =
            Arc::new(Unpushed { folder, upstream: upstream.clone(), incoming: OnceLock::new() });
        Ok(MergeRepo {
            fork: fork.with_unpushed(&unpushed),
            upstream: upstream.clone(),
            unpushed,
            author,
        })
    }

    pub fn visibility(&self) -> Visibility {
        self.fork.visibility().max(self.upstream.visibility())
    }

    pub fn objects(&self) -> Result<Objects> {
        Objects::union_of(&[&self.fork, &self.upstream])
    }

    fn git(&self, verb: &str) -> Git {
        Git::bare(self.unpushed.folder.path(), verb)
    }

    /// Git's complaints name paths, which may be private.
    fn text(&self, git: Git) -> Result<String> {
        git.text().map_err(|error| Error {
            detail: error.detail.map(|said| self.visibility().text(said.reveal())),
            ..error
        })
    }

    pub fn merge_bases(&self, one: Id, other: Id) -> Result<Vec<Id>> {
        let found =
            self.git("merge-base").arg("--all").args([one, other].map(String::from)).answer()?;
        found.unwrap_or_default().lines().map(Id::from_git).collect()
    }

    /// The commits of `tip` that none of `others` has, without merges, in the order of a rebase.
    pub fn own_commits(&self, tip: Id, others: &[Id]) -> Result<Vec<Id>> {
        let git = self
            .git("rev-list")
            .args(["--reverse", "--topo-order", "--no-merges"])
            .arg(tip.to_string());
        self.text(git.args(others.iter().map(|id| format!("^{id}"))))?
            .lines()
            .map(Id::from_git)
            .collect()
    }

    /// Merges as `git merge` does, over the given base if there is one.
    pub fn merge(&self, base: Option<Id>, ours: Id, theirs: Id) -> Result<Merged> {
        let mut sides = [ours, theirs];
        if let Some(base) = base {
            // Stand-ins whose only parent is the base, since git 2.39 has no --merge-base.
            for side in &mut sides {
                let git = ["AUTHOR", "COMMITTER"].into_iter().fold(
                    self.git("commit-tree"),
                    |git, role| {
                        git.env(format!("GIT_{role}_NAME"), "-stand-in")
                            .env(format!("GIT_{role}_EMAIL"), "")
                    },
                );
                *side = Id::from_git(&self.text(git.args([
                    "-m",
                    "stand-in",
                    "-p",
                    &base.to_string(),
                    &format!("{side}^{{tree}}"),
                ]))?)?;
            }
        }
        let git = self.git("merge-tree").args(["--write-tree", "-z", "--no-messages"]);
        let git = git.env("GIT_ATTR_SOURCE", ours.to_string());
        let output = git.args(sides.map(String::from)).output()?;
        let mut fields = records(&output.stdout);
        let (Some(code @ (0 | 1)), Some(tree)) =
            (output.code, fields.next().and_then(|tree| Id::parse(&tree)))
        else {
            return Err(Error::system("`git merge-tree` failed")
                .detail(self.visibility().text(output.complaint())));
        };
        let mut conflicts: Vec<Conflict> = Vec::new();
        for field in fields {
            let (stage, path) = field.split_once('\t').unwrap_or_default();
            let is_moved_aside = sides.iter().any(|side| path.ends_with(&format!("~{side}")));
            let path = path.rsplit_once('~').filter(|_| is_moved_aside).map_or(path, |it| it.0);
            let earlier = conflicts.pop_if(|it| it.path == path).and_then(|it| it.ours);
            let ours = earlier.or_else(|| our_entry(stage));
            conflicts.push(Conflict { path: path.to_owned(), ours, has_sides: !is_moved_aside });
        }
        if code == 1 && conflicts.is_empty() {
            let path = "a renamed folder".to_owned();
            conflicts.push(Conflict { path, ours: None, has_sides: false });
        }
        Ok(Merged { tree, conflicts })
    }

    /// `tree` with these paths set, or removed where there is no entry.
    pub fn tree_with(&self, tree: Id, entries: &[(&str, Option<Entry>)]) -> Result<Id> {
        let line = |(path, entry): &(&str, Option<Entry>)| match entry {
            Some(entry) => format!("{} {}\t{path}\0", entry.mode.octal(), entry.id),
            None => format!("0 {tree}\t{path}\0"),
        };
        self.text(self.git("read-tree").arg(tree.to_string()))?;
        self.text(
            self.git("update-index")
                .args(["-z", "--index-info"])
                .input(entries.iter().map(line).collect::<String>()),
        )?;
        Id::from_git(&self.text(self.git("write-tree").arg("--missing-ok"))?)
    }

    pub fn commit(&self, tree: Id, parents: &[Id], message: &str) -> Result<Id> {
        self.author.commit_tree(self.git("commit-tree"), tree, parents, message)
    }

    /// `patch` again, with its author and its message, as `tree` on `parent`.
    pub fn recommit(&self, patch: Id, tree: Id, parent: Id) -> Result<Id> {
        let git = self.git("rev-list").args([
            "-1",
            "--no-commit-header",
            "--encoding=UTF-8",
            "--date=raw",
            "--format=%an%n%ae%n%ad%n%B",
        ]);
        let text = self.text(git.arg(patch.to_string()))?;
        let mut lines = text.splitn(4, '\n');
        let [name, email, date, message] = [(); 4].map(|()| lines.next().unwrap_or_default());
        let author = self.author.on_behalf_of(name, email, &format!("@{date}"));
        author.commit_tree(self.git("commit-tree"), tree, &[parent], &format!("{message}\n"))
    }

    /// The files of upstream's `commits` are fetched only if the push turns out to need them: a
    /// server that shares objects between forks has them already, and tells only the push so.
    pub fn push(&self, update: &Update, commits: &[Id]) -> Result<()> {
        let push = || {
            // Both would reach for old objects that a partial clone doesn't have.
            let git = self.git("push").arg("--no-thin").config("pack.useSparse", "false");
            update.push(git, self.fork.transport(), self.fork.url())
        };
        let mut output = push()?;
        if output.failed_with(GitFailure::MissingObjects) {
            self.fetch_changes(&self.upstream, commits)?;
            output = push()?;
        }
        push_result(&output, self.fork.url(), self.visibility())?;
        self.fork.forget_refs();
        Ok(())
    }
}

/// From `MODE ID STAGE`, where stage 2 is our side.
fn our_entry(stage: &str) -> Option<Entry> {
    let (mode, id) = stage.strip_suffix(" 2")?.split_once(' ')?;
    Some(Entry { mode: Mode::from_bits(u32::from_str_radix(mode, 8).ok()?), id: Id::parse(id)? })
}
