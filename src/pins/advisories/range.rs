//! Whether a commit lies in a record's git range.

use super::lineage::Lineage;
use super::record::WrittenRange;
use crate::base::text::clip;
use crate::git::{Ancestry, Graph, Id};

/// What is known of one advisory at one commit. Of several records, the greatest counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Clear,
    /// With the reason.
    Unknown(String),
    /// OSV says that it is affected, and ancestry doesn't show it, as after a cherry-pick.
    Reported,
    Affected,
}

impl State {
    pub fn is_affected(&self) -> bool {
        matches!(self, State::Reported | State::Affected)
    }
}

/// A range whose events have been looked up in one history.
#[derive(Default)]
pub struct Range {
    starts_at_root: bool,
    introduced: Vec<Id>,
    fixed: Vec<Id>,
    last_affected: Vec<Id>,
    /// Empty for a range without a limit.
    limits: Vec<Id>,
    /// Why commits may be affected that none of `introduced` leads to.
    unknown_start: Option<String>,
    /// Why commits may be clear that no end leads to.
    unknown_end: Option<String>,
}

/// The names of commits in a range, without those that stand for the root or for no limit.
pub fn names_in(written: &WrittenRange) -> impl Iterator<Item = &str> {
    let events = written.events.iter();
    let names = events.flat_map(|it| [&it.introduced, &it.fixed, &it.last_affected, &it.limit]);
    names.flatten().map(String::as_str).filter(|name| !matches!(*name, "0" | "*"))
}

impl Range {
    /// For a range that is about this lineage.
    pub fn place(written: &WrittenRange, lineage: &Lineage) -> Range {
        let lacks = |name: &str| {
            Some(match &lineage.gap {
                Some(gap) => gap.to_string(),
                None => format!("it names {}, which no branch or tag leads to", clip(name, 40)),
            })
        };
        let mut range = Range::default();
        if written.events.iter().all(|event| event.introduced.is_none()) {
            range.unknown_start = Some("it names no commit that introduced it".to_owned());
        }
        let is_unlimited = written.events.iter().any(|event| event.limit.as_deref() == Some("*"));
        let mut lacks_limit = false;
        for event in &written.events {
            if let Some(name) = &event.introduced {
                match lineage.search(name) {
                    _ if name == "0" => range.starts_at_root = true,
                    Some(commit) => range.introduced.push(commit),
                    None => range.unknown_start = lacks(name),
                }
            }
            if let Some(name) = &event.fixed {
                match lineage.search(name) {
                    Some(commit) => range.fixed.push(commit),
                    // No commit here has a fix that the repository lacks.
                    None if Id::parse(name).is_some() => {}
                    None => range.unknown_end = lacks(name),
                }
            }
            if let Some(name) = &event.last_affected {
                match lineage.search(name) {
                    Some(commit) => range.last_affected.push(commit),
                    None => range.unknown_end = lacks(name),
                }
            }
            if let Some(name) = event.limit.as_ref().filter(|_| !is_unlimited) {
                match lineage.search(name) {
                    Some(commit) => range.limits.push(commit),
                    None => {
                        range.unknown_end = lacks(name);
                        lacks_limit = true;
                    }
                }
            }
        }
        if lacks_limit {
            range.limits.clear();
        }
        range
    }

    /// For a range that may be about this lineage, or about another project.
    pub fn unknown(why: String) -> Range {
        Range { unknown_start: Some(why), ..Range::default() }
    }

    /// Whether a later commit can be out of it.
    pub fn has_end(&self) -> bool {
        [&self.fixed, &self.last_affected, &self.limits].iter().any(|ends| !ends.is_empty())
    }

    /// `had` is the ancestry of `commit`.
    pub fn state_at(&self, graph: &Graph, commit: Id, had: &Ancestry<'_>) -> State {
        let is_before = |&limit: &Id| !had.has(limit) && graph.contains(limit, commit);
        if !self.limits.is_empty() && !self.limits.iter().any(is_before) {
            return State::Clear;
        }
        let passed = self.last_affected.iter().filter(|&&last| last != commit);
        let ends: Vec<Id> =
            self.fixed.iter().chain(passed).copied().filter(|&end| had.has(end)).collect();
        // An end closes only what was introduced before it, since a fault can come back.
        let is_open =
            |&start: &Id| had.has(start) && !ends.iter().any(|&end| graph.contains(end, start));
        if self.starts_at_root && ends.is_empty() || self.introduced.iter().any(is_open) {
            return self.unknown_end.clone().map_or(State::Affected, State::Unknown);
        }
        self.unknown_start.clone().filter(|_| ends.is_empty()).map_or(State::Clear, State::Unknown)
    }
}
