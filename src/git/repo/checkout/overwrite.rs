//! Makes a checkout of our own what a new clone would be, whatever was in it.
//!
//! Git writes a file again only when its blob changes. But its bytes also depend on attributes and
//! settings, so when any of those changes, every file is written anew.

use std::fs::File;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::Checkout;
use crate::base::{Error, Result, disk};
use crate::git::command::Git;
use crate::git::lfs::LFS_CONFIG;
use crate::git::output::path_records;
use crate::git::{GITMODULES, Id, Remote, UpdateMode};

/// The tracked files that decide how others are written, or where submodules come from.
const RULE_FILES: [&str; 3] = [".gitattributes", GITMODULES, LFS_CONFIG];
const RULE_SETTINGS: &str =
    r"^(filter\.|lfs\.(fetch|skip)|attr\.|core\.(autocrlf|eol|symlinks|filemode)$)";
const RULE_VARIABLES: [&str; 3] = ["GIT_LFS_SKIP_SMUDGE", "GIT_ATTR_SOURCE", "GIT_ATTR_NOSYSTEM"];

impl Checkout {
    /// Only for a folder in which nothing is the user's. Returns whether it was made or moved.
    pub fn overwrite(&self, remote: &Remote, commit: Id) -> Result<bool> {
        if !self.has_own_repository() {
            disk::remove(&self.folder)?;
        }
        let existed = self.exists();
        self.create(remote)?;
        // A new clone has only what the new address serves, and finds its submodules from there.
        if !self.is_clone_of(remote)? {
            disk::remove(&self.git_dir())?;
            disk::remove(&self.folder)?;
            self.create(remote)?;
        }
        remove_locks(&self.git_dir())?;
        let previous = self.head()?;
        let moves = previous != Some(commit);
        if moves {
            self.fetch(remote, commit, UpdateMode::Checkout)?;
            let git = self.git("update-ref").args(["--no-deref", "HEAD", &commit.to_string()]);
            self.run(git, "cannot move the checkout in")?;
        }
        self.write_exactly(commit)?;
        if moves && let Some(previous) = previous {
            self.drop_old_pins(previous);
        }
        Ok(moves || !existed)
    }

    /// A build may have left a link to any repository, such as the user's.
    fn has_own_repository(&self) -> bool {
        let Ok(dot_git) = self.folder.join(".git").symlink_metadata() else { return false };
        let module = self.module.as_ref().and_then(|module| module.canonicalize().ok());
        let is_linked = module.is_some() && self.git_dir().canonicalize().ok() == module;
        !self.folder.is_symlink() && (dot_git.is_dir() || is_linked)
    }

    fn is_clone_of(&self, remote: &Remote) -> Result<bool> {
        let git = self.git("config").args(["--local", "--get-regexp", r"^remote\..*\.url$"]);
        let listing = git.answer()?.unwrap_or_default();
        Ok(listing.split_once(' ').is_some_and(|(_, url)| url == remote.url().to_string()))
    }

    /// Leaves the files of a tree or a commit and no others. It doesn't look inside submodules.
    pub(in crate::git::repo) fn write_exactly(&self, tree: Id) -> Result<()> {
        let failure = "cannot write the files in";
        let git_dir = self.git_dir();
        let index = git_dir.join("index");
        // A build may change the real index, and so hide its edits from git.
        let saved_index = git_dir.join("onebit-pins/written-index");
        let saved_rules = git_dir.join("onebit-pins/written-rules");
        let rules = self.digest_of_rules(tree)?;
        remove_locks(&git_dir)?;
        let has_same_rules = disk::read(&saved_rules)?.is_some_and(|saved| saved == rules);
        // If we are killed from here on, the next run writes everything.
        disk::remove(&saved_rules)?;
        if has_same_rules {
            copy_with_time(&saved_index, &index)?;
            // This comes first, because git would obey a stray `.gitattributes`.
            self.run(self.writing_git("clean").args(["-ffdx", "--quiet"]), failure)?;
        } else {
            self.remove_files()?;
            disk::remove(&index)?;
            forget_settings(&git_dir.join("config"), &["submodule."])?;
        }
        let git = self.writing_git("read-tree").args(["--reset", "-u", "--no-recurse-submodules"]);
        self.run(git.arg(tree.to_string()), failure)?;
        disk::create_dir(&git_dir.join("onebit-pins"))?;
        copy_with_time(&index, &saved_index)?;
        disk::write(&saved_rules, rules)
    }

    fn writing_git(&self, verb: &str) -> Git {
        self.git(verb)
            .config("core.fsmonitor", "false")
            .config("core.splitIndex", "false")
            .config("core.sparseCheckout", "false")
            .config("core.ignoreStat", "false")
    }

    /// Covers all that decides what a blob becomes on disk, and which folders are submodules.
    fn digest_of_rules(&self, tree: Id) -> Result<String> {
        let mut digest = Sha256::new();
        let listing = self.read(self.git("ls-tree").args(["-r", "-z", &tree.to_string()]))?;
        for record in path_records(&listing) {
            let Some((entry, path)) = record.split_once('\t') else { continue };
            if entry.contains(" commit ") {
                digest.update(format!("{path}\0"));
            } else if RULE_FILES.iter().any(|name| Path::new(path).ends_with(name)) {
                digest.update(format!("{record}\0"));
            }
        }
        let settings = self.git("config").args(["--get-regexp", RULE_SETTINGS]).answer()?;
        digest.update(settings.unwrap_or_default());
        for file in self.untracked_attribute_files()? {
            digest.update(std::fs::read(file).unwrap_or_default());
        }
        digest.update(format!("{:?}", RULE_VARIABLES.map(std::env::var_os)));
        Ok(hex::encode(digest.finalize()))
    }

    fn untracked_attribute_files(&self) -> Result<Vec<PathBuf>> {
        let mut files = vec![self.git_dir().join("info/attributes"), "/etc/gitattributes".into()];
        let chosen = self.git("config").args(["--path", "core.attributesFile"]).answer()?;
        let settings_folder = match std::env::var_os("XDG_CONFIG_HOME") {
            Some(folder) if !folder.is_empty() => Some(PathBuf::from(folder)),
            _ => dirs::home_dir().map(|home| home.join(".config")),
        };
        let default = settings_folder.map(|folder| folder.join("git/attributes"));
        files.extend(chosen.map(|file| self.folder.join(file)).or(default));
        Ok(files)
    }

    /// The submodules' repositories are in the git folder, so nothing has to be fetched again.
    fn remove_files(&self) -> Result<()> {
        let entries =
            self.folder.read_dir().map_err(|cause| Error::io("read", &self.folder, cause))?;
        for entry in entries.flatten().filter(|entry| entry.file_name() != ".git") {
            disk::remove(&entry.path())?;
        }
        Ok(())
    }
}

/// Git distrusts the entries that are as new as the index, so a copy must not seem newer.
fn copy_with_time(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        let modified = from.metadata()?.modified()?;
        std::fs::copy(from, to)?;
        File::options().write(true).open(to)?.set_modified(modified)
    };
    disk::remove(to)?;
    copy().map_err(|cause| Error::io("write", to, cause))
}

/// Removes the keys of these sections from a repository's own settings.
pub(in crate::git::repo) fn forget_settings(file: &Path, sections: &[&str]) -> Result<()> {
    let forget = || {
        let mut config = git2::Config::open(file)?;
        let mut keys = std::collections::BTreeSet::new();
        config.entries(None)?.for_each(|entry| {
            keys.insert(String::from_utf8_lossy(entry.name_bytes()).into_owned());
        })?;
        keys.retain(|key| sections.iter().any(|section| key.starts_with(section)));
        keys.iter().try_for_each(|key| config.remove_multivar(key, ".*"))
    };
    forget().map_err(|cause| Error::io("write", file, std::io::Error::other(cause)))
}

/// Removes the lock files that a kill left.
pub(in crate::git::repo) fn remove_locks(git_dir: &Path) -> Result<()> {
    let files = git_dir.read_dir().into_iter().flatten().flatten().map(|file| file.path());
    let mut locks = files.filter(|file| file.extension().is_some_and(|it| it == "lock"));
    locks.try_for_each(|lock| disk::remove(&lock))
}
