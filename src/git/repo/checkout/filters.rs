//! Tries a move's filters ahead of it, since one that fails, as LFS may, leaves the checkout behind.

use std::os::unix::ffi::OsStrExt;

use super::Checkout;
use super::obstacles::{PathChange, blob_of};
use crate::base::{Result, disk};
use crate::git::Id;

impl Checkout {
    /// Writes the changed files that have a filter into a folder that is then deleted.
    pub(super) fn try_filters(&self, to: Id, changes: &[PathChange]) -> Result<()> {
        let filters = self.git("config").args(["--get-regexp", r"^filter\..*\.(smudge|process)$"]);
        if filters.answer()?.is_none() {
            return Ok(());
        }
        let scratch = disk::temp_dir_in(&self.git_dir().join("onebit-pins"))?;
        let tree = scratch.path().join("tree");
        disk::create_dir(&tree)?;
        let git = |verb| {
            (self.git(verb).env("GIT_INDEX_FILE", scratch.path().join("index")))
                .env("GIT_WORK_TREE", &tree)
                .config("core.splitIndex", "false")
                .config("core.fsmonitor", "false")
        };
        self.read(git("read-tree").args(["--no-recurse-submodules", &to.to_string()]))?;
        let written = changes.iter().filter(|change| blob_of(change.new).is_some());
        let paths: Vec<&[u8]> = written.map(|change| change.path.as_os_str().as_bytes()).collect();
        let ask = git("check-attr").args(["--cached", "-z", "--stdin", "filter"]);
        let listing = self.read(ask.input(paths.join(&0)))?;
        let fields: Vec<&[u8]> = listing.split(|&byte| byte == 0).collect();
        let filtered = fields.as_chunks().0.iter().filter(|[_, _, name]| *name != b"unspecified");
        let paths: Vec<&[u8]> = filtered.map(|&[path, _, _]| path).collect();
        if !paths.is_empty() {
            let write = git("checkout-index").args(["-z", "--stdin"]).input(paths.join(&0));
            self.run(write, "a filter fails on the new files of the checkout in")?;
        }
        Ok(())
    }
}
