//! What a receipt records of one cell: the conditions that it ran under, and what was measured.

use std::ops::Deref;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::CaseSet;
use crate::base::Exit;
use crate::gate::matrix::Cell;
use crate::git::Id;

/// What a receipt records of one cell. It reads as its measurement.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CellResult {
    /// `build/check/value/…`.
    pub name: String,
    pub build: String,
    pub check: String,
    pub axes: IndexMap<String, String>,
    pub private: bool,
    /// Whether its failing cases may be named although its build is private.
    #[serde(skip)]
    pub has_public_cases: bool,
    #[serde(flatten)]
    pub measurement: Measurement,
    #[serde(flatten)]
    pub conditions: Conditions,
    /// Its other runs on this content that passed or failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Attempt>,
}

/// What a cell has from the machine. All of it is known before the cell runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Conditions {
    pub device: Option<String>,
    pub toolchain: Vec<String>,
    /// SHA-256, by path in the models folder.
    pub models: IndexMap<String, String>,
    /// The commit of the private tree, which names that tree's own pins.
    pub private_commit: Option<Id>,
    /// A digest of all that goes into the run. It means something only on its own machine.
    pub inputs: Option<String>,
    /// A random name for the gate's folder. Receipts before 0.3.0 have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// Tells one set of compilers, flags and outside headers from another, on one machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toolchain_digest: Option<String>,
    /// Tells apart the values of the variables that are inputs. No secret is among them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment_digest: Option<String>,
    /// Files that it can read, though the key doesn't cover them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub untracked: Vec<String>,
    /// Whether nested submodules are checked out.
    #[serde(skip_serializing_if = "is_default")]
    pub recursive: bool,
}

/// How a run of a cell ended, its expectation taken into account.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurement {
    pub outcome: Outcome,
    /// One line, of at most 200 characters.
    pub summary: String,
    /// Failed cases or steps, by name.
    pub failed: Vec<String>,
    /// Flaky cases that failed and were tried again.
    pub retried: Vec<String>,
    /// What the model answered.
    pub said: Option<String>,
    pub metrics: Metrics,
    /// The hardware, as the program describes it.
    pub device_description: Option<String>,
    pub finished: Option<jiff::Timestamp>,
    pub seconds: f64,
    /// The folder with the logs, under the gate's folder on the machine that ran it.
    pub log: Option<String>,
    /// Unless it passed: the lines that failed, or else the end of the output. At most 8 KiB.
    pub log_tail: Option<String>,
    /// Whether its build failed, so that its program never started.
    #[serde(skip_serializing_if = "is_default")]
    pub unbuilt: bool,
    /// Whether it is a failure that the check's `flaky` allows for.
    #[serde(skip_serializing_if = "is_default")]
    pub known_flaky: bool,
    /// Tells one model of device from another, also where the description is withheld.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_digest: Option<String>,
    /// The accelerators' device files that its processes had open, if it was to prove any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub devices_opened: Vec<String>,
    /// The reply to each of the check's own prompts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replies: Vec<Vec<Token>>,
    /// The cases that ran.
    #[serde(skip_serializing_if = "CaseSet::is_empty")]
    pub ran: CaseSet,
    /// Their names, unless there are very many.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ran_names: Vec<String>,
    /// How many of the base's cases or speeds it no longer has at all.
    #[serde(skip_serializing_if = "is_default")]
    pub gone: usize,
    /// The names of the first of those, where they are known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gone_names: Vec<String>,
    /// How many cases were skipped or unsupported.
    #[serde(skip_serializing_if = "is_default")]
    pub skipped: usize,
    /// Their names, which only the run that saw them needs.
    #[serde(skip)]
    pub skipped_names: Vec<String>,
    /// What its speed, its replies or its cases were compared with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    /// The key of the run's merge base, even if that gave it nothing to be compared with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_key: Option<String>,
    /// The speeds that neither a floor nor a baseline judged, or [`DRIFT`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unjudged: Vec<String>,
    /// Whether some speed is, or may be, over the allowed slowdown from the baseline.
    #[serde(skip)]
    pub may_be_slower: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// One run of a cell that passed or failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    pub outcome: Outcome,
    pub summary: String,
    pub private_commit: Option<Id>,
    pub finished: Option<jiff::Timestamp>,
    pub seconds: f64,
    pub log: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<String>,
    /// This and the next two are parts of `inputs`, which say what has changed since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toolchain_digest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment_digest: Option<String>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub models: IndexMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub known_flaky: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_aside: Option<SetAside>,
}

/// A person's word that a failure was the machine's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetAside {
    pub by: String,
    pub why: String,
    pub at: jiff::Timestamp,
}

/// The same cell's speeds, replies or cases on other content.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Baseline {
    pub key: String,
    /// It is valid only for a device with this digest. `None` stands for any.
    pub device_digest: Option<String>,
    pub metrics: Metrics,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replies: Vec<Vec<Token>>,
}

/// Stands for the replies of a cell, among what was not judged.
pub const DRIFT: &str = "drift";

/// One token of a reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Token {
    /// Tells tokens apart, also where their text is cut inside a character.
    pub digest: String,
    pub text: Option<String>,
    pub logprob: f64,
}

/// By name.
pub type Metrics = IndexMap<String, Metric>;

/// A finite number that a cell measured, such as `pp512` or `mean KLD`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    pub value: f64,
    /// "tok/s" for a speed, "%" or nothing.
    pub unit: String,
    /// The repeats that `value` is the median of.
    #[serde(default)]
    pub samples: Vec<f64>,
    /// A speed's standard error as a fraction of it, if the samples come from several runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<f64>,
}

/// How a cell ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Pass,
    /// Failed with the message that it must fail with.
    Refused,
    /// Failed in the way that it is known to.
    KnownFailure,
    /// A known failure that passed.
    Fixed,
    Fail,
    /// The machine couldn't run it, or it measured nothing.
    Incomplete,
    #[default]
    NotRun,
}

/// Ordered so that the greatest of several is the verdict of them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    Incomplete,
    Fail,
}

impl Outcome {
    pub fn verdict(self) -> Verdict {
        match self {
            Outcome::Pass | Outcome::Refused | Outcome::KnownFailure | Outcome::Fixed => {
                Verdict::Pass
            }
            Outcome::Fail => Verdict::Fail,
            Outcome::Incomplete | Outcome::NotRun => Verdict::Incomplete,
        }
    }

    /// Whether the program did its work, as opposed to failing as expected.
    pub fn worked(self) -> bool {
        matches!(self, Outcome::Pass | Outcome::Fixed)
    }

    pub fn name(self) -> &'static str {
        match self {
            Outcome::Pass => "pass",
            Outcome::Refused => "refused",
            Outcome::KnownFailure => "known failure",
            Outcome::Fixed => "pass, though known to fail",
            Outcome::Fail => "fail",
            Outcome::Incomplete => "incomplete",
            Outcome::NotRun => "not run",
        }
    }
}

impl Verdict {
    /// No cells at all is not a pass.
    pub fn of<'a>(cells: impl IntoIterator<Item = &'a CellResult>) -> Verdict {
        cells.into_iter().map(CellResult::verdict).max().unwrap_or(Verdict::Incomplete)
    }

    pub fn name(self) -> &'static str {
        match self {
            Verdict::Pass => "pass",
            Verdict::Incomplete => "incomplete",
            Verdict::Fail => "fail",
        }
    }

    pub fn exit(self) -> Exit {
        match self {
            Verdict::Pass => Exit::Fine,
            Verdict::Incomplete => Exit::CannotTell,
            Verdict::Fail => Exit::Finding,
        }
    }
}

impl Deref for CellResult {
    type Target = Measurement;

    fn deref(&self) -> &Measurement {
        &self.measurement
    }
}

impl CellResult {
    pub fn not_run(cell: &Cell<'_>) -> CellResult {
        CellResult {
            name: cell.name.clone(),
            build: cell.build.clone(),
            check: cell.check_name.to_owned(),
            axes: cell.named_axes(),
            has_public_cases: cell.has_public_cases,
            private: cell.is_private,
            conditions: Conditions { device: cell.device(), ..Conditions::default() },
            ..CellResult::default()
        }
    }
}

impl Conditions {
    /// Whether a result under these conditions can be compared with one under `now`.
    pub fn are_like(&self, now: &Conditions) -> bool {
        // Earlier releases didn't record the digests.
        let agrees = |then: &Option<String>, now: &Option<String>| then.is_none() || then == now;
        self.device == now.device
            && self.toolchain == now.toolchain
            && self.models == now.models
            && self.private_commit == now.private_commit
            && agrees(&self.toolchain_digest, &now.toolchain_digest)
            && agrees(&self.environment_digest, &now.environment_digest)
    }
}

impl Measurement {
    pub fn new(outcome: Outcome, summary: impl Into<String>) -> Measurement {
        Measurement { outcome, summary: summary.into(), ..Measurement::default() }
    }

    pub fn incomplete(summary: impl ToString) -> Measurement {
        Measurement::new(Outcome::Incomplete, summary.to_string())
    }

    /// The key of the content that it was judged against.
    pub fn judged_against(&self) -> Option<&str> {
        self.base_key.as_deref().or(self.baseline.as_ref().map(|it| &*it.key))
    }

    /// Whether it passed or failed.
    pub fn is_conclusive(&self) -> bool {
        self.outcome.verdict() != Verdict::Incomplete
    }
}

impl Baseline {
    /// Whether it is valid for the device with this digest.
    pub fn fits(&self, device_digest: Option<&str>) -> bool {
        self.device_digest.is_none() || self.device_digest.as_deref() == device_digest
    }

    /// Its speeds, if they are valid for the device that a program describes in these words.
    pub fn on(&self, description: Option<&str>) -> Option<&Metrics> {
        self.fits(description.map(device_digest).as_deref()).then_some(&self.metrics)
    }
}

/// Short, and the same however the description is spaced.
pub fn device_digest(description: &str) -> String {
    hex::encode(&Sha256::digest(description.split_whitespace().collect::<String>())[..8])
}
