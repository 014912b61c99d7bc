//! A git operation that has stopped part-way, and waits for its user.

use std::path::Path;

use crate::base::Result;
use crate::git::command::Git;

/// A rebase, a merge or the like. Moving HEAD under it would lose or misplace commits.
#[derive(Clone, Copy)]
pub struct Operation {
    pub name: &'static str,
    /// The git command that gives it up.
    pub abort: &'static str,
}

/// What each operation keeps in the git folder. A rebase may also have a cherry-pick's.
const MARKERS: [(&str, Operation); 8] = [
    ("rebase-merge", Operation { name: "a rebase", abort: "rebase --abort" }),
    ("rebase-apply/applying", Operation { name: "`git am`", abort: "am --abort" }),
    ("rebase-apply", Operation { name: "a rebase", abort: "rebase --abort" }),
    ("MERGE_HEAD", Operation { name: "a merge", abort: "merge --abort" }),
    ("CHERRY_PICK_HEAD", Operation { name: "a cherry-pick", abort: "cherry-pick --abort" }),
    ("REVERT_HEAD", Operation { name: "a revert", abort: "revert --abort" }),
    ("sequencer", Operation { name: "a cherry-pick or revert", abort: "cherry-pick --abort" }),
    ("BISECT_LOG", Operation { name: "a bisection", abort: "bisect reset" }),
];

impl Operation {
    /// `git` makes a command for the repository whose git folder is `git_dir`.
    pub(super) fn find(git_dir: &Path, git: impl Fn(&str) -> Git) -> Result<Option<Operation>> {
        // With reftable, the markers that are refs aren't files.
        let has_reftable = git_dir.join("reftable").exists();
        for (marker, operation) in MARKERS {
            let is_ref = || git("rev-parse").args(["--verify", "--quiet", marker]).answer();
            if git_dir.join(marker).exists()
                || has_reftable && marker.ends_with("_HEAD") && is_ref()?.is_some()
            {
                return Ok(Some(operation));
            }
        }
        Ok(None)
    }
}
