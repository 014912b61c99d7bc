//! What a merge would give, and what it would go onto. No index or file is touched.

use jiff::Timestamp;

use crate::base::Result;
use crate::git::{Id, Repo, Snapshot};

impl Repo {
    /// `content`, as a commit on top of `parents`, merged with `other`. `None` if they conflict.
    pub fn merged(
        &self,
        content: &Snapshot,
        parents: &[Id],
        other: Id,
    ) -> Result<Option<Snapshot>> {
        let author = self.author()?.unsigned();
        let tree = content.write_tree()?;
        let ours = author.commit_tree(self.git("commit-tree"), tree, parents, "A trial merge\n")?;
        let git = self.git("merge-tree").args(["--write-tree", "--no-messages"]);
        let tree = git.args([other, ours].map(String::from)).answer()?;
        tree.map(|tree| self.at(Id::from_git(&tree)?)).transpose()
    }

    /// What squashing `head` onto `base` would give, with `head`'s message. No ref names it.
    /// `None` if they conflict.
    pub fn landed_on(&self, base: Id, head: Id) -> Result<Option<Id>> {
        let git = self.git("merge-tree").args(["--write-tree", "--no-messages"]);
        let Some(tree) = git.args([base, head].map(String::from)).answer()? else {
            return Ok(None);
        };
        let (_, _, message) = self.commit_parts(head)?;
        let author = self.author()?.unsigned();
        author
            .commit_tree(self.git("commit-tree"), Id::from_git(&tree)?, &[base], &message)
            .map(Some)
    }

    /// The newest `count` commits that a branch has been at, going by first parents.
    pub fn latest_tips(&self, tip: Id, count: usize) -> Result<Vec<Id>> {
        let git = self.git("rev-list").args(["--first-parent", &format!("--max-count={count}")]);
        git.arg(tip.to_string()).text()?.lines().map(Id::from_git).collect()
    }

    /// Where a branch was at `time`, going by the dates of its commits.
    pub fn tip_by_date(&self, tip: Id, time: Timestamp) -> Result<Option<Id>> {
        let limit = format!("--min-age={}", time.as_second());
        let git = self.git("rev-list").args(["--first-parent", "--max-count=1", &limit]);
        Ok(Id::parse(&git.arg(tip.to_string()).text()?))
    }
}
