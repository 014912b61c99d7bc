//! The registry of a repository that has no `pins.toml`, which `registry build` makes all the same.

use std::borrow::Cow;
use std::sync::Arc;

use super::Registry;
use crate::base::Result;
use crate::config::{Config, FILE_NAME, PinConfig, RegistryConfig};
use crate::git::Snapshot;
use crate::pins::{Pins, Project};

/// Where such a repository has llama.cpp.
const DEFAULT_SUBMODULE: &str = "third_party/llama.cpp";

/// The `[registry]` table that it is given, for a pin named `llama`.
pub const DEFAULT_TABLE: &str = include_str!("default.toml");

const DEFAULT_POLICY: &str =
    concat!("[pins.llama]\npath = \"third_party/llama.cpp\"\n", include_str!("default.toml"));

/// For the `registry` commands, which need no file to start from.
pub fn with_default_policy(mut project: Project) -> Result<Project> {
    let submodule = || project.repo.index_of(&[DEFAULT_SUBMODULE])?.gitlink(DEFAULT_SUBMODULE);
    if !project.config_path().exists() && submodule()?.is_some() {
        project.default_policy = DEFAULT_POLICY;
    }
    Ok(project)
}

/// `pins`, with the default `[registry]` if that is what made the file in `snapshot`.
pub fn with_implied<'a>(pins: &'a Pins, snapshot: &Snapshot) -> Result<Cow<'a, Pins>> {
    let has_policy = !pins.config.pins.is_empty() || !matches!(snapshot.entry(FILE_NAME), Ok(None));
    let is_possible = pins.config.registry.is_none() && !has_policy;
    let Some(pin) = pins.at_path(DEFAULT_SUBMODULE).filter(|_| is_possible) else {
        return Ok(Cow::Borrowed(pins));
    };
    let default = Config::parse("the default registry", DEFAULT_POLICY)?;
    let mut table = default.registry.unwrap_or_default();
    let file =
        snapshot.read(&table.path)?.and_then(|text| Registry::parse(&table.path, &text).ok());
    if !file.is_some_and(|file| has_backends_of(&file, &table)) {
        return Ok(Cow::Borrowed(pins));
    }
    for name in table.backends.iter_mut().filter_map(|backend| backend.pin.as_mut()) {
        name.clone_from(&pin.name);
    }
    let mut implied = pins.clone();
    let config = Arc::make_mut(&mut implied.config);
    config.pins.insert(pin.name.clone(), PinConfig::default());
    config.registry = Some(table);
    Ok(Cow::Owned(implied))
}

/// Another generator's file may have other backends, which a rebuild would drop.
fn has_backends_of(file: &Registry, table: &RegistryConfig) -> bool {
    let sources = table.pinned().map(|(backend, _)| backend.source());
    let listed: usize =
        table.backends.iter().flat_map(|it| &it.model_types).map(|it| it.len()).sum();
    let written: usize = file.architectures.values().map(|row| row.model_types.len()).sum();
    sources.eq(file.sources.keys().cloned()) && listed == written
}
