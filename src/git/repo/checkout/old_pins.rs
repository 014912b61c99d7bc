//! Keeps a checkout that has no history from collecting every commit that it was ever at.
//!
//! Only commits that were fetched without their parents are dropped, and only if nothing but the
//! reflog leads to them. Whatever was made in the checkout stays, even if it is dangling.

use std::collections::HashSet;
use std::path::PathBuf;

use super::Checkout;
use crate::base::{Result, disk};
use crate::git::Id;

const PACK_LIMIT: usize = 16;
/// git-lfs is started once for each commit, which is too slow for a deepened checkout.
const LFS_COMMIT_LIMIT: usize = 64;
/// Fewer bytes than this are not worth a repack.
const SMALL: u64 = 256 * 1024;
/// These refs keep the dangling commits while git repacks.
const KEPT_REFS: &str = "refs/onebit-pins/kept";

impl Checkout {
    /// Keeps `previous`, so that the last move can be undone offline.
    pub(super) fn drop_old_pins(&self, previous: Id) {
        // The move has succeeded, and the next one tries this again.
        let _ = self.repack_without_old_pins(previous);
    }

    fn repack_without_old_pins(&self, previous: Id) -> Result<()> {
        let shallow = disk::read(&self.git_dir().join("shallow"))?.unwrap_or_default();
        let sizes = self.packs_with("pack").into_iter().filter_map(|pack| pack.metadata().ok());
        let sizes: Vec<u64> = sizes.map(|pack| pack.len()).collect();
        // Other work trees have reflogs of their own, and a partial clone would fetch what it lacks.
        let is_special =
            self.git_dir().join("worktrees").exists() || !self.packs_with("promisor").is_empty();
        let has_large_files = self.large_file_store().exists();
        if shallow.is_empty() || is_special || !(has_large_files || is_worth_repacking(&sizes)) {
            return Ok(());
        }
        let mut old: HashSet<Id> = shallow.lines().filter_map(Id::parse).collect();
        old.remove(&previous);
        let kept: Vec<Id> = self.commits()?.into_iter().filter(|id| !old.contains(id)).collect();
        let tips: String = kept.iter().map(|id| format!("{id}\n")).collect();
        let reachable = self.git("rev-list").args(["--all", "--stdin"]).input(tips).text()?;
        let reachable: HashSet<Id> = reachable.lines().filter_map(Id::parse).collect();
        old.retain(|id| !reachable.contains(id));
        if old.is_empty() {
            return Ok(());
        }
        if has_large_files && reachable.len() <= LFS_COMMIT_LIMIT {
            // The packs can shrink even where git-lfs is no longer installed.
            let _ = self.drop_large_files(&old, &reachable);
        }
        self.remove_from_reflog(&old)?;
        let updates = kept.iter().map(|id| format!("update {KEPT_REFS}/{id} {id}\n"));
        self.update_refs(updates.collect())?;
        let repacked = self.repack();
        self.update_refs(kept.iter().map(|id| format!("delete {KEPT_REFS}/{id}\n")).collect())?;
        repacked
    }

    fn packs_with(&self, extension: &str) -> Vec<PathBuf> {
        let entries = self.git_dir().join("objects/pack").read_dir().into_iter().flatten();
        let files = entries.flatten().map(|entry| entry.path());
        files.filter(|file| file.extension().is_some_and(|it| it == extension)).collect()
    }

    /// Every commit in the repository, whether or not a ref leads to it.
    fn commits(&self) -> Result<Vec<Id>> {
        let git = self.git("cat-file").args(["--batch-all-objects", "--unordered"]);
        let listing = git.arg("--batch-check=%(objecttype) %(objectname)").text()?;
        Ok(listing.lines().filter_map(|line| Id::parse(line.strip_prefix("commit ")?)).collect())
    }

    fn remove_from_reflog(&self, commits: &HashSet<Id>) -> Result<()> {
        let git = self.git("rev-list").args(["--walk-reflogs", "HEAD"]);
        let mut entries = Vec::new();
        for (position, line) in git.text()?.lines().enumerate() {
            if Id::parse(line).is_some_and(|id| commits.contains(&id)) {
                entries.push(format!("HEAD@{{{position}}}"));
            }
        }
        if entries.is_empty() {
            return Ok(());
        }
        // Deleting the oldest first leaves the positions of the others as they are.
        entries.reverse();
        self.git("reflog").uninterrupted().args(["delete", "--rewrite"]).args(entries).run()
    }

    fn update_refs(&self, commands: String) -> Result<()> {
        self.git("update-ref").uninterrupted().arg("--stdin").input(commands).run()
    }

    fn repack(&self) -> Result<()> {
        let mut git = self.git("repack").args(["-a", "-d", "-l", "-n", "-q"]);
        // `git gc` keeps unreachable objects in these packs for a time.
        for times in self.packs_with("mtimes") {
            let pack = times.with_extension("pack");
            git = git.arg("--keep-pack").arg(pack.file_name().unwrap_or_default());
        }
        git.arg("--no-write-bitmap-index").run()
    }

    fn large_file_store(&self) -> PathBuf {
        self.git_dir().join("lfs/objects")
    }

    /// Removes the LFS objects that only `old` commits have. They came from the server.
    fn drop_large_files(&self, old: &HashSet<Id>, kept: &HashSet<Id>) -> Result<()> {
        for digest in self.large_files_in(old)?.difference(&self.large_files_in(kept)?) {
            let folder = self.large_file_store().join(&digest[..2]).join(&digest[2..4]);
            disk::remove(&folder.join(digest))?;
            for folder in folder.ancestors().take(2) {
                // This fails for a folder that has other objects.
                let _ = std::fs::remove_dir(folder);
            }
        }
        Ok(())
    }

    fn large_files_in(&self, commits: &HashSet<Id>) -> Result<HashSet<String>> {
        let is_digest = |word: &&str| word.len() == 64 && hex::decode(word).is_ok();
        let mut digests = HashSet::new();
        for commit in commits {
            let listing =
                self.git("lfs").args(["ls-files", "--long", &commit.to_string()]).text()?;
            let first_words = listing.lines().filter_map(|line| line.split(' ').next());
            digests.extend(first_words.filter(is_digest).map(String::from));
        }
        Ok(digests)
    }
}

/// A repack copies the largest pack, so it waits until the others are a fair part of that.
fn is_worth_repacking(pack_sizes: &[u64]) -> bool {
    let largest = pack_sizes.iter().copied().max().unwrap_or(0);
    let others = pack_sizes.iter().sum::<u64>() - largest;
    pack_sizes.len() > PACK_LIMIT || others > SMALL.max(largest / 4)
}

#[cfg(test)]
mod tests {
    use super::is_worth_repacking;

    #[test]
    fn a_repack_waits_for_many_packs_or_for_large_ones() {
        assert!(!is_worth_repacking(&[]));
        assert!(!is_worth_repacking(&[400; 16]));
        assert!(is_worth_repacking(&[400; 17]));
        assert!(!is_worth_repacking(&[100_000_000, 2_000_000]));
        assert!(is_worth_repacking(&[4_000_000, 2_000_000]));
    }
}
