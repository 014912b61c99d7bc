//! The record of a gate run. It is stored, so its format only ever gains optional keys.

use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::base::{Error, Exit, PublicView, Result, disk};
use crate::git::Id;

const VERSION: u32 = 1;
const SIZE_LIMIT: u64 = 64 << 20;

/// Safe to publish: a private build's cells have their outcome and their numbers, and no text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub version: u32,
    /// SHA-256 of the tested content.
    pub key: String,
    /// HEAD at the time. Any other commit with this key is covered as well.
    pub commit: Option<Id>,
    pub pins: IndexMap<String, Id>,
    /// The whole matrix, in order, whether or not a cell has run.
    pub cells: Vec<CellResult>,
}

/// What a receipt records of one cell.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CellResult {
    /// `build/check/value/…`.
    pub name: String,
    pub build: String,
    pub check: String,
    pub axes: IndexMap<String, String>,
    pub private: bool,
    pub outcome: Outcome,
    pub summary: String,
    pub failed: Vec<String>,
    pub retried: Vec<String>,
    pub said: Option<String>,
    pub metrics: Metrics,
    pub device: Option<String>,
    pub device_description: Option<String>,
    pub toolchain: Vec<String>,
    /// SHA-256, by path in the models folder.
    pub models: IndexMap<String, String>,
    /// The commit of the private tree, which names that tree's own pins.
    pub private_commit: Option<Id>,
    /// A digest of all that went into the run. `None` if the cell's program never started.
    pub inputs: Option<String>,
    pub finished: Option<jiff::Timestamp>,
    pub seconds: f64,
    /// The folder with the logs, under the gate's folder on the machine that ran it.
    pub log: Option<String>,
    pub log_tail: Option<String>,
    /// Tells one set of compilers and flags from another, on one machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toolchain_digest: Option<String>,
    /// Tells apart the values of the variables that were inputs. No secret is among them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment_digest: Option<String>,
    /// Tells one model of device from another, also where the description is withheld.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_digest: Option<String>,
    /// The accelerators' device files that its processes had open, if it was to prove any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub devices_opened: Vec<String>,
    /// The reply to each of the check's own prompts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replies: Vec<Vec<Token>>,
    /// Whether its failing cases may be named although its build is private.
    #[serde(skip)]
    pub has_public_cases: bool,
    /// Whether the summary only says which step of the build failed, and how it ended.
    #[serde(skip)]
    pub is_failed_step: bool,
    /// What its speed or its replies were compared with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    /// The speeds that neither a floor nor a baseline judged, or [`DRIFT`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unjudged: Vec<String>,
    /// Files that it could have read, though the key doesn't cover them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub untracked: Vec<String>,
    /// Its other runs on this content that passed or failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Attempt>,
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
}

/// The same cell's speeds or replies on other content.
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
        cells.into_iter().map(|cell| cell.outcome.verdict()).max().unwrap_or(Verdict::Incomplete)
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

impl Receipt {
    pub fn new(
        key: String,
        commit: Option<Id>,
        pins: IndexMap<String, Id>,
        cells: Vec<CellResult>,
    ) -> Receipt {
        Receipt { version: VERSION, key, commit, pins, cells }
    }

    pub fn parse(name: &str, text: &str) -> Result<Receipt> {
        #[derive(Deserialize)]
        #[serde(expecting = "a receipt")]
        struct Versioned {
            version: u32,
        }
        let parsed = disk::parse_json::<Receipt>(name, text);
        // A later version may not parse as this one, and its number is then the better message.
        let version = match &parsed {
            Ok(receipt) => receipt.version,
            Err(_) => disk::parse_json::<Versioned>(name, text)?.version,
        };
        match version {
            VERSION => parsed.map(Receipt::without_private_replies),
            other => Err(Error::invalid(format!("{name} is a receipt of version {other}"))
                .hint("upgrade onebit-pins")),
        }
    }

    /// Earlier releases stored them, and they must not be published again.
    fn without_private_replies(mut self) -> Receipt {
        for cell in self.cells.iter_mut().filter(|cell| cell.private) {
            cell.replies.clear();
            cell.baseline = cell.baseline.take().map(PublicView::public_view);
        }
        self
    }

    pub fn read(path: &Path) -> Result<Option<Receipt>> {
        if path.metadata().is_ok_and(|file| file.len() > SIZE_LIMIT) {
            return Err(Error::invalid(format!(
                "{} is over the limit of 64 MiB for a receipt",
                path.display()
            )));
        }
        disk::read(path)?.map(|text| Receipt::parse(&path.display().to_string(), &text)).transpose()
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(&self.cells)
    }

    pub fn cell(&self, name: &str) -> Option<&CellResult> {
        self.cells.iter().find(|cell| cell.name == name)
    }

    pub fn short_key(&self) -> String {
        self.key.chars().take(12).collect()
    }
}
