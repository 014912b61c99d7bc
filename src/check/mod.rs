//! Judges a change against its base: a file per rule, one [`Finding`] type.

mod advisories;
pub mod audit;
mod change;
pub mod changes;
mod companions;
mod digests;
mod direction;
mod finding;
mod floating;
pub mod gate;
pub mod generated;
mod groups;
pub mod headers;
mod held_partner;
mod holds;
mod impact;
mod landing;
mod local_urls;
mod locations;
pub mod old_versions;
mod pair;
mod past_moves;
mod past_values;
pub mod planned;
mod policy;
mod reachable;
pub mod registry;
mod symbols;
pub mod tags;
mod templates;
mod values;

use serde::Serialize;

pub use change::{Change, PolicySource, Range};
pub use finding::{Finding, FindingBuilder, RuleOutcome};
pub use landing::{Landing, Moved};
pub use registry::REMOVAL_TRAILER;

use self::old_versions::OldVersion;
use crate::base::{Exit, Result, parallel};
use crate::gate::Receipt;
use crate::git::Id;
use crate::impact::Impacts;
use crate::pins::{Area, Move, Project};
use crate::registry::Diff;

/// What to judge, and what is allowed.
#[derive(Clone, Default)]
pub struct CheckRequest {
    pub range: Range,
    pub allow_rollback: bool,
    pub allow_policy_change: bool,
    pub gate: GateDemand,
    /// Whether to find what only a reader needs: the folders that the gained commits touch, and
    /// where the old versions are still named.
    pub is_for_reader: bool,
}

/// What is asked of the gate.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum GateDemand {
    /// A change that needs the gate has a passing receipt.
    #[default]
    IfNeeded,
    /// The same, and no pin moves in a repository that has no gate.
    Required,
    /// Something else waits for the gate. A run that has failed still counts.
    Waived,
}

/// The result of every rule for one change.
#[derive(Serialize)]
pub struct Check {
    pub verdict: CheckVerdict,
    /// Whether a run of the gate is all that it lacks to be ready.
    pub awaits_gate: bool,
    pub base: Id,
    /// `None` stands for the index.
    pub head: Option<Id>,
    pub moves: Vec<Move>,
    pub registry: Option<Diff>,
    pub rules: Vec<Finding>,
    /// What a reader might take for granted, and shouldn't.
    pub not_verified: Vec<String>,
    #[serde(skip_serializing_if = "Impacts::is_empty")]
    pub impact: Impacts,
    /// Where files that feed no build still name a version that a pin has left.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub old_versions: Vec<OldVersion>,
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
pub enum CheckVerdict {
    Ready,
    NotReady,
    CannotTell,
}

impl CheckVerdict {
    fn of(rules: &[Finding]) -> CheckVerdict {
        match Exit::worst(rules.iter().map(|rule| rule.outcome.exit())) {
            Exit::Fine => CheckVerdict::Ready,
            Exit::Finding => CheckVerdict::NotReady,
            Exit::CannotTell => CheckVerdict::CannotTell,
        }
    }
}

impl Check {
    pub fn run(project: &Project, request: &CheckRequest) -> Result<Check> {
        let cache = project.cache()?;
        let policy_source = PolicySource::head_if(request.allow_policy_change);
        let mut change = Change::read(project, &request.range, policy_source)?;
        local_urls::use_other_protocols(&mut change)?;
        let landing = change.landing();
        let mut check = cache.retry_if_damaged(|| {
            let (direction, mut moves) = direction::judge(&change, request.allow_rollback);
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
                gate::judge(&change, evidence.as_ref(), request.gate),
            ];
            rules.extend(values::judge(&change, request.allow_rollback));
            rules.extend(digests::judge(&change));
            rules.extend(templates::judge(&change, &mut moves));
            rules.extend(floating::judge(&change));
            rules.extend(advisories::judge(&landing));
            let (impact_rule, impact) = impact::judge(&change, &moves, coverage);
            rules.extend(impact_rule);
            let occasional =
                [groups::judge(&landing), tags::judge(&landing, request.allow_rollback)];
            rules.extend(
                occasional.into_iter().filter(|it| it.outcome != RuleOutcome::NotApplicable),
            );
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
                if cache.transport().offline {
                    not_verified.push("This run was offline: refs are as last fetched.".to_owned());
                }
            }
            let areas = parallel::map(&moves, |step| {
                let pin = change.policy.pin(&step.pin).ok().filter(|_| request.is_for_reader)?;
                // Ignore a failure here: the areas only group the commits in a review.
                Area::fetch_all(cache, pin, &step.gained).ok()
            });
            let old_versions =
                if request.is_for_reader { old_versions::find(&change) } else { Vec::new() };
            Ok(Check {
                old_versions,
                impact,
                receipt: coverage.filter(|it| it.has_run()).map(|it| it.receipt.clone()),
                areas: areas.into_iter().map(Option::unwrap_or_default).collect(),
                is_empty: change.is_empty(),
                verdict: CheckVerdict::of(&rules),
                awaits_gate: gate::is_all_that_is_open(&rules),
                base: change.base_commit,
                head: change.head_commit,
                moves,
                registry,
                rules,
                not_verified,
            })
        })?;
        if request.gate == GateDemand::Waived {
            check.waive_gate();
        }
        Ok(check)
    }

    /// Lets a missing run of the gate through, as something that is not verified.
    pub fn waive_gate(&mut self) {
        for finding in &mut self.rules {
            gate::waive_missing_run(finding);
        }
        self.verdict = CheckVerdict::of(&self.rules);
        self.awaits_gate = false;
    }

    pub fn exit(&self) -> Exit {
        Exit::worst(self.rules.iter().map(|rule| rule.outcome.exit()))
    }
}
