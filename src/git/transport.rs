//! How we talk to remotes: the user's own settings, a time-out, and `--offline`.

use std::time::Duration;

use super::Url;
use super::command::Git;
use super::failure::Failure;
use super::output::Output;
use crate::base::parallel::Semaphore;
use crate::base::{Error, Kind, Result, Visibility, progress};

/// The name under which each command sees the URL, which is thus in no argv and no file.
pub(super) const REMOTE: &str = "onebit-pins";

/// By default, sshd drops connections at random while more than ten are logging in.
static SSH_LOGINS: Semaphore = Semaphore::new(8);

/// The settings with which remotes are reached.
#[derive(Clone)]
pub struct Transport {
    pub offline: bool,
    /// How long a remote may stay silent.
    pub timeout: Duration,
    /// How many commits a first fetch takes. `None` stands for all.
    pub depth: Option<u32>,
    /// Git settings for every connection.
    pub settings: Vec<(String, String)>,
}

impl Transport {
    /// Makes [`REMOTE`] mean `url`.
    pub(super) fn with_remote(&self, git: Git, url: &Url) -> Git {
        let git = self.settings.iter().fold(git, |git, (key, value)| git.config(key, value));
        git.config(&format!("remote.{REMOTE}.url"), url.for_git())
    }

    /// Runs `git`, which names [`REMOTE`]. A failure of git itself is left to the caller.
    pub(super) fn run(&self, mut git: Git, url: &Url, action: &str) -> Result<Output> {
        if self.offline {
            return Err(offline(url));
        }
        git = (self.with_remote(git, url))
            .config("protocol.ext.allow", "never")
            .config("maintenance.auto", "false")
            .config("gc.auto", "0")
            .env("SSH_ASKPASS_REQUIRE", "force");
        if std::env::var_os("SSH_ASKPASS").is_none() {
            // Otherwise ssh would wait on a terminal that a background process group can't read.
            git = git.env("SSH_ASKPASS", "false");
        }
        progress::trace(&format!("{action} {url}"));
        let task = progress::task(&format!("{action} {url}"));
        let watch = || git.watched(self.timeout, &*task);
        let Some(mut output) = if url.is_ssh() { SSH_LOGINS.run(watch) } else { watch() }? else {
            let waited = humantime::format_duration(self.timeout);
            return Err(Error::new(Kind::Unreachable, format!("{url} was silent for {waited}"))
                .hint("try again, or allow it longer with ONEBIT_PINS_TIMEOUT=10m"));
        };
        output.stderr = url.scrub(&output.stderr);
        Ok(output)
    }
}

pub(super) fn offline(url: &Url) -> Error {
    Error::new(Kind::Offline, format!("{url} is needed, and this run is offline"))
        .hint("run it once without --offline to fill the cache")
}

pub(super) fn unreachable(url: &Url, output: &Output, visibility: Visibility) -> Error {
    let said = visibility.text(output.complaint());
    if output.failed_with(Failure::OutOfSpace) {
        return Error::system(format!("the disk is full, so {url} cannot be fetched"))
            .hint("free some space, then run it again");
    }
    Error::new(Kind::Unreachable, format!("cannot fetch {url}"))
        .detail(said)
        .hint(format!("check the network and your access with `git ls-remote {url}`"))
}
