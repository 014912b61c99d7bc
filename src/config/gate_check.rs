//! A `[gate.checks.NAME]` table: what is run on each build, and how it is judged.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cases, CheckKind, Globs, LinePattern, Span, template};

/// Runs once per build and per combination of its matrix.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GateCheck {
    #[serde(flatten)]
    pub kind: CheckKind,
    /// An argument list, run in `{source}` with no shell.
    pub run: Vec<String>,
    pub record: Option<Record>,
    pub log: Option<LogRules>,
    /// The gated pins that it is for. The default is all of them.
    pub pins: Option<Vec<String>>,
    /// Cells listed one by one. Each key is a placeholder, and `name` names the cell.
    #[serde(default)]
    pub rows: Vec<IndexMap<String, Words>>,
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
    /// More variables of ours that its commands get.
    #[serde(default)]
    pub pass_env: Globs,
    /// In place of the gate's wrapper.
    pub wrapper: Option<Vec<String>>,
    /// More exit codes that mean the machine is at fault, for this check.
    #[serde(default)]
    pub incomplete_exits: Vec<u8>,
    /// Whether a cell must be seen to open an accelerator. The default is true if it names one,
    /// unless its kind shows the device in its output.
    pub prove_device: Option<bool>,
    /// Cells that aren't expected to pass.
    #[serde(default)]
    pub expect: Vec<Expect>,
    /// Cases that may fail and then pass. `true` stands for any failure.
    #[serde(default)]
    pub flaky: Cases,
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

/// How a check's goldens are made, by `gate run --record-goldens`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Record {
    /// In place of the check's own `run`. A server is started for it as usual.
    pub run: Vec<String>,
    /// The files to keep: globs in the repository, or single files under `{models}`.
    pub writes: Vec<String>,
}

/// Regular expressions for the lines that a cell's programs print.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LogRules {
    /// Each must match some line.
    pub must: Vec<LinePattern>,
    /// None may match any line.
    pub must_not: Vec<LinePattern>,
}

impl GateCheck {
    /// The words of its own commands and environment.
    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.kind.serve().iter().chain(&self.run).chain(self.env.values())
    }
}

impl Record {
    /// Those of `writes` that are in the repository, with `value` for each placeholder.
    pub fn globs(&self, value: impl Fn(&str) -> Option<String>) -> Result<Globs, String> {
        let own = self.writes.iter().filter(|it| !it.starts_with("{models}/"));
        let plain = own.map(|it| it.trim_start_matches("{source}/").trim_start_matches("./"));
        plain.map(|it| template::fill(it, &value)).collect::<Vec<_>>().try_into()
    }
}
