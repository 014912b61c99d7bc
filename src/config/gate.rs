//! The `[gate]` table: what is built, and what is run on each build.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{GateCheck, Globs, PinConfig, Span};
use crate::git::RepoPath;

/// The builds and checks that a moved pin must pass on real hardware.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GateConfig {
    /// Moving one of these needs a receipt. With no `pins` and no `paths`, every pin does.
    pub pins: Vec<String>,
    /// Changing one of these files needs a receipt too.
    pub paths: Globs,
    /// Files that no build or check reads, so that changing them keeps a receipt.
    pub ignore: Globs,
    /// `false` copies into the gate's tree every untracked file that git doesn't ignore.
    pub isolated: Option<bool>,
    /// Untracked files to copy into the gate's tree, ignored or not. They count as inputs.
    pub untracked: Globs,
    /// The submodules that a run checks out, the gated ones among them. The default is all.
    pub sources: Option<Vec<String>>,
    /// Whether their own submodules are checked out too. The default is true.
    pub recursive: Option<bool>,
    /// How many machines share a run in GitHub Actions. The default is 1.
    pub shards: Option<usize>,
    /// The labels of the runners for GitHub Actions. The default is `self-hosted`.
    pub runs_on: Vec<String>,
    /// The name of the commit status. The default is "hw-gate".
    pub status: Option<String>,
    /// Where `--record` writes. The default is "registry/checked.json".
    #[schemars(with = "Option<String>")]
    pub checked: Option<RepoPath>,
    /// Commands whose first line of output goes in the receipt, such as `["cc", "--version"]`.
    pub toolchain: Vec<Vec<String>>,
    /// For every build step and check.
    pub env: IndexMap<String, String>,
    /// Variables of ours that every command gets, beyond the base environment. `*` matches any text.
    pub pass_env: Globs,
    /// Exit codes of any step or check that mean the machine is at fault, and not the code.
    pub incomplete_exits: Vec<u8>,
    /// A command of your own that each check runs under.
    pub wrapper: Vec<String>,
    /// One lock for all devices, when their names stand for the same hardware.
    pub lock: Option<String>,
    /// By path in the models folder.
    pub models: IndexMap<String, Model>,
    pub builds: IndexMap<String, Build>,
    pub checks: IndexMap<String, GateCheck>,
}

/// What is known of a model file.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    /// The runner refuses a model with another digest. One that a pin lists needs none here.
    pub sha256: Option<String>,
    /// Its GGUF architecture, for `--record`.
    pub arch: Option<String>,
}

/// One way of building the sources.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Build {
    /// Argument lists, run in `{source}` with no shell.
    pub steps: Vec<Vec<String>>,
    /// Keeps its output out of every report. The default is true if it could read a private pin.
    pub private: Option<bool>,
    /// For a private build: the checks whose tests are public, so that failing cases may be named.
    pub public_cases: Vec<String>,
    pub env: IndexMap<String, String>,
    /// More variables of ours that its steps get.
    pub pass_env: Globs,
    /// For each step. The default is "4h".
    pub timeout: Option<Span>,
    /// More exit codes that mean the machine is at fault, for these steps.
    pub incomplete_exits: Vec<u8>,
}

impl Build {
    pub fn uses_private_tree(&self) -> bool {
        self.steps.iter().flatten().chain(self.env.values()).any(|word| word.contains("{private}"))
    }

    pub fn is_private(&self) -> bool {
        self.private == Some(true) || self.uses_private_tree()
    }
}

impl GateConfig {
    /// A gate with no builds runs its checks once, on this one, which has no steps.
    pub const ONLY_BUILD: &str = "default";

    /// Whether moving the pin of this name needs a receipt.
    pub fn gates(&self, pin: &str) -> bool {
        self.gates_every_pin() || self.pins.iter().any(|name| name == pin)
    }

    pub fn gates_every_pin(&self) -> bool {
        self.pins.is_empty() && self.paths.is_empty() && !self.checks.is_empty()
    }

    /// Whether the submodule of this name is in the gate's tree.
    pub fn has_source(&self, name: &str) -> bool {
        self.sources.as_ref().is_none_or(|sources| sources.iter().any(|it| it == name))
    }

    pub fn is_recursive(&self) -> bool {
        self.recursive.unwrap_or(true)
    }

    pub fn all_builds(&self) -> IndexMap<String, Build> {
        match self.builds.is_empty() {
            true => IndexMap::from([(GateConfig::ONLY_BUILD.to_owned(), Build::default())]),
            false => self.builds.clone(),
        }
    }

    /// Whether some command names `{private}`.
    pub fn uses_private_tree(&self) -> bool {
        let checks = self.checks.values().flat_map(GateCheck::words);
        self.builds.values().any(Build::uses_private_tree)
            || checks.chain(self.env.values()).any(|word| word.contains("{private}"))
    }

    /// The name of the pin that says which commit of the private tree belongs to this content.
    pub fn private_tree_pin<'a>(&self, pins: &'a IndexMap<String, PinConfig>) -> Option<&'a str> {
        // CMake fetches what it declares, in every build.
        let is_it = |(name, pin): &(&String, &PinConfig)| {
            let is_apart = pin.file.as_ref().is_some_and(|file| file.cmake.is_none());
            pin.is_private() && is_apart && self.gates(name)
        };
        pins.iter().find(is_it).map(|(name, _)| &**name)
    }

    /// Whether any build could read the pin: it is checked out, or a step may fetch it. The pin
    /// that `{private}` stands for is handed only to the builds that are private already.
    pub fn exposes(&self, name: &str, pins: &IndexMap<String, PinConfig>) -> bool {
        match pins.get(name).and_then(PinConfig::kept_in) {
            None => self.has_source(name),
            Some(_) => !(self.uses_private_tree() && self.private_tree_pin(pins) == Some(name)),
        }
    }

    /// Makes each build private that could read a private pin, unless it says otherwise.
    pub(super) fn guard_private_sources(&mut self, pins: &IndexMap<String, PinConfig>) {
        if pins.iter().any(|(name, pin)| pin.is_private() && self.exposes(name, pins)) {
            self.builds = self.all_builds();
            for build in self.builds.values_mut().filter(|build| !build.is_private()) {
                build.private.get_or_insert(true);
            }
        }
    }

    /// A gated submodule that `sources` leaves out, and that would thus be tested at any commit.
    pub fn unbuilt_pin(&self, pins: &IndexMap<String, PinConfig>) -> Option<&String> {
        let sources = self.sources.as_ref()?;
        let is_submodule = |name: &str| pins.get(name).is_some_and(|pin| pin.kept_in().is_none());
        self.pins.iter().find(|name| is_submodule(name) && !sources.contains(name))
    }

    /// Whether `model` is a golden in the models folder, whose digest the policy doesn't give.
    pub fn is_unguarded_golden(&self, model: &str) -> bool {
        let writes = self.checks.values().flat_map(|it| &it.record).flat_map(|it| &it.writes);
        let globs = writes.filter_map(|it| it.strip_prefix("{models}/"));
        let globs: Vec<String> =
            globs.map(|it| super::template::fill(it, |_| Some("*".to_owned()))).collect();
        self.models.get(model).is_none_or(|it| it.sha256.is_none())
            && Globs::try_from(globs).is_ok_and(|globs| globs.matches(model))
    }

    /// The goldens that are in the repository.
    pub fn goldens(&self) -> Vec<Globs> {
        let records = self.checks.values().filter_map(|check| check.record.as_ref());
        records.filter_map(|record| record.globs(|_| Some("*".to_owned())).ok()).collect()
    }

    pub fn checked_path(&self) -> RepoPath {
        self.checked.clone().unwrap_or(RepoPath::known("registry/checked.json"))
    }

    pub fn status_name(&self) -> &str {
        self.status.as_deref().unwrap_or("hw-gate")
    }
}
