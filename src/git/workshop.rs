//! A temporary repository that sees a fork's cache and its upstream's, and merges with no work tree.
//!
//! What is made here enters neither cache, so an unpushed commit is never taken for the remote's,
//! and a private object never lands in a public clone.

use std::path::PathBuf;
use std::sync::Arc;

use super::command::{Git, records};
use super::commit::Author;
use super::objects::Change;
use super::{Cache, Entry, Id, Objects, Remote, Update};
use crate::base::{Error, Result, Visibility, disk};

pub struct Workshop {
    folder: tempfile::TempDir,
    pub fork: Remote,
    pub upstream: Remote,
    author: Author,
}

pub struct Merged {
    pub tree: Id,
    pub conflicts: Vec<String>,
}

impl Workshop {
    /// For as long as the workshop lives, reading the fork sees what is in it.
    pub fn open(
        cache: &Cache,
        fork: &Remote,
        upstream: &Remote,
        author: Author,
    ) -> Result<Arc<Workshop>> {
        let folder = disk::temp_dir_in(&cache.root().join("tmp"))?;
        super::remote::init_bare(folder.path())?;
        let mut alternates = String::new();
        for remote in [fork, upstream] {
            remote.create()?;
            alternates += &format!("{}\n", remote.folder().join("objects").display());
        }
        disk::write(&folder.path().join("objects/info/alternates"), alternates)?;
        let workshop =
            Arc::new(Workshop { folder, fork: fork.clone(), upstream: upstream.clone(), author });
        fork.show_also(Arc::downgrade(&workshop));
        Ok(workshop)
    }

    pub(super) fn object_folders(&self) -> [PathBuf; 2] {
        [self.folder.path(), self.upstream.folder()].map(|folder| folder.join("objects"))
    }

    pub fn visibility(&self) -> Visibility {
        self.fork.visibility().max(self.upstream.visibility())
    }

    pub fn objects(&self) -> Result<Objects> {
        Objects::open(&[&self.fork, &self.upstream])
    }

    fn git(&self, verb: &str) -> Git {
        Git::bare(self.folder.path(), verb)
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

    /// Fetches, in two requests, all that `commits` of `remote` changed against their first parents.
    pub fn fetch_changes(&self, remote: &Remote, commits: &[Id]) -> Result<()> {
        let commits = self.objects()?.commits(commits)?;
        remote.need_trees(
            &commits
                .iter()
                .flat_map(|it| it.parents.iter().copied().chain([it.id]))
                .collect::<Vec<_>>(),
        )?;
        let (objects, mut blobs) = (self.objects()?, Vec::new());
        for commit in commits {
            blobs.extend(
                objects
                    .changes(commit.parents.first().copied(), commit.id)?
                    .iter()
                    .flat_map(Change::blobs),
            );
        }
        remote.need_objects(&objects.missing(&blobs))
    }

    /// Fetches the files that merging `patched` and `target` over `base` can read.
    pub fn fetch_for_merges(&self, bases_and_tips: &[(Id, Id)], target: Id) -> Result<()> {
        self.fork.need_trees(
            &bases_and_tips.iter().flat_map(|&(base, tip)| [base, tip]).collect::<Vec<_>>(),
        )?;
        self.upstream.need_trees(&[target])?;
        let (objects, mut ours, mut theirs) = (self.objects()?, Vec::new(), Vec::new());
        for &(base, patched) in bases_and_tips {
            let (own, upstream) =
                (objects.changes(Some(base), patched)?, objects.changes(Some(base), target)?);
            let paths: std::collections::HashSet<&str> =
                own.iter().map(|change| &*change.path).collect();
            ours.extend(own.iter().flat_map(Change::blobs));
            // Finding renames reads the files that came and went.
            for change in upstream
                .iter()
                .filter(|it| paths.contains(&*it.path) || it.old.is_none() || it.new.is_none())
            {
                ours.extend(Change { new: None, ..change.clone() }.blobs());
                theirs.extend(Change { old: None, ..change.clone() }.blobs());
            }
        }
        self.upstream.need_objects(&objects.missing(&theirs))?;
        self.fork.need_objects(&ours)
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
        let git =
            self.git("merge-tree").args(["--write-tree", "-z", "--name-only", "--no-messages"]);
        let output = git.args(sides.map(String::from)).output()?;
        let mut fields = records(&output.stdout);
        match (
            output.code,
            fields.next().and_then(|tree| Id::parse(&tree)),
            fields.map(String::from).collect::<Vec<_>>(),
        ) {
            (Some(0), Some(tree), _) => Ok(Merged { tree, conflicts: Vec::new() }),
            (Some(1), Some(tree), conflicts) if !conflicts.is_empty() => {
                Ok(Merged { tree, conflicts })
            }
            // A folder that was split by renames conflicts in no one file.
            (Some(1), Some(tree), _) => {
                Ok(Merged { tree, conflicts: vec!["a renamed folder".to_owned()] })
            }
            _ => Err(Error::system("`git merge-tree` failed")
                .detail(self.visibility().text(output.complaint()))),
        }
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

    pub fn push(&self, update: Update) -> Result<()> {
        // Both would reach for old objects that a partial clone doesn't have.
        let git = self.git("push").arg("--no-thin").config("pack.useSparse", "false");
        super::origin::push(
            git,
            self.fork.transport(),
            (self.fork.url(), self.visibility()),
            &[update],
        )?;
        self.fork.forget_refs();
        Ok(())
    }
}
