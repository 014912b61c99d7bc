//! How we talk to remotes: the user's own settings, a time-out, and `--offline`.

use std::time::Duration;

use super::command::Git;
use super::failure::GitFailure;
use super::output::Output;
use super::{Credentials, HubSite, Url, no_access, rate_limited};
use crate::base::parallel::Semaphore;
use crate::base::{Error, Kind, Result, Visibility, progress};

/// The name under which each command sees the URL, which is thus in no argv and no file.
pub(super) const REMOTE: &str = "onebit-pins";

/// By default, sshd drops connections at random while more than ten are logging in.
static SSH_LOGINS: Semaphore = Semaphore::new(8);

/// Git doesn't pass on how long a server asks us to wait.
const RATE_LIMIT_PAUSES: [Duration; 3] =
    [Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(4)];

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
    pub hub: HubSite,
    /// Whether the Hub shows anyone a repository whose files need a token. Only its API can say.
    pub fetch_is_gated: fn(&Transport, &Url) -> Result<bool>,
    /// The web address of the forge, whose repositories may be named by SSH addresses.
    pub forge: Option<Url>,
    /// Where the user's own repository is published.
    pub own_remotes: Vec<Url>,
}

impl Transport {
    /// Makes [`REMOTE`] mean `url`.
    pub(super) fn with_remote(&self, git: Git, url: &Url) -> Git {
        let git = self.settings.iter().fold(git, |git, (key, value)| git.config(key, value));
        let git = self.credentials.iter().fold(git, |git, credentials| credentials.send(git));
        let git = self.hub.credentials_for(url).iter().fold(git, |git, token| token.send(git));
        self.hub.redirect(git, url).config(&format!("remote.{REMOTE}.url"), url.for_git())
    }

    /// Runs `git`, which names [`REMOTE`]. A failure of git itself is left to the caller.
    pub(super) fn run(&self, mut git: Git, url: &Url, action: &str) -> Result<Output> {
        if self.offline {
            return Err(offline(url));
        }
        if self.hub.repository_of(url).is_some() {
            self.hub.ensure_usable()?;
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
        let is_sent = |it: &Credentials| it.host() == url.host().map(str::to_lowercase);
        let sent = self.hub.credentials_for(url).or(self.credentials.clone().filter(is_sent));
        let is_refused = output.failed_with(GitFailure::Unauthorized);
        if let Some(credentials) = sent
            && (is_refused || output.failed_with(GitFailure::Redirected))
        {
            // A server refuses a bad token even for what it would show to anyone.
            let retried = self.watch(&mut credentials.withhold(git), url, action)?;
            if !is_refused {
                return Ok(retried);
            }
            if retried.succeeded() || retried.failed_with(GitFailure::NoSuchRef) {
                credentials.warn_of_refusal();
                return Ok(retried);
            }
            output.refused_token = Some(credentials.name);
        }
        Ok(output)
    }

    /// Tries again while the server limits our requests.
    fn watch(&self, git: &mut Git, url: &Url, action: &str) -> Result<Output> {
        let mut output = self.watch_once(git, url, action)?;
        for pause in RATE_LIMIT_PAUSES {
            if output.failed_with(GitFailure::RateLimited) {
                std::thread::sleep(pause);
                output = self.watch_once(git, url, action)?;
            }
        }
        output.is_from_hub = self.hub.repository_of(url).is_some();
        let may_lack_git = output.is_from_hub && self.hub.is_mirror();
        if may_lack_git
            && output.failed_with(GitFailure::NoSuchRepository)
            && (self.fetch_is_gated)(self, url).is_ok()
        {
            output.failure = Some(GitFailure::NotServedToGit);
        }
        Ok(output)
    }

    fn watch_once(&self, git: &mut Git, url: &Url, action: &str) -> Result<Output> {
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
    if output.is_from_hub {
        return unread_model(url, output, visibility).detail(said);
    }
    if let Some(token) = &output.refused_token {
        return refused_token(token, "read", url).detail(said);
    }
    let error = Error::new(Kind::Unreachable, format!("cannot fetch {url}"))
        .detail(said)
        .hint(format!("check the network and your access with `git ls-remote {url}`"));
    Error { is_not_found: output.failed_with(GitFailure::NoSuchRepository), ..error }
}

fn unread_model(url: &Url, output: &Output, visibility: Visibility) -> Error {
    let error = match output.failure {
        // The Hub hides a private repository from a token that may not read it.
        Some(GitFailure::NoSuchRepository) if visibility == Visibility::Public => {
            return Error::new(Kind::Gone, format!("{url} is gone from the Hub"))
                .hint("see whether it was deleted, or made private");
        }
        Some(GitFailure::Unauthorized | GitFailure::NoSuchRepository) => no_access(url),
        Some(GitFailure::NotServedToGit) => {
            Error::new(Kind::Unreachable, format!("the mirror in HF_ENDPOINT has no git for {url}"))
                .hint("unset HF_ENDPOINT, or name a git server for it with git's `insteadOf`")
        }
        Some(GitFailure::RateLimited) => rate_limited(),
        _ => Error::new(Kind::Unreachable, format!("cannot fetch {url}"))
            .hint("check the network and HF_ENDPOINT, then try again"),
    };
    error.about("not checked")
}

/// `right` is "read" or "write to".
pub(super) fn refused_token(token: &str, right: &str, url: &Url) -> Error {
    Error::new(Kind::Unreachable, format!("{token} has expired, or may not {right} {url}"))
        .hint("make a new token that has that right")
}
