//! Which GitHub this is, and the token that is for it and for no other host.

use std::process::{Command, Stdio};

use base64::Engine;

use crate::base::{Error, Result};
use crate::forge::CiEnvironment;
use crate::forge::environment::variable;
use crate::git::Url;

pub const TOKEN_VARIABLES: [&str; 3] = ["HRX_BUMP_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"];
const PUBLIC_WEB: &str = "https://github.com";
const PUBLIC_API: &str = "https://api.github.com";

/// Has no `Debug` or `Display`, so that it can't reach a log.
#[derive(Clone)]
pub struct Server {
    pub web: String,
    pub(super) api: String,
    pub(super) token: Option<String>,
}

impl Server {
    /// Never guessed from a remote's URL: that could send the token to any host.
    pub fn from_environment() -> Result<Server> {
        let web = variable("GITHUB_SERVER_URL")
            .or_else(|| Some(format!("https://{}", variable("GH_HOST")?)));
        let web = web.as_deref().unwrap_or(PUBLIC_WEB).trim_end_matches('/').to_owned();
        let api = variable("GITHUB_API_URL").unwrap_or_else(|| {
            if web == PUBLIC_WEB { PUBLIC_API.to_owned() } else { format!("{web}/api/v3") }
        });
        let token = TOKEN_VARIABLES.into_iter().find_map(|name| Some((name, variable(name)?)));
        if let Some((name, _)) = token.as_ref().filter(|(_, token)| !is_token(token)) {
            return Err(Error::invalid(format!("{name} has characters that no token has"))
                .hint("set it to the token alone"));
        }
        Ok(Server {
            web,
            api: api.trim_end_matches('/').to_owned(),
            token: token.map(|(_, token)| token),
        })
    }

    pub(super) fn public() -> Server {
        Server { web: PUBLIC_WEB.to_owned(), api: PUBLIC_API.to_owned(), token: None }
    }

    /// Asks the `gh` program, if the environment had no token.
    pub(super) fn with_gh_token(mut self) -> Server {
        if self.token.is_none() {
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

    /// Git settings that send the token to this server, in place of actions/checkout's own.
    pub fn git_settings(&self) -> Vec<(String, String)> {
        let Some(token) = &self.token else { return Vec::new() };
        let key = format!("http.{}/.extraheader", self.web);
        let credentials =
            base64::engine::general_purpose::STANDARD.encode(format!("x-access-token:{token}"));
        // An empty value clears the headers that were set before it.
        let mut settings = vec![
            (key.clone(), String::new()),
            (key, format!("Authorization: Basic {credentials}")),
        ];
        let has_ssh = ["SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "GIT_SSH"]
            .iter()
            .any(|name| variable(name).is_some());
        if let Some(host) =
            self.host().filter(|_| CiEnvironment::get().is_github_actions && !has_ssh)
        {
            settings.push((format!("url.{}/.insteadOf", self.web), format!("git@{host}:")));
        }
        settings
    }
}

fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic())
}
