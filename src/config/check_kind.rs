//! The kinds of check, each with the keys that only it has.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Globs;

/// Which judge reads a check's output.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum CheckKind {
    /// test-backend-ops.
    Ops(CaseRules),
    /// Any program: exit 0 passes, and 77 is a skip.
    Script {},
    /// An OpenAI-style server, which is given `{port}`.
    Chat(ChatRules),
    /// A client of your own, against a server of your own.
    Served {
        /// The server, which is given `{port}`. The client in `run` gets `{url}`.
        #[serde(default)]
        serve: Vec<String>,
    },
    /// llama-bench, with `-o json` or `-o jsonl`.
    Bench(SpeedRules),
    /// llama-perplexity, with `--kl-divergence`.
    Kld(KldLimits),
    /// ctest, with `--output-junit {junit}`.
    Ctest(CaseRules),
}

/// For a program that runs many named cases.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CaseRules {
    /// The fewest tests that must run.
    pub min_tests: Option<usize>,
    /// How many retries the cases under `flaky` earn. The default is 2.
    pub retries: Option<usize>,
    /// ctest: tests that may fail.
    pub known_failures: Globs,
    /// Cases that may be skipped or unsupported, although they ran at the base.
    pub may_skip: Cases,
}

/// What a chat server is asked, and how far its replies may move.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChatRules {
    /// How often the question is asked; the answers must agree. The default is 2.
    pub repeats: Option<usize>,
    /// Also hides a code in a prompt of at least this many tokens, and wants it back.
    pub long_prompt_tokens: Option<usize>,
    /// Your own prompts, whose replies are compared with the baseline's.
    pub prompts: Vec<String>,
    /// How many tokens of a reply must be as in the baseline. The default is 7.
    pub min_same_tokens: Option<usize>,
    /// How far a token's log-probability may move from the baseline's. The default is 0.5.
    pub max_logprob_change: Option<f64>,
    /// A cached reply may differ where the two best tokens are this close. The default is 1.
    pub near_tie: Option<f64>,
}

/// How slow a benchmark may be.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SpeedRules {
    /// The least tokens a second, by test, such as `{ pp512 = 700 }`.
    pub floor: IndexMap<String, f64>,
    /// How many times slower than the baseline is still a pass. The default is 1.1.
    pub max_slowdown: Option<f64>,
}

/// How far a model's predictions may be from the reference.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KldLimits {
    /// The limit of the mean. The default is 0.01.
    pub max_mean_kld: Option<f64>,
    /// The limit of the 99th percentile. The default is 0.2.
    pub max_p99_kld: Option<f64>,
    /// The least percentage of same top tokens. The default is 95.
    pub min_same_top: Option<f64>,
}

/// Some cases by name, or `true` for whatever fails.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected `true`, or a list of globs")]
pub enum Cases {
    All(bool),
    Named(Globs),
}

impl Default for Cases {
    fn default() -> Cases {
        Cases::All(false)
    }
}

impl Cases {
    pub fn is_all(&self) -> bool {
        matches!(self, Cases::All(true))
    }

    /// Whether the list has this case. `true` names none.
    pub fn names(&self, case: &str) -> bool {
        matches!(self, Cases::Named(list) if list.matches_case(case))
    }

    pub fn includes(&self, case: &str) -> bool {
        self.is_all() || self.names(case)
    }
}

impl SpeedRules {
    pub fn allowed_slowdown(&self) -> f64 {
        self.max_slowdown.unwrap_or(1.1)
    }
}

impl CheckKind {
    /// As pins.toml spells it.
    pub fn name(&self) -> &'static str {
        match self {
            CheckKind::Ops(_) => "ops",
            CheckKind::Script {} => "script",
            CheckKind::Chat(_) => "chat",
            CheckKind::Served { .. } => "served",
            CheckKind::Bench(_) => "bench",
            CheckKind::Kld(_) => "kld",
            CheckKind::Ctest(_) => "ctest",
        }
    }

    /// Whether the program's output says which device did the work.
    pub fn names_its_device(&self) -> bool {
        matches!(self, CheckKind::Ops(_) | CheckKind::Bench(_))
    }

    pub fn case_rules(&self) -> Option<&CaseRules> {
        match self {
            CheckKind::Ops(rules) | CheckKind::Ctest(rules) => Some(rules),
            _ => None,
        }
    }

    /// The server of a `served` check, or nothing.
    pub fn serve(&self) -> &[String] {
        if let CheckKind::Served { serve } = self { serve } else { &[] }
    }
}
