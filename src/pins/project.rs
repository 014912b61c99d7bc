//! A repository, its policy and the cache: what every command starts from.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::Pins;
use crate::base::{Error, Result, disk};
use crate::config::{self, Config, Span};
use crate::git::{Cache, Content, Edit, HubSite, Repo, Snapshot, Transport};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// About a month of llama.cpp, and a twentieth of its history. Few bumps reach further back.
const DEFAULT_DEPTH: u32 = 500;

/// The options that every command takes.
#[derive(Clone, Default)]
pub struct Options {
    /// In place of the repository's own `pins.toml`.
    pub config: Option<PathBuf>,
    pub offline: bool,
}

/// A repository, with its policy and the cache.
pub struct Project {
    pub repo: Repo,
    pub options: Options,
    /// The policy where there is no pins.toml.
    pub default_policy: &'static str,
    /// Tables that are added to it for the pins in files, by a command that only reads.
    pub found_tables: String,
    /// Set only by [`Project::with_policy`].
    fixed_policy: Option<Arc<Config>>,
    cache: OnceLock<Result<Cache>>,
}

impl Project {
    pub fn new(repo: Repo, options: Options) -> Project {
        Project {
            repo,
            options,
            default_policy: "",
            found_tables: String::new(),
            fixed_policy: None,
            cache: OnceLock::new(),
        }
    }

    /// The same repository and cache under `policy`, whatever the user's files say now.
    pub fn with_policy(&self, policy: Arc<Config>) -> Project {
        Project {
            fixed_policy: Some(policy),
            cache: OnceLock::from(self.cache().cloned()),
            ..Project::new(self.repo.clone(), self.options.clone())
        }
    }

    pub fn cache(&self) -> Result<&Cache> {
        let open = || {
            let timeout = setting("ONEBIT_PINS_TIMEOUT", Span::try_from)?;
            let timeout = timeout.map_or(DEFAULT_TIMEOUT, |span| span.0);
            let depth = setting("ONEBIT_PINS_DEPTH", parse_depth)?.unwrap_or(Some(DEFAULT_DEPTH));
            let transport = Transport {
                offline: self.options.offline,
                timeout,
                depth,
                settings: self.repo.transport_settings()?,
                credentials: crate::forge::git_credentials()?,
                hub: HubSite::from_environment(&self.repo)?,
                fetch_is_gated: crate::forge::hub::fetch_is_gated,
                forge: crate::forge::web_address()?,
                own_remotes: self.repo.own_remotes().unwrap_or_default(),
            };
            Ok(Cache::new(Cache::default_root()?, transport))
        };
        self.cache.get_or_init(open).as_ref().map_err(Error::clone)
    }

    /// What goes before an offered command, since `bump` moves only the listed pins in files.
    pub fn before_bump(&self) -> &'static str {
        if self.found_tables.is_empty() { "" } else { "onebit-pins init && " }
    }

    pub fn config_path(&self) -> PathBuf {
        self.options.config.clone().unwrap_or_else(|| self.repo.root().join(config::FILE_NAME))
    }

    /// The policy's file, as messages call it.
    pub fn config_name(&self) -> String {
        self.options.config.as_deref().unwrap_or(Path::new(config::FILE_NAME)).display().to_string()
    }

    /// The policy as the user has it now, committed or not.
    pub fn config(&self) -> Result<Arc<Config>> {
        if let Some(policy) = &self.fixed_policy {
            return Ok(Arc::clone(policy));
        }
        let path = self.config_path();
        match disk::read(&path)? {
            Some(text) => {
                Config::parse(&self.config_name(), &text).map(Arc::new).or_else(|error| {
                    // Conflict markers are a likelier cause than a slip in the syntax.
                    self.repo.index_of(&[config::FILE_NAME])?.ensure_merged().and(Err(error))
                })
            }
            None if self.options.config.is_some() => {
                Err(Error::invalid(format!("there is no file {}", path.display()))
                    .hint("check --config"))
            }
            None => {
                let sparse =
                    self.repo.index_of(&[config::FILE_NAME])?.read_working(config::FILE_NAME)?;
                let default = || [self.default_policy, &self.found_tables].concat();
                Config::parse(config::FILE_NAME, &sparse.unwrap_or_else(default)).map(Arc::new)
            }
        }
    }

    /// The policy of `snapshot`, or the user's if it has none.
    pub fn committed_config(&self, snapshot: &Snapshot) -> Result<Arc<Config>> {
        match snapshot.read(config::FILE_NAME)?.filter(|_| self.options.config.is_none()) {
            Some(text) => Config::parse(config::FILE_NAME, &text).map(Arc::new),
            None => self.config(),
        }
    }

    pub fn committed_pins(&self, snapshot: &Snapshot) -> Result<Pins> {
        Pins::load(self.committed_config(snapshot)?, snapshot)
    }

    /// The pins of `snapshot`, under the policy and the holds that the user has now.
    pub fn pins(&self, snapshot: &Snapshot) -> Result<Pins> {
        let config = self.config()?;
        let mut snapshot = snapshot.clone();
        for path in config.pins.values().flat_map(|pin| pin.policy_files().cloned()) {
            let text = snapshot.read_working(&path)?.unwrap_or_default();
            snapshot.apply(&Edit { path, content: Content::Text(text) })?;
        }
        Pins::load(config, &snapshot)?.with_local_settings(&self.repo)
    }
}

fn setting<T>(
    name: &str,
    parse: fn(String) -> std::result::Result<T, String>,
) -> Result<Option<T>> {
    let parsed = std::env::var(name).ok().filter(|text| !text.is_empty()).map(parse).transpose();
    parsed.map_err(|fault| Error::invalid(fault).about(name))
}

fn parse_depth(text: String) -> std::result::Result<Option<u32>, String> {
    match text.parse() {
        Ok(commits @ 1..=1_000_000) => Ok(Some(commits)),
        _ if text == "all" => Ok(None),
        _ => Err(format!("expected a number of commits up to 1000000, or `all`, not `{text}`")),
    }
}
