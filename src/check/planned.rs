//! The rules that `bump` asks about its own plan, so that it never commits by accident what
//! `check` would fail.

use super::{Finding, Landing, advisories, groups, holds, pair, reachable, symbols};
use crate::base::{Error, Kind};

/// Something that `check` would hold against a plan.
pub struct Objection {
    pub error: Error,
    /// Whether it stops even a bump whose commits the user has named.
    pub is_binding: bool,
}

pub fn objections(landing: &Landing<'_>) -> Vec<Objection> {
    let mut found = objections_in(holds::judge_moves(landing), Binds::Always);
    found.extend(objections_in(symbols::judge(landing), Binds::Always));
    // A commit off its branch can be tried out, but one that is gone can't be cloned.
    found.extend(objections_in(reachable::judge(landing), Binds::IfGone));
    found.extend(objections_in(groups::judge(landing), Binds::Never));
    found
}

/// This reads the pair's whole history, which a bump of the pair itself has no need of.
pub fn off_pair(landing: &Landing<'_>) -> Vec<Objection> {
    objections_in(pair::judge(landing), Binds::Never)
}

/// What the rule *advisories* says of a plan.
#[derive(Default)]
pub struct Advised {
    pub objections: Vec<Objection>,
    /// A line for each advisory that the plan fixes.
    pub fixed: Vec<String>,
}

pub fn advised(landing: &Landing<'_>) -> Advised {
    let Some(finding) = advisories::judge(landing) else { return Advised::default() };
    Advised { fixed: finding.news.clone(), objections: objections_in(finding, Binds::Never) }
}

/// When a rule stops even a bump whose commits the user has named.
#[derive(Clone, Copy)]
enum Binds {
    Always,
    IfGone,
    Never,
}

fn objections_in(finding: Finding, binds: Binds) -> Vec<Objection> {
    let objection = |error: Error| {
        let is_binding = match binds {
            Binds::Always => true,
            Binds::IfGone => error.kind == Kind::Gone,
            Binds::Never => false,
        };
        Objection { error, is_binding }
    };
    finding.errors.into_iter().map(objection).collect()
}
