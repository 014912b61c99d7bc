//! A commit's pins, and which repositories must stay out of what is released.

use std::sync::Arc;

use toml::Value;

use super::tree::Tree;
use crate::base::text::without_bom;
use crate::base::{Error, Result, Visibility};
use crate::config::{Config, FILE_NAME};
use crate::files::Fetch;
use crate::git::{Cache, Id, Remote, Snapshot, Url};
use crate::pins::{Pin, Pins, Project};

/// The policy of one commit.
pub struct Policy {
    pub snapshot: Snapshot,
    pub pins: Pins,
    /// What is private today is private in every revision.
    private_urls: Vec<Url>,
    /// What the private pins download.
    private_addresses: Vec<String>,
}

impl Policy {
    /// Fails if a submodule or a private pin can't be understood.
    pub fn at(project: &Project, commit: Id) -> Result<Policy> {
        let snapshot = project.repo.at(commit)?;
        let pins = Policy::pins_at(project, commit, &snapshot)?;
        for problem in &pins.problems {
            let is_private = pins
                .config
                .pins
                .get(problem.table.as_ref().unwrap_or(&problem.name))
                .is_some_and(|it| it.is_private());
            let is_declared =
                snapshot.sections()?.iter().any(|it| it.normal_path() == problem.path);
            if is_private || is_declared && snapshot.gitlink(&problem.path)?.is_some() {
                return Err(problem.error.clone().about(&problem.name));
            }
        }
        let private_urls = Policy::private_urls(project, &pins, &snapshot)?;
        let mut policy = Policy { snapshot, pins, private_urls, private_addresses: Vec::new() };
        for pin in &policy.pins.pins {
            if policy.is_private(&pin.source.url) {
                let written = pin.location.written_in(&policy.snapshot)?;
                let addresses =
                    written.iter().flat_map(|it| &it.fetches).flat_map(|it| &it.addresses);
                policy.private_addresses.extend(addresses.map(|address| address.text.clone()));
            }
        }
        Ok(policy)
    }

    /// Under the commit's own policy, since today's may list pins that an older commit lacks.
    pub fn pins_at(project: &Project, commit: Id, snapshot: &Snapshot) -> Result<Pins> {
        let config = if project.options.config.is_some() || commit == project.repo.head()? {
            project.committed_config(snapshot)?
        } else {
            Arc::new(Config::parse(FILE_NAME, &snapshot.read(FILE_NAME)?.unwrap_or_default())?)
        };
        Pins::load(config, snapshot)?.with_local_settings(&project.repo)
    }

    /// Those of `pins`, today's, and those of the snapshot's own policy, which `--config` can't undo.
    pub fn private_urls(project: &Project, pins: &Pins, snapshot: &Snapshot) -> Result<Vec<Url>> {
        let today = project.pins(&project.repo.index()?)?;
        let mut urls = [pins.private_urls(), today.private_urls()].concat();
        if project.options.config.is_some() {
            let own = Config::parse(FILE_NAME, &snapshot.read(FILE_NAME)?.unwrap_or_default())?;
            urls.extend(Pins::load(Arc::new(own), snapshot)?.private_urls());
        }
        Ok(urls)
    }

    fn is_private(&self, url: &Url) -> bool {
        self.private_urls.iter().any(|private| private.is_same_repository(url))
    }

    /// Whether it fetches a pin that the policy calls private.
    pub fn withholds(&self, fetch: &Fetch) -> bool {
        fetch.repository.as_ref().is_some_and(|url| self.is_private(url))
            || fetch.addresses.iter().any(|address| self.private_addresses.contains(&address.text))
    }

    pub fn remote_of(&self, cache: &Cache, pin: &Pin) -> Remote {
        if self.is_private(&pin.source.url) && !pin.is_private() {
            return cache.remote(&pin.source.url, Visibility::Private);
        }
        pin.remote(cache)
    }

    /// For a repository that something other than the policy names, and may call private.
    pub fn remote_at(&self, cache: &Cache, url: &Url, visibility: Visibility) -> Remote {
        if visibility == Visibility::Private || self.is_private(url) {
            return cache.remote(url, Visibility::Private);
        }
        let remote = cache.remote(url, Visibility::Public);
        let is_declared_public =
            |pin: &Pin| pin.source.is_declared_public && pin.source.url.is_same_repository(url);
        if self.pins.pins.iter().any(is_declared_public) {
            remote.declared_public()
        } else {
            remote
        }
    }
}

/// The pins that a dependency's own `pins.toml` calls private.
#[derive(Default)]
pub struct PrivateTables {
    /// The paths of submodules, and the names that CMake declares.
    names: Vec<String>,
    urls: Vec<Url>,
}

impl PrivateTables {
    /// It reads only these keys, since the file may be for another version of this program.
    pub fn of(tree: &Tree) -> Result<PrivateTables> {
        let bytes = tree.read(FILE_NAME, usize::MAX)?.unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let policy: toml::Table = without_bom(&text).parse().map_err(|_| {
            Error::invalid(format!("its {FILE_NAME} is not TOML, so its private pins are unknown"))
                .hint("pin a commit in which that file is sound")
        })?;
        let mut tables = PrivateTables::default();
        for (name, pin) in policy.get("pins").and_then(Value::as_table).into_iter().flatten() {
            if pin.get("private").and_then(Value::as_bool) == Some(true) {
                let declared = pin.get("file").and_then(|file| file.get("cmake"));
                let place = pin.get("path").or(declared).and_then(Value::as_str).unwrap_or(name);
                tables.names.push(place.trim_end_matches('/').to_lowercase());
                tables.urls.extend(pin.get("url").and_then(|url| url.as_str()?.parse().ok()));
            }
        }
        Ok(tables)
    }

    /// `name` is a submodule's path, or a declared name.
    pub fn has(&self, name: &str, url: Option<&Url>) -> bool {
        self.names.contains(&name.to_lowercase())
            || url.is_some_and(|url| self.urls.iter().any(|it| it.is_same_repository(url)))
    }
}
