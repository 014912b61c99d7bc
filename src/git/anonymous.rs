//! Asks a remote for its branches as a stranger would: with no token, helper, key or `.netrc`.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Url;
use super::command::Git;
use super::failure::GitFailure;
use super::output::records;
use super::transport::{REMOTE, Transport};
use crate::base::{Error, Result, disk};

/// A firewall may drop the request, and the run must not wait for that as for a fetch.
const TIMEOUT: Duration = Duration::from_secs(15);
/// These serve public repositories over HTTPS, so their silence says nothing about a repository.
const PUBLIC_FORGES: [&str; 5] =
    ["github.com", "gitlab.com", "codeberg.org", "bitbucket.org", "huggingface.co"];
/// The `http.*` settings that say who is asking.
const IDENTIFYING_SETTINGS: [&str; 6] =
    ["extraheader", "cookiefile", "sslcert", "sslkey", "emptyauth", "proactiveauth"];
const IDENTIFYING_VARIABLES: [&str; 6] =
    ["GIT_ASKPASS", "SSH_ASKPASS", "GIT_SSL_CERT", "GIT_SSL_KEY", "GIT_CONFIG_PARAMETERS", "NETRC"];

/// Who may read a remote.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    Open,
    /// Its server turned a stranger away.
    NeedsCredentials,
    /// A model that anyone may look at, and whose files need a token.
    Gated,
    /// It has an SSH address, and no web server answers for it.
    SshOnly,
    Unknown,
}

/// Git runs in `folder`, which is no repository. Offline, only a local path has an answer.
pub(super) fn fetch_access(transport: &Transport, folder: &Path, url: &Url) -> Access {
    let access = fetch_answer(transport, folder, url).access;
    let is_gated = || (transport.fetch_is_gated)(transport, url).unwrap_or(false);
    if access == Access::NeedsCredentials && is_gated() { Access::Gated } else { access }
}

/// What a stranger is told.
pub(super) struct Answer {
    pub access: Access,
    /// As `git ls-remote` prints them. Empty unless the remote's own address has listed them.
    pub refs: String,
}

impl From<Access> for Answer {
    fn from(access: Access) -> Answer {
        Answer { access, refs: String::new() }
    }
}

/// It doesn't tell a gated model from a private one.
pub(super) fn fetch_answer(transport: &Transport, folder: &Path, url: &Url) -> Answer {
    Stranger { transport, folder }.fetch_answer(url).unwrap_or(Access::Unknown.into())
}

struct Stranger<'a> {
    transport: &'a Transport,
    folder: &'a Path,
}

impl Stranger<'_> {
    fn fetch_answer(&self, url: &Url) -> Result<Answer> {
        disk::create_dir(self.folder)?;
        let rewritten = self.rewritten(url)?;
        if !rewritten.is_ssh() {
            return self.ask(&rewritten);
        }
        let mut hosts = Vec::from_iter(url.host().map(str::to_lowercase));
        hosts.extend(rewritten.host().map(real_ssh_host));
        hosts.dedup();
        for host in &hosts {
            let forge = self.transport.forge.as_ref().filter(|it| it.host() == Some(host));
            let site = forge.map_or(format!("https://{host}"), Url::to_string);
            let address = format!("{site}/{}.git", url.slug()).parse().map_err(Error::invalid)?;
            // Many people have git turn every web address of a host back into an SSH one.
            let address =
                Some(self.rewritten(&address)?).filter(|it| !it.is_ssh()).unwrap_or(address);
            match self.ask(&address)?.access {
                Access::Unknown => {}
                access => return Ok(access.into()),
            }
        }
        let is_public_forge = hosts.iter().any(|host| PUBLIC_FORGES.contains(&&**host));
        Ok(Answer::from(if is_public_forge { Access::Unknown } else { Access::SshOnly }))
    }

    /// Where `insteadOf` sends `url`, without the user name and password that it may have.
    fn rewritten(&self, url: &Url) -> Result<Url> {
        let git = Git::bare(self.folder, "ls-remote").args(["--get-url", REMOTE]);
        let whole: Url =
            self.transport.with_remote(git, url).text()?.parse().map_err(Error::invalid)?;
        whole.to_string().parse().map_err(Error::invalid)
    }

    fn ask(&self, url: &Url) -> Result<Answer> {
        // A path and git's own protocol take no credentials.
        if !url.is_http() {
            return Ok(Access::Open.into());
        }
        let transport = Transport {
            settings: self.network_settings(url)?,
            credentials: None,
            hub: self.transport.hub.without_token(),
            timeout: self.transport.timeout.min(TIMEOUT),
            ..self.transport.clone()
        };
        let git = Git::bare(self.folder, "ls-remote").without_settings().env("HOME", self.folder);
        let git = IDENTIFYING_VARIABLES.into_iter().fold(git, Git::without_env);
        // HEAD comes only with all refs, of which a forge may have tens of thousands.
        let only_branches = transport.hub.repository_of(url).is_none().then_some("--heads");
        let git = git.args(only_branches).arg(REMOTE);
        let output = transport.run(git, url, "asking who may read")?;
        let access = match output.failure {
            None => Access::Open,
            Some(GitFailure::Unauthorized | GitFailure::NoSuchRepository) => {
                Access::NeedsCredentials
            }
            Some(_) => Access::Unknown,
        };
        Ok(Answer { access, refs: output.text() })
    }

    /// The user's proxies, certificate authorities and allowed protocols.
    fn network_settings(&self, url: &Url) -> Result<Vec<(String, String)>> {
        let git = Git::bare(self.folder, "config").args(["--list", "-z"]);
        let listing = self.transport.with_remote(git, url).bytes()?;
        let home = dirs::home_dir().unwrap_or_default();
        let mut settings = Vec::new();
        for setting in records(&listing) {
            let (key, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
            let name = key.rsplit('.').next().unwrap_or(key);
            let is_for_network = key.starts_with("http.") || key.starts_with("protocol.");
            if is_for_network && !IDENTIFYING_SETTINGS.contains(&name) {
                let in_home =
                    value.strip_prefix("~/").map(|it| home.join(it).display().to_string());
                settings.push((key.to_owned(), in_home.unwrap_or(value.to_owned())));
            }
        }
        Ok(settings)
    }
}

/// `host` may be an alias from SSH's settings. `ssh -G` only prints those, and connects nowhere.
fn real_ssh_host(host: &str) -> String {
    let output = Command::new("ssh").args(["-G", "--", host]).stdin(Stdio::null()).output();
    let settings =
        output.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default();
    let real = settings.lines().find_map(|line| line.strip_prefix("hostname ")).unwrap_or(host);
    real.trim_start_matches("ssh.").trim_start_matches("altssh.").to_lowercase()
}
