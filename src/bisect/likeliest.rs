//! The commits and pins that a search lists as likeliest.

use indexmap::IndexMap;
use serde::Serialize;

use crate::git::Commit;
use crate::pins::Pin;

const LISTED: usize = 5;

/// A commit, and the probability that it is the first bad one.
#[derive(Clone, Serialize)]
pub struct LikelyCommit {
    pub pin: String,
    pub commit: Commit,
    pub probability: f64,
}

/// Where the fault probably is. What the pins leave of 100 % is the chance that none is to blame.
#[derive(Clone, Serialize)]
pub struct Likeliest {
    #[serde(rename = "likeliest")]
    pub commits: Vec<LikelyCommit>,
    /// By pin, the probability of all its commits together.
    #[serde(rename = "likeliest_pins")]
    pub pins: IndexMap<String, f64>,
}

/// A pin's commits from its good one on, and the probability of each to be the first bad one.
pub struct PinChances<'a> {
    pub pin: &'a Pin,
    pub line: Vec<Commit>,
    pub chances: Vec<f64>,
}

impl PinChances<'_> {
    pub fn total(&self) -> f64 {
        self.chances.iter().sum()
    }
}

impl Likeliest {
    pub fn of(pins: &[PinChances<'_>]) -> Likeliest {
        let mut commits = Vec::new();
        for PinChances { pin, line, chances } in pins {
            for (commit, &probability) in line.iter().zip(chances).skip(1) {
                commits.push(LikelyCommit {
                    pin: pin.name.clone(),
                    commit: commit.clone(),
                    probability,
                });
            }
        }
        commits.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        commits.truncate(LISTED);
        Likeliest {
            commits,
            pins: pins.iter().map(|it| (it.pin.name.clone(), it.total())).collect(),
        }
    }
}
