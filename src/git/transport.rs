//! How we talk to remotes: the user's own settings, a time-out, and `--offline`.

use std::sync::Once;
use std::time::Duration;

use super::Url;
use super::command::Git;
use super::failure::GitFailure;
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
    pub credentials: Option<Credentials>,
    /// The web address of the forge, whose repositories may be named by SSH addresses.
    pub forge: Option<Url>,
    /// Where the user's own repository is published.
    pub own_remotes: Vec<Url>,
}

/// A token for one HTTP server. It has no `Debug` or `Display`, so that it can't reach a log.
#[derive(Clone)]
pub struct Credentials {
    /// For messages: "the token in GH_TOKEN".
    pub name: String,
    /// `https://host`.
    pub server: String,
    /// The value of the `Authorization` header.
    pub authorization: String,
    /// Whether `git@host:` addresses go to `server` too.
    pub replaces_ssh: bool,
}

impl Credentials {
    fn host(&self) -> Option<String> {
        Some(self.server.parse::<Url>().ok()?.host()?.to_lowercase())
    }

    /// For a read that has worked without the token.
    pub fn warn_of_refusal(&self) {
        static WARNED: Once = Once::new();
        WARNED.call_once(|| {
            progress::warn(&format!(
                "{} was refused, and may have expired; public repositories are read without it",
                self.name
            ));
        });
    }

    /// An empty value clears the headers that were set before it, such as actions/checkout's.
    fn withhold(&self, git: Git) -> Git {
        git.config(&format!("http.{}/.extraheader", self.server), "")
    }

    fn send(&self, git: Git) -> Git {
        let header = format!("Authorization: {}", self.authorization);
        let git = self.withhold(git).config(&format!("http.{}/.extraheader", self.server), &header);
        match self.host().filter(|_| self.replaces_ssh) {
            Some(host) => {
                git.config(&format!("url.{}/.insteadOf", self.server), &format!("git@{host}:"))
            }
            None => git,
        }
    }
}

impl Transport {
    /// Makes [`REMOTE`] mean `url`.
    pub(super) fn with_remote(&self, git: Git, url: &Url) -> Git {
        let git = self.settings.iter().fold(git, |git, (key, value)| git.config(key, value));
        let git = self.credentials.iter().fold(git, |git, credentials| credentials.send(git));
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
        let mut output = self.watch(&mut git, url, action)?;
        let is_sent = |it: &&Credentials| it.host() == url.host().map(str::to_lowercase);
        if let Some(credentials) = self.credentials.as_ref().filter(is_sent)
            && output.failed_with(GitFailure::Unauthorized)
        {
            // A server refuses a bad token even for what it would show to anyone.
            let retried = self.watch(&mut credentials.withhold(git), url, action)?;
            if retried.succeeded() || retried.failed_with(GitFailure::NoSuchRef) {
                credentials.warn_of_refusal();
                return Ok(retried);
            }
            output.refused_token = Some(credentials.name.clone());
        }
        Ok(output)
    }

    fn watch(&self, git: &mut Git, url: &Url, action: &str) -> Result<Output> {
        progress::trace(&format!("{action} {url}"));
        let task = progress::task(&format!("{action} {url}"));
        let mut watch = || git.watched(self.timeout, &*task);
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
    if output.failed_with(GitFailure::OutOfSpace) {
        return Error::system(format!("the disk is full, so {url} cannot be fetched"))
            .hint("free some space, then run it again");
    }
    if let Some(token) = &output.refused_token {
        return refused_token(token, "read", url).detail(said);
    }
    Error::new(Kind::Unreachable, format!("cannot fetch {url}"))
        .detail(said)
        .hint(format!("check the network and your access with `git ls-remote {url}`"))
}

/// `right` is "read" or "write to".
pub(super) fn refused_token(token: &str, right: &str, url: &Url) -> Error {
    Error::new(Kind::Unreachable, format!("{token} has expired, or may not {right} {url}"))
        .hint("make a new token that has that right")
}
