//! One request to a remote, which asks for as little as the server allows.

use super::gc;
use crate::base::{Error, Result};
use crate::git::Remote;
use crate::git::failure::GitFailure;
use crate::git::output::Output;
use crate::git::transport::{REMOTE, unreachable};

/// What a fetch asks for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Want {
    /// Commits alone. An empty clone gets only the newest.
    Commits,
    /// The commits that the first fetch left out.
    OlderCommits,
    /// Blobs, or trees without their blobs, by id.
    Objects,
    /// All that the refs lead to, from a server that hands out nothing by id.
    Everything,
}

impl Want {
    /// From least to most data. A server that refuses one is asked for the next.
    fn filters(self) -> &'static [&'static str] {
        const FILTERS: [&str; 3] = ["--filter=tree:0", "--filter=blob:none", "--no-filter"];
        match self {
            Want::Commits | Want::OlderCommits => &FILTERS,
            Want::Objects => &FILTERS[1..],
            Want::Everything => &FILTERS[2..],
        }
    }
}

impl Remote {
    /// For a caller that has the clone's lock. A failure of git itself is left to it.
    pub(super) fn request(&self, want: Want, refspecs: &[String]) -> Result<Output> {
        let clone = self.partial_clone();
        let depth = self.transport().depth.filter(|_| want == Want::Commits && clone.is_empty());
        if depth.is_some() {
            clone.mark_shallow()?;
        }
        let mut result = self.request_least(want, refspecs, depth);
        if depth.is_some()
            && result.as_ref().is_ok_and(|output| output.failed_with(GitFailure::ShallowRefused))
        {
            result = self.request_least(want, refspecs, None);
        }
        let succeeded = result.as_ref().is_ok_and(Output::succeeded);
        let settles_history = depth.is_some() || want == Want::OlderCommits;
        if settles_history && (succeeded || clone.is_empty()) && clone.boundary().is_empty() {
            clone.mark_whole()?;
        }
        if succeeded {
            gc::repack_if_scattered(&clone.folder);
        }
        result
    }

    fn request_least(&self, want: Want, refspecs: &[String], depth: Option<u32>) -> Result<Output> {
        let attempt = |filter: &str| {
            let git = (self.partial_clone().git("fetch"))
                .config(&format!("remote.{REMOTE}.promisor"), "true")
                .config(&format!("remote.{REMOTE}.partialclonefilter"), "blob:none")
                // One pack appears whole or not at all; loose objects can arrive in part.
                .config("fetch.unpackLimit", "1")
                .config("fetch.writeCommitGraph", "false")
                .config("pack.writeReverseIndex", "false")
                // A clone that a power cut damages is made anew.
                .config("core.fsync", "none")
                .config("advice.fetchShowForcedUpdates", "false")
                .args(["--progress", "--no-tags", "--no-write-fetch-head", "--stdin", filter])
                .args(["--no-recurse-submodules", "--no-show-forced-updates"])
                .args(depth.map(|commits| format!("--depth={commits}")));
            let is_pattern = refspecs.iter().any(|refspec| refspec.contains('*'));
            let git = git.arg(if is_pattern { "--prune" } else { "--no-prune" });
            let git = match want {
                // The remote may itself be shallow.
                Want::Commits => git.arg("--update-shallow"),
                Want::OlderCommits => git.arg("--unshallow"),
                Want::Objects => git.config("fetch.negotiationAlgorithm", "noop"),
                Want::Everything => git.arg("--refetch"),
            };
            let git = git.arg(REMOTE).input(refspecs.join("\n") + "\n");
            self.read_with(git, "fetching")
        };
        let mut result = attempt(want.filters()[0]);
        for filter in &want.filters()[1..] {
            if result.as_ref().is_ok_and(|output| output.failed_with(GitFailure::FilterRefused)) {
                result = attempt(filter);
            }
        }
        result
    }

    /// A failed fetch is the remote's fault, unless our clone turns out to be unsound.
    pub(super) fn failure(&self, output: &Output) -> Error {
        let clone = self.partial_clone();
        let is_readable = || clone.git("rev-list").args(["--all", "--quiet"]).run().is_ok();
        match output.failure {
            Some(GitFailure::OutOfSpace) => {}
            Some(GitFailure::Corrupt | GitFailure::IncompletePack | GitFailure::MissingObjects) => {
                clone.mark_damaged()
            }
            _ if !is_readable() => clone.mark_damaged(),
            _ => {}
        }
        unreachable(self.url(), output, self.visibility())
    }
}

/// Whether the remote answered that it won't serve what was asked for.
pub(super) fn refuses_id(output: &Output) -> bool {
    matches!(output.failure, Some(GitFailure::IdRefused | GitFailure::NoSuchRef))
}
