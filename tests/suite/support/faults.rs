//! Shell scripts that stand between the tool and git, or between git and a remote.

use std::os::unix::fs::PermissionsExt;

use super::Sandbox;

impl Sandbox {
    /// Writes a script whose `$ROOT` is the sandbox, and returns its path.
    pub fn shell_script(&self, relative: &str, body: &str) -> String {
        let (path, root) = (self.path(relative), self.path(""));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, format!("#!/bin/sh\nROOT='{}'\n{body}\n", root.display())).unwrap();
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
        path.display().to_string()
    }

    /// A `PATH` on which `git` is this script. Inside it, `git` is the real one.
    pub fn path_with_git(&self, body: &str) -> String {
        self.shell_script("wrapped/git", &format!("PATH=${{PATH#*:}}\n{body}"));
        format!("{}:{}", self.path("wrapped").display(), std::env::var("PATH").unwrap())
    }

    /// Sets a git option for clients and remotes alike.
    pub fn configure_git(&self, key: &str, value: &str) {
        let mut git = self.command("git", &self.path(""));
        self.finished(git.args(["config", "--global", key, value]).output().unwrap()).exits(0);
    }

    /// Every remote sends what this script prints, in place of the pack that `"$@"` prints.
    pub fn serve_packs_with(&self, body: &str) {
        self.configure_git("uploadpack.packObjectsHook", &self.shell_script("pack-hook", body));
    }
}
