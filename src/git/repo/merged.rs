//! What a merge would give, worked out without touching the index or a file.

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
        let (author, tree) = (self.author()?.unsigned(), content.write_tree()?);
        let ours = author.commit_tree(self.git("commit-tree"), tree, parents, "A trial merge\n")?;
        let git = self.git("merge-tree").args(["--write-tree", "--no-messages"]);
        let tree = git.args([other, ours].map(String::from)).answer()?;
        tree.map(|tree| self.at(Id::from_git(&tree)?)).transpose()
    }
}
