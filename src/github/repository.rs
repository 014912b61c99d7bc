//! One repository on GitHub: who we are to it, its statuses and its releases.

use std::cell::OnceCell;

use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Server;
use super::client::Client;
use super::reply::PERMISSIONS;
use super::server::variable;
use crate::base::text::clip;
use crate::base::{Error, Kind, Result};
use crate::git::{Id, RefName, Repo, Url};

pub struct Repository {
    pub(super) client: Client,
    pub server: Server,
    /// `owner/name`.
    pub slug: String,
    /// `None` for an app's token, which is no user.
    login: OnceCell<Option<String>>,
}

#[derive(Deserialize)]
pub(super) struct User {
    login: String,
    #[serde(rename = "type", default)]
    kind: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Pending,
    Success,
    /// The change is bad.
    Failure,
    /// It couldn't be judged.
    Error,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            State::Pending => "pending",
            State::Success => "success",
            State::Failure => "failure",
            State::Error => "error",
        }
    }
}

impl Repository {
    pub fn of(repo: &Repo, offline: bool) -> Result<Repository> {
        if offline {
            return Err(Error::new(Kind::Offline, "this needs GitHub, and the run is offline")
                .hint("leave out --offline"));
        }
        let server = Server::from_environment()?.with_gh_token();
        if server.token.is_none() {
            return Err(Error::invalid("this needs a GitHub token, and there is none").hint(
                format!(
                    "set HRX_BUMP_TOKEN, GH_TOKEN or GITHUB_TOKEN, or run `gh auth login`; \
                     the token needs {PERMISSIONS}"
                ),
            ));
        }
        let from_origin =
            || repo.origin().ok().filter(|url| server.hosts(url)).map(|url| url.slug().to_owned());
        let slug = variable("GITHUB_REPOSITORY").or_else(from_origin).ok_or_else(|| {
            Error::invalid(format!("this repository's remote is not on {}", server.web)).hint(
                "set GITHUB_REPOSITORY to owner/name, and for Enterprise Server, GITHUB_SERVER_URL",
            )
        })?;
        if !is_slug(&slug) {
            return Err(Error::invalid(format!("`{slug}` is not the name of a repository"))
                .hint("set GITHUB_REPOSITORY to owner/name"));
        }
        Ok(Repository {
            client: Client::new(server.clone())?,
            server,
            slug,
            login: OnceCell::new(),
        })
    }

    pub(super) fn path(&self, rest: &str) -> String {
        format!("/repos/{}{rest}", self.slug)
    }

    pub fn default_branch(&self) -> Result<RefName> {
        #[derive(Deserialize)]
        struct About {
            default_branch: RefName,
        }
        Ok(self.client.get::<About>(&self.path(""))?.default_branch)
    }

    /// Whether we wrote something. Anyone can copy our marker, so it alone proves nothing.
    pub(super) fn is_ours(&self, author: Option<&User>) -> Result<bool> {
        if self.login.get().is_none() {
            let user: Option<User> = self.client.get_unless("/user", StatusCode::FORBIDDEN)?;
            self.login.get_or_init(|| user.map(|user| user.login));
        }
        Ok(author.is_some_and(|author| match self.login.get() {
            Some(Some(login)) => author.login == *login,
            _ => author.kind == "Bot",
        }))
    }

    /// The page of the Actions run that we are in.
    pub fn run_page(&self) -> Option<String> {
        let run: u64 = variable("GITHUB_RUN_ID")?.parse().ok()?;
        Some(format!("{}/{}/actions/runs/{run}", self.server.web, self.slug))
    }

    pub fn set_status(
        &self,
        commit: Id,
        context: &str,
        state: State,
        description: &str,
    ) -> Result<()> {
        #[derive(Deserialize)]
        struct Status {
            context: String,
            state: State,
            description: Option<String>,
        }
        // GitHub refuses characters of four bytes here.
        let description =
            clip(&description.replace(|c: char| c.len_utf8() > 3 || c.is_control(), "?"), 140);
        let find = || {
            let newest_first: Vec<Status> =
                self.client.list(&self.path(&format!("/commits/{commit}/statuses")))?;
            let current = newest_first.into_iter().find(|status| status.context == context);
            Ok(current.filter(|status| {
                status.state == state && status.description.as_ref() == Some(&description)
            }))
        };
        let mut body = json!({ "state": state, "context": context, "description": description });
        if let Some(page) = self.run_page() {
            body["target_url"] = page.into();
        }
        self.client.create(&self.path(&format!("/statuses/{commit}")), &body, find).map(drop)
    }
}

fn is_slug(slug: &str) -> bool {
    let is_name = |name: &str| {
        !name.trim_matches('.').is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    slug.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}

/// The tag of the newest release that is neither a draft nor a pre-release.
pub fn latest_release(url: &Url) -> Result<Option<RefName>> {
    #[derive(Deserialize)]
    struct Release {
        tag_name: RefName,
    }
    let ours = Server::from_environment()?;
    let server = match ours.hosts(url) {
        true => Some(ours.with_gh_token()),
        false => Some(Server::public()).filter(|public| public.hosts(url)),
    };
    let server = server.filter(|_| is_slug(url.slug())).ok_or_else(|| {
        Error::invalid(format!("{url} is not on GitHub, so it has no releases"))
            .hint("follow a tag pattern instead, or set GITHUB_SERVER_URL for Enterprise Server")
    })?;
    let path = format!("/repos/{}/releases/latest", url.slug());
    Ok(Client::new(server)?
        .get_unless::<Release>(&path, StatusCode::NOT_FOUND)?
        .map(|release| release.tag_name))
}
