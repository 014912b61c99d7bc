//! Where Hugging Face's Hub is, and the token for it. Git and our own client both go by this.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::command::Git;
use super::credentials::Credentials;
use super::{Repo, Url};
use crate::base::{Error, Kind, Result};

const HOSTS: [&str; 3] = ["huggingface.co", "www.huggingface.co", "hf.co"];
const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const ENDPOINT_VARIABLE: &str = "HF_ENDPOINT";
const TOKEN_VARIABLE: &str = "HF_TOKEN";

/// The Hub, or the mirror that stands for it. It has no `Debug`, so that the token reaches no log.
#[derive(Clone)]
pub struct HubSite {
    endpoint: Url,
    token: Option<String>,
    /// The web server to which `insteadOf` sends git, where no variable names an endpoint.
    rerouted: Option<Url>,
    /// What is wrong with the variables.
    fault: Option<Error>,
}

impl HubSite {
    pub fn from_environment(repo: &Repo) -> Result<HubSite> {
        let endpoint = DEFAULT_ENDPOINT.parse().expect("our own address is valid");
        let mut site = HubSite::at(endpoint);
        site.fault = site.read_variables().err();
        if variable(ENDPOINT_VARIABLE).is_none() {
            site.rerouted = rerouted(&repo.settings_under("url.")?);
        }
        Ok(site)
    }

    fn at(endpoint: Url) -> HubSite {
        HubSite { endpoint, token: None, rerouted: None, fault: None }
    }

    /// The site that our own client asks. A server that only `insteadOf` names gets no token.
    pub fn for_web(&self) -> HubSite {
        self.rerouted.clone().map_or_else(|| self.clone(), HubSite::at)
    }

    pub fn is_rerouted(&self) -> bool {
        self.rerouted.is_some()
    }

    fn read_variables(&mut self) -> Result<()> {
        if let Some(text) = variable(ENDPOINT_VARIABLE) {
            let endpoint = text.trim_end_matches('/').parse::<Url>().ok();
            let endpoint = endpoint.filter(|url| url.is_http() && url.host().is_some());
            self.endpoint = endpoint.ok_or_else(|| {
                Error::invalid(format!("{ENDPOINT_VARIABLE} is no web address"))
                    .hint(format!("set it to one like {DEFAULT_ENDPOINT}, or unset it"))
            })?;
        }
        let token = variable(TOKEN_VARIABLE);
        if token.as_ref().is_some_and(|it| !it.bytes().all(|byte| byte.is_ascii_graphic())) {
            let fault = format!("{TOKEN_VARIABLE} has a character that no token has");
            return Err(Error::invalid(fault).hint("copy the token again, or unset the variable"));
        }
        self.token = token;
        Ok(())
    }

    /// Asked before each request, since a project with no models must not mind these variables.
    pub fn ensure_usable(&self) -> Result<()> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    /// With no slash at its end.
    pub fn endpoint(&self) -> &str {
        self.endpoint.for_git()
    }

    pub fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }

    pub fn without_token(&self) -> HubSite {
        HubSite { token: None, ..self.clone() }
    }

    pub fn is_mirror(&self) -> bool {
        !is_on_hugging_face(&self.endpoint)
    }

    /// `owner/name`, of a repository that is on the Hub or at the endpoint.
    pub fn repository_of<'a>(&self, url: &'a Url) -> Option<&'a str> {
        if is_on_hugging_face(url) {
            return Some(url.slug());
        }
        if !url.is_http() || url.origin() != self.endpoint.origin() {
            return None;
        }
        match self.endpoint.slug() {
            "" => Some(url.slug()),
            folder => url.slug().strip_prefix(folder)?.strip_prefix('/'),
        }
    }

    /// Has git reach `url` at the endpoint.
    pub(super) fn redirect(&self, git: Git, url: &Url) -> Git {
        if !self.is_mirror() || !url.is_http() || !is_on_hugging_face(url) {
            return git;
        }
        // The longest and then the first rule wins, so any of the user's own comes before this.
        git.config(&format!("url.{}.insteadOf", self.endpoint()), url.before_path())
    }

    /// The token as git's password, for the request that reads `url`.
    pub(super) fn credentials_for(&self, url: &Url) -> Option<Credentials> {
        self.repository_of(url)?;
        let pair = format!("token:{}", self.token.as_ref()?);
        Some(Credentials {
            name: format!("the token in {TOKEN_VARIABLE}"),
            server: self.endpoint.origin(),
            authorization: format!("Basic {}", BASE64_STANDARD.encode(pair)),
            replaces_ssh: false,
            follows_redirects: false,
        })
    }
}

/// What a refusal by the Hub means. It gives a stranger one answer for all three causes.
pub fn no_access(subject: impl std::fmt::Display) -> Error {
    Error::new(Kind::Unreachable, format!("{subject} is gated, private or missing")).hint(format!(
        "check its name, ask for access on its page, and put a token that has it in {TOKEN_VARIABLE}"
    ))
}

pub fn rate_limited() -> Error {
    Error::new(Kind::Unreachable, "the Hub's rate limit is reached (429)")
        .hint(format!("try again in five minutes; a token in {TOKEN_VARIABLE} raises the limit"))
}

pub fn is_on_hugging_face(url: &Url) -> bool {
    url.host().is_some_and(|host| HOSTS.iter().any(|it| it.eq_ignore_ascii_case(host)))
}

/// The other web server that these settings put in the place of the whole Hub.
fn rerouted(settings: &[(&str, &str)]) -> Option<Url> {
    let root = format!("{DEFAULT_ENDPOINT}/");
    let rules = settings.iter().filter_map(|(key, prefix)| {
        let base = key.strip_prefix("url.")?.strip_suffix(".insteadof")?;
        Some((base, root.strip_prefix(*prefix)?))
    });
    // As in git, the longest prefix wins, and then the first.
    let (base, rest) = rules.min_by_key(|(_, rest)| rest.len())?;
    let url: Url = format!("{base}{rest}").trim_end_matches('/').parse().ok()?;
    (url.is_http() && url.host().is_some() && !is_on_hugging_face(&url)).then_some(url)
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?.trim().to_owned();
    (!value.is_empty()).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_hub_and_the_endpoint_have_its_repositories() {
        let endpoint = "http://mirror:81/hf".parse().unwrap();
        let site = HubSite::at(endpoint);
        for (url, expected) in [
            ("https://huggingface.co/acme/m", Some("acme/m")),
            ("https://HF.co/acme/m.git/", Some("acme/m")),
            ("git@hf.co:acme/m", Some("acme/m")),
            ("http://mirror:81/hf/acme/m", Some("acme/m")),
            ("http://mirror:81/hfx/acme/m", None),
            ("http://mirror:82/hf/acme/m", None),
            ("https://huggingface.co.example.test/acme/m", None),
            ("https://huggingface.co@example.test/acme/m", None),
            ("https://example.test/huggingface.co/m", None),
        ] {
            assert_eq!(site.repository_of(&url.parse().unwrap()), expected, "{url}");
        }
    }
}
