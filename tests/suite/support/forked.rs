//! A project whose one submodule is a patched fork.

use super::{Run, Sandbox, TestRepo};

pub struct Forked {
    pub sandbox: Sandbox,
    /// Has the submodule `lib`, which follows the fork's `main`.
    pub app: TestRepo,
    pub upstream: TestRepo,
    pub fork: TestRepo,
}

impl Forked {
    /// `keys` continue the fork's table. Upstream has `core.c`, and the fork no patch yet.
    pub fn new(keys: &str) -> Forked {
        let sandbox = Sandbox::new();
        let (app, upstream) = (sandbox.repo("app"), sandbox.remote("up/lib"));
        for path in ["core.c", "hrx/kernel.c", "hrx/old.c"] {
            let lines: String = (1..=30).map(|line| format!("{path} {line}\n")).collect();
            upstream.write(path, lines);
        }
        upstream.commit("Start");
        let fork = upstream.forked_as("ours/lib");
        app.add_submodule("lib", &fork);
        app.write("pins.toml", format!("[pins.lib.fork]\nupstream = '{}'\n{keys}\n", upstream.url));
        app.commit("Start the app");
        Forked { sandbox, app, upstream, fork }
    }

    pub fn sync(&self) -> Run {
        self.app.run("fork sync lib")
    }

    /// Pins the fork's tip.
    pub fn pin_fork(&self) {
        self.app.link("lib", &self.fork.head());
        self.app.commit("Pin the patches");
    }

    /// The fork takes upstream's commits as its own start, as if it had been made now.
    pub fn catch_up(&self) {
        self.fork.git(&format!("pull --quiet --ff-only {} main", self.upstream.url));
    }

    /// The tree that `git merge` or `git rebase` gives with upstream's tip.
    pub fn tree_by_git(&self, verb: &str) -> String {
        self.app.git(&format!("clone --quiet {} ../by-git", self.fork.url));
        let clone = self.app.beside("by-git");
        clone.git(&format!("fetch --quiet {} main", self.upstream.url));
        clone.git(&format!("{verb} --quiet FETCH_HEAD"));
        clone.tree()
    }
}

impl TestRepo {
    /// A new remote with this one's history.
    pub fn forked_as(&self, name: &str) -> TestRepo {
        let fork = self.sandbox.remote(name);
        fork.git(&format!("pull --quiet {} main", self.folder.display()));
        fork
    }

    /// Commits `text` in place of one line.
    pub fn set_line(&self, path: &str, number: usize, text: &str) -> String {
        let old = self.read(path);
        let mut lines: Vec<&str> = old.lines().collect();
        lines[number - 1] = text;
        self.write(path, lines.join("\n") + "\n");
        self.commit(text)
    }

    pub fn tree(&self) -> String {
        self.git("rev-parse HEAD^{tree}")
    }

    pub fn refs(&self) -> String {
        self.git("for-each-ref")
    }

    /// A server hook rejects pushes to the refs that match this shell pattern.
    pub fn protect(&self, pattern: &str, reason: &str) {
        let hook = format!("#!/bin/sh\ncase $1 in {pattern}) echo '{reason}'; exit 1;; esac\n");
        self.write(".git/hooks/update", hook);
    }

    pub fn unprotect(&self) {
        std::fs::remove_file(self.folder.join(".git/hooks/update")).unwrap();
    }

    pub fn shell(&self, line: &str) -> Run {
        let mut shell = self.sandbox.command("sh", &self.folder);
        self.sandbox.finished(shell.env("GIT_EDITOR", "true").args(["-c", line]).output().unwrap())
    }
}
