//! The `[gate]` table: what is built, and what is run on each build.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Globs, PinConfig, Span};
use crate::git::RepoPath;

/// The builds and checks that a moved pin must pass on real hardware.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GateConfig {
    /// Moving one of these needs a receipt.
    pub pins: Vec<String>,
    /// Builds in a tree of the gate's own, made from the tracked files and the pins.
    pub isolated: bool,
    /// The submodules that a run checks out, the gated ones among them. The default is all.
    pub sources: Option<Vec<String>>,
    /// Whether their own submodules are checked out too.
    pub recursive: bool,
    /// How many machines share a run in GitHub Actions. The default is 1.
    pub shards: Option<usize>,
    /// The name of the commit status. The default is "hw-gate".
    pub status: Option<String>,
    /// Where `--record` writes. The default is "registry/checked.json".
    #[schemars(with = "Option<String>")]
    pub checked: Option<RepoPath>,
    /// Commands whose first line of output goes in the receipt, such as `["cc", "--version"]`.
    pub toolchain: Vec<Vec<String>>,
    /// For every build step and check.
    pub env: IndexMap<String, String>,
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
    /// The runner refuses a model with another digest.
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
    /// Keeps its output out of every report. Using `{private}` implies it.
    pub private: bool,
    pub env: IndexMap<String, String>,
    /// For each step. The default is "4h".
    pub timeout: Option<Span>,
    /// More exit codes that mean the machine is at fault, for these steps.
    pub incomplete_exits: Vec<u8>,
}

/// Which judge reads a check's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckKind {
    /// test-backend-ops.
    Ops,
    /// Any program: exit 0 passes, and 77 is a skip.
    Script,
    /// An OpenAI-style server, which is given `{port}`.
    Chat,
    /// llama-bench, with `-o json` or `-o jsonl`.
    Bench,
    /// llama-perplexity, with `--kl-divergence`.
    Kld,
    /// ctest, with `--output-junit {junit}`.
    Ctest,
}

/// Runs once per build and per combination of its matrix.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GateCheck {
    pub kind: CheckKind,
    /// An argument list, run in `{source}` with no shell.
    pub run: Vec<String>,
    /// The default is every build.
    pub builds: Option<Vec<String>>,
    /// Axis = values. Each axis is a placeholder, and a value may be a list of arguments.
    #[serde(default)]
    pub matrix: IndexMap<String, Vec<Words>>,
    /// Combinations to leave out, by axis or by `build`.
    #[serde(default)]
    pub exclude: Vec<IndexMap<String, Words>>,
    /// The device that must do the work. The default is the matrix's `device`.
    pub device: Option<String>,
    /// The default is "30m".
    pub timeout: Option<Span>,
    #[serde(default)]
    pub env: IndexMap<String, String>,
    /// In place of the gate's wrapper.
    pub wrapper: Option<Vec<String>>,
    /// More exit codes that mean the machine is at fault, for this check.
    #[serde(default)]
    pub incomplete_exits: Vec<u8>,
    /// A cell is incomplete unless its processes are seen to open an accelerator.
    #[serde(default)]
    pub prove_device: bool,
    /// Cells that aren't expected to pass.
    #[serde(default)]
    pub expect: Vec<Expect>,
    /// ops, ctest: the fewest tests that must run.
    pub min_tests: Option<usize>,
    /// ops, ctest: cases that are known to fail now and then. Only these earn a retry.
    #[serde(default)]
    pub flaky: Globs,
    /// ops, ctest: how many retries they earn. The default is 2.
    pub retries: Option<usize>,
    /// ctest: tests that may fail.
    #[serde(default)]
    pub known_failures: Globs,
    /// chat: how often the question is asked; the answers must agree. The default is 2.
    pub repeats: Option<usize>,
    /// chat: also hides a code in a prompt of at least this many tokens, and wants it back.
    pub long_prompt_tokens: Option<usize>,
    /// bench: the least tokens a second, by test, such as `{ pp512 = 700 }`.
    #[serde(default)]
    pub floor: IndexMap<String, f64>,
    /// bench: how many times slower than the baseline run is still a pass. The default is 2.
    pub max_slowdown: Option<f64>,
    /// kld: the limit of the mean. The default is 0.01.
    pub max_mean_kld: Option<f64>,
    /// kld: the limit of the 99th percentile. The default is 0.2.
    pub max_p99_kld: Option<f64>,
    /// kld: the least percentage of same top tokens. The default is 95.
    pub min_same_top: Option<f64>,
}

/// One argument, or several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub enum Words {
    One(String),
    Many(Vec<String>),
}

impl Words {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Words::One(word) => std::slice::from_ref(word),
            Words::Many(words) => words,
        }
    }

    pub fn joined(&self) -> String {
        self.as_slice().join(" ")
    }
}

/// Has either `refused` or `fails_with`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expect {
    /// The cells that it is about, by axis or by `build`. The default is all.
    #[serde(default)]
    pub when: IndexMap<String, Words>,
    /// The cell must fail, and say this. Passing is a failure.
    pub refused: Option<String>,
    /// A known failure: the cell may fail if it says this.
    pub fails_with: Option<String>,
    /// The reason for a known failure.
    pub why: Option<String>,
}

impl Build {
    pub fn uses_private_tree(&self) -> bool {
        self.steps.iter().flatten().chain(self.env.values()).any(|word| word.contains("{private}"))
    }

    pub fn is_private(&self) -> bool {
        self.private || self.uses_private_tree()
    }
}

impl GateConfig {
    /// A gate with no builds runs its checks once, on this one, which has no steps.
    pub const ONLY_BUILD: &str = "default";

    pub fn all_builds(&self) -> IndexMap<String, Build> {
        match self.builds.is_empty() {
            true => IndexMap::from([(GateConfig::ONLY_BUILD.to_owned(), Build::default())]),
            false => self.builds.clone(),
        }
    }

    /// Any build can print a private submodule's text, unless the policy says which ones do.
    pub(super) fn guard_private_sources(&mut self, pins: &IndexMap<String, PinConfig>) {
        let is_source = |name: &String| self.sources.as_ref().is_none_or(|it| it.contains(name));
        let has_one =
            pins.iter().any(|(name, pin)| pin.private && pin.file.is_none() && is_source(name));
        if has_one && !self.builds.values().any(Build::is_private) {
            self.builds = self.all_builds();
            self.builds.values_mut().for_each(|build| build.private = true);
        }
    }

    /// A gated submodule that `sources` leaves out, and that would thus be tested at any commit.
    pub fn unbuilt_pin(&self, pins: &IndexMap<String, PinConfig>) -> Option<&String> {
        let sources = self.sources.as_ref()?;
        let is_submodule = |name: &str| pins.get(name).is_none_or(|pin| pin.file.is_none());
        self.pins.iter().find(|name| is_submodule(name) && !sources.contains(name))
    }

    pub fn checked_path(&self) -> RepoPath {
        self.checked.clone().unwrap_or(RepoPath::known("registry/checked.json"))
    }

    pub fn status_name(&self) -> &str {
        self.status.as_deref().unwrap_or("hw-gate")
    }
}
