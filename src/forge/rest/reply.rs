//! What the forge answered, and what that means for the user.

use std::time::Duration;

use http::{HeaderMap, Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Server;
use crate::base::text::clip;
use crate::base::{Error, Kind, Result, progress};

const LONGEST_WAIT: Duration = Duration::from_mins(5);
pub const PERMISSIONS: &str = "write access to contents, pull requests, issues and commit statuses";

/// One HTTP response.
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: String,
}

impl Reply {
    pub fn rate_limit_wait(&self) -> Option<Duration> {
        let number = |name: &str| self.headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
        let seconds = match (
            self.status.as_u16(),
            number("retry-after"),
            number("x-ratelimit-remaining").zip(number("x-ratelimit-reset")),
        ) {
            (403 | 429, Some(seconds), _) => seconds,
            (403 | 429, _, Some((0, reset))) => {
                reset.saturating_sub(jiff::Timestamp::now().as_second()).saturating_add(1)
            }
            (429, ..) => 60,
            (403, ..) if self.body.contains("rate limit") => 60,
            _ => return None,
        };
        Some(Duration::from_secs(seconds.max(0).cast_unsigned()))
    }

    /// Sleeps until a rate limit has passed. False if there is none, or if it lasts too long.
    pub fn wait_out_limit(&self, server: &Server) -> bool {
        let Some(wait) = self.rate_limit_wait().filter(|wait| *wait <= LONGEST_WAIT) else {
            return false;
        };
        let length = humantime::format_duration(wait);
        progress::note(&format!(
            "{}'s rate limit is reached; waiting {length}",
            server.kind.name()
        ));
        std::thread::sleep(wait);
        true
    }

    pub fn decode<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        serde_json::from_str(&self.body).map_err(|cause| {
            Error::invalid(format!("the answer to {path} is not what its API describes: {cause}"))
                .hint("check GITHUB_API_URL")
        })
    }

    /// Its own words on what went wrong.
    pub fn message(&self, server: &Server) -> String {
        let json: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let details =
            json["errors"].as_array().into_iter().flatten().map(|it| {
                it["message"].as_str().or(it.as_str()).map_or(it.to_string(), String::from)
            });
        let mut said = json["message"]
            .as_str()
            .map(String::from)
            .into_iter()
            .chain(details)
            .collect::<Vec<_>>()
            .join("; ");
        if let Some(token) = &server.token {
            said = said.replace(token, "***");
        }
        if said.is_empty() { "no message".to_owned() } else { clip(&said, 400) }
    }

    pub fn refusal(&self, server: &Server, method: &Method, path: &str) -> Error {
        let forge = server.kind.name();
        let said = self.message(server);
        let hint = match (self.rate_limit_wait(), self.status.as_u16()) {
            (Some(wait), _) => format!("run it again in {}", humantime::format_duration(wait)),
            (_, 401) => format!("{} is wrong or has expired; make a new one", server.token_name),
            (_, 403) => format!("{} needs {PERMISSIONS}", server.token_name),
            (_, 404) => "check the repository's name and the number, and that the token can see \
                         the repository"
                .to_owned(),
            (_, 500..) => format!("this is {forge}'s trouble; it is safe to run it again"),
            _ => format!("fix what {forge}'s message names, then run it again"),
        };
        let route = path.split('?').next().unwrap_or(path);
        Error::new(
            Kind::Unreachable,
            format!("{forge} answered {} to {method} {route}: {said}", self.status),
        )
        .hint(hint)
    }
}
