//! The `[registry]` table.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::git::RepoPath;

/// The generated list of the model architectures that each backend accepts.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RegistryConfig {
    #[schemars(with = "String")]
    pub path: RepoPath,
    /// The classes that a person reviewed and found to be no alias of a known architecture.
    #[schemars(with = "String")]
    pub significant: RepoPath,
    /// In the order that rows list them.
    pub backends: Vec<Backend>,
}

impl Default for RegistryConfig {
    fn default() -> RegistryConfig {
        RegistryConfig {
            path: RepoPath::known("registry/architectures.json"),
            significant: RepoPath::known("registry/significant.json"),
            backends: Vec::new(),
        }
    }
}

/// Either a pinned llama.cpp tree (`pin`) or a fixed table (`model_types`).
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Backend {
    pub name: String,
    pub pin: Option<String>,
    /// The pin's key under "sources". The default is "llama.cpp (NAME)".
    pub source: Option<String>,
    /// Hugging Face architecture = model type.
    pub model_types: Option<IndexMap<String, String>>,
}

impl Backend {
    pub fn source(&self) -> String {
        self.source.clone().unwrap_or_else(|| format!("llama.cpp ({})", self.name))
    }
}

impl RegistryConfig {
    /// The backends that are read from a pin, each with that pin's name.
    pub fn pinned(&self) -> impl Iterator<Item = (&Backend, &str)> {
        self.backends.iter().filter_map(|backend| Some((backend, backend.pin.as_deref()?)))
    }
}
