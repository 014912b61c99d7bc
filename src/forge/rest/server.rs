//! Which forge this is, and the token that is for it and for no other host.

use std::net::IpAddr;
use std::process::{Command, Stdio};

use base64::Engine;

use crate::base::{Error, Result};
use crate::config::ForgeKind;
use crate::forge::CiEnvironment;
use crate::forge::environment::variable;
use crate::git::{Credentials, Url};

/// In order of precedence.
pub const TOKEN_VARIABLES: [&str; 6] = [
    "ONEBIT_PINS_TOKEN",
    "HRX_BUMP_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITEA_TOKEN",
    "GH_TOKEN",
    "GITHUB_TOKEN",
];
const PUBLIC_WEB: &str = "https://github.com";
const PUBLIC_API: &str = "https://api.github.com";

/// Has no `Debug` or `Display`, so that it can't reach a log.
#[derive(Clone)]
pub struct Server {
    pub web: String,
    pub(super) api: String,
    pub(super) kind: ForgeKind,
    pub(super) token: Option<String>,
    /// For messages: "the token in GH_TOKEN".
    pub(super) token_name: String,
}

impl Server {
    /// Never guessed from a remote's URL: that could send the token to any host.
    pub fn from_environment() -> Result<Server> {
        let web = variable("GITHUB_SERVER_URL")
            .or_else(|| Some(format!("https://{}", variable("GH_HOST")?)));
        let web = web.as_deref().unwrap_or(PUBLIC_WEB).trim_end_matches('/').to_owned();
        let is_cloud = web == PUBLIC_WEB || web.ends_with(".ghe.com");
        let api = variable("GITHUB_API_URL").unwrap_or_else(|| match is_cloud {
            true => web.replacen("://", "://api.", 1),
            false => format!("{web}/api/v3"),
        });
        let api = api.trim_end_matches('/').to_owned();
        let kind = match (api.ends_with("/api/v1"), is_cloud) {
            (true, _) => ForgeKind::Gitea,
            (_, true) => ForgeKind::Github,
            _ => ForgeKind::EnterpriseServer,
        };
        let is_for_it = |name: &&str| match *name {
            "GH_ENTERPRISE_TOKEN" => kind == ForgeKind::EnterpriseServer,
            "GITEA_TOKEN" => kind == ForgeKind::Gitea,
            _ => true,
        };
        let mut names = TOKEN_VARIABLES.into_iter().filter(is_for_it);
        let (name, token) = names.find_map(|name| Some((name, variable(name)?))).unzip();
        let name = name.unwrap_or_default();
        if token.as_ref().is_some_and(|token| !is_token(token)) {
            return Err(Error::invalid(format!("{name} has characters that no token has"))
                .hint("set it to the token alone"));
        }
        Ok(Server { web, api, kind, token, token_name: format!("the token in {name}") })
    }

    pub(super) fn public() -> Server {
        let web = PUBLIC_WEB.to_owned();
        let api = PUBLIC_API.to_owned();
        Server { web, api, kind: ForgeKind::Github, token: None, token_name: String::new() }
    }

    /// Asks the `gh` program, if the environment had no token.
    pub(super) fn with_gh_token(mut self) -> Server {
        if self.token.is_none() && self.kind != ForgeKind::Gitea {
            self.token_name = "the token of `gh auth`".to_owned();
            let host = self.web.split_once("://").map_or(&*self.web, |(_, host)| host);
            let output = Command::new("gh")
                .args(["auth", "token", "--hostname", host])
                .stdin(Stdio::null())
                .output();
            let said = output
                .ok()
                .filter(|it| it.status.success())
                .map(|it| String::from_utf8_lossy(&it.stdout).trim().to_owned());
            self.token = said.filter(|token| is_token(token));
        }
        self
    }

    fn host(&self) -> Option<String> {
        Some(self.web.parse::<Url>().ok()?.host()?.to_lowercase())
    }

    pub fn hosts(&self, url: &Url) -> bool {
        url.host().is_some_and(|host| Some(host.to_lowercase()) == self.host())
    }

    /// Whether an address that the API names for uploads is the forge's own, and may get the token.
    pub(super) fn takes_uploads_at(&self, address: &str) -> bool {
        let parsed = [address, &self.api].map(|it| reqwest::Url::parse(it).ok());
        let [Some(upload), Some(api)] = parsed else { return false };
        let host_of = |url: &reqwest::Url| url.host_str().unwrap_or_default().to_owned();
        let is_local = |host: &str| {
            let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
            host == "localhost" || address.is_ok_and(|it| it.is_loopback())
        };
        let host = host_of(&upload);
        let api_host = host_of(&api);
        let is_own = host == api_host
            || host == format!("uploads.{}", api_host.trim_start_matches("api."))
            || is_local(&host) && is_local(&api_host);
        is_own && (upload.scheme() == "https" || upload.scheme() == api.scheme())
    }

    pub fn credentials(&self) -> Option<Credentials> {
        let pair = format!("x-access-token:{}", self.token.as_ref()?);
        let has_ssh = ["SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "GIT_SSH"]
            .iter()
            .any(|name| variable(name).is_some());
        Some(Credentials {
            name: self.token_name.clone(),
            server: self.web.clone(),
            authorization: format!(
                "Basic {}",
                base64::engine::general_purpose::STANDARD.encode(pair)
            ),
            replaces_ssh: CiEnvironment::get().is_github_actions && !has_ssh,
            follows_redirects: true,
        })
    }
}

fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic())
}

#[cfg(test)]
mod tests {
    use super::Server;

    #[test]
    fn only_the_forges_own_hosts_take_uploads() {
        for (api, address, is_taken) in [
            ("https://api.github.com", "https://uploads.github.com/repos", true),
            ("https://api.acme.ghe.com", "https://uploads.acme.ghe.com/repos", true),
            ("https://git.test/api/v3", "https://git.test/api/uploads", true),
            ("https://git.test/api/v3", "https://uploads.git.test/", true),
            ("https://api.github.com", "http://uploads.github.com/repos", false),
            ("https://api.github.com", "https://uploads.github.com.other.test/", false),
            ("https://api.github.com", "https://uploads.github.com@other.test/", false),
            ("https://api.github.com", "https://localhost/", false),
            ("https://api.github.com", "", false),
        ] {
            let server = Server { api: api.to_owned(), ..Server::public() };
            assert_eq!(server.takes_uploads_at(address), is_taken, "{address}");
        }
    }
}
