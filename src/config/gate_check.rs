//! A `[gate.checks.NAME]` table: what is run on each build, and how it is judged.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Globs, LinePattern, Span, template};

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
    /// A client of your own, against the server that `serve` starts.
    Served,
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
    /// served: the server, which is given `{port}`. The client in `run` gets `{url}`.
    #[serde(default)]
    pub serve: Vec<String>,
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
    /// chat: your own prompts, whose replies are compared with the baseline's.
    #[serde(default)]
    pub prompts: Vec<String>,
    /// chat: how many tokens of a reply must be as in the baseline. The default is 7.
    pub min_same_tokens: Option<usize>,
    /// chat: how far a token's log-probability may move from the baseline's. The default is 0.5.
    pub max_logprob_change: Option<f64>,
    /// chat: a cached reply may differ where the two best tokens are this close. The default is 1.
    pub near_tie: Option<f64>,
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
    /// Whether its result is compared with that of the merge base.
    pub fn has_baseline(&self) -> bool {
        self.kind == CheckKind::Bench || !self.prompts.is_empty()
    }

    /// The words of its own commands and environment.
    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.serve.iter().chain(&self.run).chain(self.env.values())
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
