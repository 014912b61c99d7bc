//! GitHub, through its REST API.

mod api;
mod client;
mod models;
mod reply;
mod server;

use std::cell::OnceCell;

use http::StatusCode;

use self::client::Client;
use self::reply::PERMISSIONS;
use self::server::Server;
pub use self::server::TOKEN_VARIABLES;
use super::CiEnvironment;
use crate::base::{Error, Kind, Result};
use crate::git::{RefName, Repo, Url};

/// One repository on GitHub.
pub struct GitHub {
    client: Client,
    server: Server,
    /// `owner/name`.
    slug: String,
    /// Who the token is. `None` for an app's token, which is no user.
    login: OnceCell<Option<String>>,
}

impl GitHub {
    pub fn connect(repo: &Repo, offline: bool) -> Result<GitHub> {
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
        let slug =
            CiEnvironment::get().repository.clone().or_else(from_origin).ok_or_else(|| {
                Error::invalid(format!("this repository's remote is not on {}", server.web)).hint(
                "set GITHUB_REPOSITORY to owner/name, and for Enterprise Server, GITHUB_SERVER_URL",
            )
            })?;
        if !is_slug(&slug) {
            return Err(Error::invalid(format!("`{slug}` is not the name of a repository"))
                .hint("set GITHUB_REPOSITORY to owner/name"));
        }
        Ok(GitHub { client: Client::new(server.clone())?, server, slug, login: OnceCell::new() })
    }
}

fn is_slug(slug: &str) -> bool {
    let is_name = |name: &str| {
        !name.trim_matches('.').is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    slug.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}

/// Git settings that send the environment's token to GitHub, and to no other host.
pub fn git_credentials() -> Result<Vec<(String, String)>> {
    Ok(Server::from_environment()?.git_settings())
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
    let release =
        Client::new(server)?.get_unless::<models::Release>(&path, StatusCode::NOT_FOUND)?;
    Ok(release.map(|release| release.tag_name))
}
