//! The `[ci]` table: how the generated workflows run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fault::{Checked, ensure};
use crate::base::{Error, Result};

/// Settings for the workflows that `init --workflows` writes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CiConfig {
    /// The default is "github".
    pub forge: Option<ForgeKind>,
    /// The secret that has the bot's token. The default is "HRX_BUMP_TOKEN".
    pub secret: Option<String>,
    /// The address of the repository whose releases of onebit-pins are installed.
    /// "." builds the tool from this repository's own source.
    pub install_from: Option<String>,
    /// When the gate fails a bump, finds the bad commit and proposes the newest good pins.
    pub bisect: bool,
    /// The users, and the teams as "org/team", who are asked to review each bump's pull request.
    pub reviewers: Vec<String>,
}

/// A service that hosts repositories.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum ForgeKind {
    /// github.com or ghe.com
    #[default]
    Github,
    /// GitHub Enterprise Server
    EnterpriseServer,
    /// Gitea
    Gitea,
}

impl ForgeKind {
    /// As pins.toml spells it.
    pub fn key(self) -> &'static str {
        match self {
            ForgeKind::Github => "github",
            ForgeKind::EnterpriseServer => "enterprise-server",
            ForgeKind::Gitea => "gitea",
        }
    }

    pub fn name(self) -> &'static str {
        if self == ForgeKind::Gitea { "Gitea" } else { "GitHub" }
    }
}

impl CiConfig {
    pub const DEFAULT_SECRET: &str = "HRX_BUMP_TOKEN";

    pub fn secret_name(&self) -> &str {
        self.secret.as_deref().unwrap_or(CiConfig::DEFAULT_SECRET)
    }

    /// For values from the command line, where each key is an option.
    pub fn ensure_valid(&self) -> Result<()> {
        self.validate().map_err(|fault| {
            Error::invalid(fault.message).about(format!("--{}", fault.keys[1].replace('_', "-")))
        })
    }

    /// The secret and the address are written into workflows, so they must need no quoting.
    pub(super) fn validate(&self) -> Checked {
        let is_made_of = |text: &str, marks: &str| {
            text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        };
        let is_secret = |name: &String| {
            is_made_of(name, "_")
                && name.starts_with(|c: char| !c.is_ascii_digit())
                && !["GITHUB_", "GITEA_"].iter().any(|it| name.to_ascii_uppercase().starts_with(it))
        };
        let expected =
            "expected letters, digits and `_`, starting with no digit, GITHUB_ or GITEA_";
        ensure(self.secret.iter().all(is_secret), &["ci", "secret"], expected)?;
        let is_reviewer = |name: &String| {
            name.splitn(2, '/').all(|part| !part.is_empty() && is_made_of(part, "-_."))
        };
        let expected = "expected a user's name or org/team, without `@`";
        ensure(self.reviewers.iter().all(is_reviewer), &["ci", "reviewers"], expected)?;
        let is_address = |url: &String| {
            url == "."
                || is_made_of(url, ":/._-~")
                    && ["https://", "http://"].iter().any(|it| url.starts_with(it))
        };
        let expected = "expected an address such as https://github.com/OWNER/onebit-pins";
        ensure(self.install_from.iter().all(is_address), &["ci", "install_from"], expected)
    }
}
