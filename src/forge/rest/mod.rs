//! GitHub and Gitea, through their REST APIs. Gitea's follows GitHub's, so they share one client.

mod api;
mod client;
mod health;
mod merge;
mod models;
mod posts;
mod pulls;
mod releases;
mod reply;
mod reports;
mod reviews;
mod server;
mod statuses;
mod timeline;
mod transfer;

use std::cell::{OnceCell, RefCell};

use http::{Method, StatusCode};
use serde::de::IgnoredAny;
use serde_json::Value;

use self::client::Client;
pub use self::health::{Health, ListedWorkflow};
pub use self::models::User;
use self::reply::PERMISSIONS;
use self::server::Server;
pub use self::server::TOKEN_VARIABLES;
use super::CiEnvironment;
use crate::base::{Error, Kind, Result};
use crate::config::ForgeKind;
use crate::git::{Credentials, RefName, Repo, Url};

/// One repository on GitHub or Gitea.
pub struct RestForge {
    client: Client,
    server: Server,
    /// `owner/name`.
    slug: String,
    /// Who the token is. `None` for an app's token, which is no user.
    login: OnceCell<Option<String>>,
    default_branch: OnceCell<RefName>,
    pulls: RefCell<Option<pulls::Listing>>,
    open_issues: RefCell<Option<Vec<models::Post>>>,
}

impl RestForge {
    pub fn connect(repo: &Repo, offline: bool) -> Result<RestForge> {
        if offline {
            return Err(Error::new(Kind::Offline, "this needs the forge, and the run is offline")
                .hint("leave out --offline"));
        }
        let server = Server::from_environment()?.with_gh_token();
        if server.token.is_none() {
            return Err(Error::invalid(format!("this needs a {} token, and there is none", server.kind.name())).hint(
                format!(
                    "set ONEBIT_PINS_TOKEN, HRX_BUMP_TOKEN, GH_TOKEN or GITHUB_TOKEN, or run `gh auth login`; \
                     the token needs {PERMISSIONS}"
                ),
            ));
        }
        let from_origin =
            || repo.origin().ok().filter(|url| server.hosts(url)).map(|url| url.slug().to_owned());
        let slug =
            CiEnvironment::get().repository.clone().or_else(from_origin).ok_or_else(|| {
                Error::invalid(format!("this repository's remote is not on {}", server.web)).hint(
                "set GITHUB_REPOSITORY to owner/name, and for another server, GITHUB_SERVER_URL; Gitea also needs GITHUB_API_URL",
            )
            })?;
        if !is_slug(&slug) {
            return Err(Error::invalid(format!("`{slug}` is not the name of a repository"))
                .hint("set GITHUB_REPOSITORY to owner/name"));
        }
        Ok(RestForge {
            client: Client::new(server.clone())?,
            server,
            slug,
            login: Default::default(),
            default_branch: Default::default(),
            pulls: Default::default(),
            open_issues: Default::default(),
        })
    }

    fn is_gitea(&self) -> bool {
        self.server.kind == ForgeKind::Gitea
    }

    fn path(&self, rest: &str) -> String {
        format!("/repos/{}{rest}", self.slug)
    }

    fn send(&self, method: Method, path: &str, body: &Value) -> Result<()> {
        self.client.repeatable::<IgnoredAny>(method, &self.path(path), Some(body)).map(drop)
    }

    fn own_login(&self) -> Result<&Option<String>> {
        if let Some(known) = self.login.get() {
            return Ok(known);
        }
        let user: Option<User> = self.client.get_unless("/user", &[StatusCode::FORBIDDEN])?;
        Ok(self.login.get_or_init(|| user.map(|user| user.login)))
    }

    fn is_us(&self, author: Option<&User>) -> Result<bool> {
        let login = self.own_login()?;
        Ok(author.is_some_and(|author| match login {
            Some(login) => author.login == *login,
            // Gitea's own identities, such as that of its Actions, have negative ids.
            None => author.kind == "Bot" || author.id < 0,
        }))
    }
}

fn is_slug(slug: &str) -> bool {
    let is_name = |name: &str| {
        !name.trim_matches('.').is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    slug.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}

/// The environment's token, for git's connections to the forge and to no other host.
pub fn git_credentials() -> Result<Option<Credentials>> {
    Ok(Server::from_environment()?.credentials())
}

/// The forge's home page, by the environment.
pub fn web_address() -> Result<Option<Url>> {
    Ok(Server::from_environment()?.web.parse().ok())
}

/// The tag of the newest release that is neither a draft nor a pre-release.
pub fn latest_release(url: &Url) -> Result<Option<RefName>> {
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
    let release: Option<models::Release> = Client::new(server)?.get_public(&path)?;
    Ok(release.map(|release| release.tag_name))
}
