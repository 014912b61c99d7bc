//! Lists the user's work under a folder, so that two listings show what a command destroyed.

use std::collections::BTreeSet;
use std::path::Path;

use super::TestRepo;

/// Starts each line, link target and commit subject that the user wrote.
pub const MINE: &str = "mine-";

const OPERATIONS: [&str; 6] =
    ["rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG"];

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    /// A file or link with a line that no commit has.
    File {
        path: String,
        text: String,
    },
    Staged {
        line: String,
    },
    /// Reachable from a ref or HEAD.
    Commit {
        line: String,
    },
    Branch {
        line: String,
    },
    Stash {
        log: String,
    },
    /// Git can continue an operation only from the HEAD and the index that it left.
    Operation {
        name: &'static str,
        head: String,
        index: String,
    },
}

impl TestRepo {
    /// The work in this work tree, and in every repository below it.
    pub fn inventory(&self) -> BTreeSet<Work> {
        let (mut work, mut committed, mut files) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        let walk = walkdir::WalkDir::new(&self.folder).into_iter();
        for entry in walk.filter_entry(|it| it.file_name() != "objects").map(Result::unwrap) {
            let path = entry.path().strip_prefix(&self.folder).unwrap().to_str().unwrap();
            if entry.file_type().is_dir() {
                if path != ".git"
                    && ["HEAD", "objects"].iter().all(|it| entry.path().join(it).exists())
                {
                    self.list_git_folder(entry.path(), &mut work, &mut committed);
                }
            } else if !path.split('/').any(|part| part == ".git") {
                let text = match entry.path().read_link() {
                    Ok(target) => target.display().to_string(),
                    Err(_) => self.read(path),
                };
                files.push(Work::File { path: path.to_owned(), text });
            }
        }
        let is_unsaved = |line: &str| line.starts_with(MINE) && !committed.contains(line);
        work.extend(files);
        work.retain(|item| match item {
            Work::File { text, .. } => text.lines().any(is_unsaved),
            Work::Staged { line } => line.split(':').any(is_unsaved),
            _ => true,
        });
        work
    }

    fn list_git_folder(
        &self,
        at: &Path,
        work: &mut BTreeSet<Work>,
        committed: &mut BTreeSet<String>,
    ) {
        // The work tree that the git folder names may be gone.
        let git = |line: &str| {
            let mut git = self.sandbox.command("git", &self.folder);
            git.arg("--git-dir").arg(at).arg("--work-tree=.").args(line.split(' '));
            self.sandbox.finished(git.output().unwrap()).stdout
        };
        for line in git("log --all --patch --format=commit:%H:%s").lines() {
            if let Some(added) = line.strip_prefix('+') {
                committed.insert(added.to_owned());
            } else if line.starts_with("commit:") && line.contains(MINE) {
                work.insert(Work::Commit { line: line.to_owned() });
            }
        }
        let branches = git(&format!("for-each-ref refs/heads/{MINE}*"));
        work.extend(branches.lines().map(|line| Work::Branch { line: line.to_owned() }));
        let staged = git(&format!("grep --cached {MINE}"));
        work.extend(staged.lines().map(|line| Work::Staged { line: line.to_owned() }));
        work.extend(
            std::fs::read_to_string(at.join("logs/refs/stash")).map(|log| Work::Stash { log }),
        );
        for name in OPERATIONS.into_iter().filter(|name| at.join(name).exists()) {
            work.insert(Work::Operation {
                name,
                head: git("rev-parse HEAD"),
                index: git("ls-files --stage"),
            });
        }
    }
}
