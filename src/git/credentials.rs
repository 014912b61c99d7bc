//! A token that git sends to one server.

use std::sync::Once;

use super::Url;
use super::command::Git;
use crate::base::progress;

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
    /// Git sends the token on to wherever its first request is redirected.
    pub follows_redirects: bool,
}

impl Credentials {
    pub(super) fn host(&self) -> Option<String> {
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

    fn key(&self, name: &str) -> String {
        format!("http.{}/.{name}", self.server)
    }

    /// An empty value clears the headers that were set before it, such as actions/checkout's.
    pub(super) fn withhold(&self, mut git: Git) -> Git {
        if !self.follows_redirects {
            git = git.config(&self.key("followRedirects"), "initial");
        }
        git.config(&self.key("extraheader"), "")
    }

    pub(super) fn send(&self, git: Git) -> Git {
        let header = format!("Authorization: {}", self.authorization);
        let mut git = self.withhold(git).config(&self.key("extraheader"), &header);
        if !self.follows_redirects {
            git = git.config(&self.key("followRedirects"), "false");
        }
        match self.host().filter(|_| self.replaces_ssh) {
            Some(host) => {
                git.config(&format!("url.{}/.insteadOf", self.server), &format!("git@{host}:"))
            }
            None => git,
        }
    }
}
