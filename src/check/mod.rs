//! Judges a change against its base: a file per rule, one [`Finding`] type.

pub mod audit;
mod change;
pub mod changes;
mod companions;
mod direction;
mod finding;
pub mod gate;
mod groups;
pub mod headers;
mod held_partner;
mod holds;
mod landing;
mod local_urls;
mod locations;
mod pair;
mod past_moves;
pub mod planned;
mod policy;
mod reachable;
pub mod registry;
mod symbols;
pub mod tags;
mod values;

use serde::Serialize;

pub use change::{Change, Range};
pub use finding::{Finding, FindingBuilder, Outcome};
pub use landing::{Landing, Moved};
pub use registry::REMOVAL_TRAILER;

use crate::base::{Exit, Result, parallel};
use crate::gate::Receipt;
use crate::git::Id;
use crate::pins::{Area, Move, Project};
use crate::registry::Diff;

/// What to judge, and what is allowed.
#[derive(Clone, Default)]
pub struct Request {
    pub range: Range,
    pub allow_rollback: bool,
    pub allow_policy_change: bool,
    pub require_gate: bool,
    /// Whether to sort the gained commits by the folders that they touch, which fetches their trees.
    pub finds_areas: bool,
}

/// The result of every rule for one change.
#[derive(Serialize)]
pub struct Check {
    pub verdict: Verdict,
    pub base: Id,
    /// `None` stands for the index.
    pub head: Option<Id>,
    pub moves: Vec<Move>,
    pub registry: Option<Diff>,
    pub rules: Vec<Finding>,
    /// What a reader might take for granted, and shouldn't.
    pub not_verified: Vec<String>,
    /// The gate's results for this content, if it has run.
    #[serde(skip)]
    pub receipt: Option<Receipt>,
    /// For each of `moves`. Empty where they are unknown.
    #[serde(skip)]
    pub areas: Vec<Vec<Area>>,
    /// Whether the two sides have the same files.
    #[serde(skip)]
    pub is_empty: bool,
}

/// The worst outcome among the rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Ready,
    NotReady,
    CannotTell,
}

impl Check {
    pub fn run(project: &Project, request: &Request) -> Result<Check> {
        let cache = project.cache()?;
        let mut change = Change::read(project, &request.range, request.allow_policy_change)?;
        local_urls::use_other_protocols(&mut change)?;
        let landing = change.landing();
        cache.retry_if_damaged(|| {
            let (direction, moves) = direction::judge(&change, request.allow_rollback);
            let (registry_rule, registry) = registry::judge(&change);
            let evidence = gate::evidence(project, &change);
            let coverage = evidence.as_ref().and_then(|found| found.as_ref().ok());
            let mut rules = vec![
                direction,
                reachable::judge(&landing),
                pair::judge(&landing),
                symbols::judge(&landing),
                registry_rule,
                companions::judge(&change, coverage),
                policy::judge(&change, request.allow_policy_change),
                holds::judge(&change),
                headers::judge(&change),
                gate::judge(&change, evidence.as_ref(), request.require_gate),
            ];
            rules.extend(values::judge(&change, request.allow_rollback));
            let occasional =
                [groups::judge(&landing), tags::judge(&landing, request.allow_rollback)];
            rules.extend(occasional.into_iter().filter(|it| it.outcome != Outcome::NotApplicable));
            policy::advise_on(&mut rules, &change);
            let mut not_verified: Vec<String> =
                rules.iter().flat_map(|rule| rule.not_verified.clone()).collect();
            if !change.moved.is_empty() {
                if !coverage.is_some_and(crate::gate::Coverage::has_run) {
                    not_verified.insert(
                        0,
                        "No hardware run at these pins: nothing here was built or run.".to_owned(),
                    );
                }
                not_verified.extend(
                    cache
                        .transport()
                        .offline
                        .then(|| "This run was offline: refs are as last fetched.".to_owned()),
                );
            }
            let verdict = match Exit::worst(rules.iter().map(|rule| rule.outcome.exit())) {
                Exit::Fine => Verdict::Ready,
                Exit::Finding => Verdict::NotReady,
                Exit::CannotTell => Verdict::CannotTell,
            };
            let areas = parallel::map(&moves, |step| {
                let pin = change.policy.pin(&step.pin).ok().filter(|_| request.finds_areas)?;
                // They are only for reading.
                Area::fetch_all(cache, pin, &step.gained).ok()
            });
            Ok(Check {
                receipt: coverage.filter(|it| it.has_run()).map(|it| it.receipt.clone()),
                areas: areas.into_iter().map(Option::unwrap_or_default).collect(),
                is_empty: change.is_empty(),
                verdict,
                base: change.base_commit,
                head: change.head_commit,
                moves,
                registry,
                rules,
                not_verified,
            })
        })
    }

    pub fn exit(&self) -> Exit {
        Exit::worst(self.rules.iter().map(|rule| rule.outcome.exit()))
    }
}
