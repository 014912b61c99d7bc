//! The files and the clock of a sandbox, kept in memory, so that a fixture is built only once.

use std::fs::{self, File, Metadata};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};

use super::Sandbox;

pub struct Template {
    /// Each folder comes before what is in it.
    entries: Vec<(String, Metadata, Vec<u8>)>,
    seconds: u64,
}

impl Template {
    pub fn of(sandbox: &Sandbox) -> Template {
        let root = sandbox.path("");
        let name = root.file_name().unwrap().to_str().unwrap();
        let mut entries = Vec::new();
        for entry in walkdir::WalkDir::new(&root).min_depth(1).into_iter().map(Result::unwrap) {
            let path = entry.path().strip_prefix(&root).unwrap().to_str().unwrap();
            // Each sandbox has its own.
            if path == ".gitconfig" {
                continue;
            }
            let metadata = entry.path().symlink_metadata().unwrap();
            let content = if metadata.is_dir() { vec![] } else { fs::read(entry.path()).unwrap() };
            let is_tied = String::from_utf8_lossy(&content).contains(name);
            assert!(!is_tied, "{path} names its sandbox, so it cannot be copied");
            entries.push((path.to_owned(), metadata, content));
        }
        Template { entries, seconds: sandbox.seconds_passed() }
    }

    pub fn copy(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        for (path, metadata, content) in &self.entries {
            if metadata.is_dir() {
                fs::create_dir(sandbox.path(path)).unwrap();
                continue;
            }
            let mut options = File::options();
            options.write(true).create_new(true).mode(metadata.permissions().mode());
            let mut file = options.open(sandbox.path(path)).unwrap();
            file.write_all(content).unwrap();
            // The cache keeps each clone's last use as a file's time.
            file.set_modified(metadata.modified().unwrap()).unwrap();
        }
        // An index holds inode numbers, so git's plumbing would take every file for an edited one.
        for tree in self.entries.iter().filter_map(|entry| entry.0.strip_suffix("/.git/index")) {
            let mut git = sandbox.command("git", &sandbox.path(tree));
            sandbox.finished(git.args(["update-index", "--refresh"]).output().unwrap()).exits(0);
        }
        sandbox.advance_clock(self.seconds);
        sandbox
    }
}
