//! The other pin of a `[symbols]` table, as something that a move can break.

use std::collections::HashSet;
use std::sync::Arc;

use super::code::symbols::{self, Sides};
use super::finding::Finding;
use super::probe::{Probe, Subject};
use super::tree::Tree;
use crate::base::{Result, Visibility};
use crate::config::{Side, SymbolRule};
use crate::files::Document;
use crate::git::Cache;
use crate::pins::Move;

/// `moves` says where the other pins go.
pub(super) fn probes<'a>(
    subject: &Subject<'a>,
    cache: &Cache,
    moves: &[Move],
) -> Result<Vec<Box<dyn Probe + 'a>>> {
    let mut probes: Vec<Box<dyn Probe>> = Vec::new();
    for rule in subject.pins.config.symbols.values() {
        let user = subject.pins.pin(&rule.used.pin)?;
        let declarer = subject.pins.pin(&rule.declared.pin)?;
        let (moving, other, side) = match &subject.pin.name {
            name if *name == declarer.name => (Moving::Declarer, user, &rule.used),
            name if *name == user.name => (Moving::User, declarer, &rule.declared),
            _ => continue,
        };
        let read = || {
            let commit = match moves.iter().find(|step| step.pin == other.name) {
                Some(step) => step.to,
                None => other.require_pinned(cache, subject.ours.snapshot)?,
            };
            symbols::sources(&other.remote(cache), commit, side, rule)
        };
        let documents = match read() {
            Err(error) if other.excuses(&error) => continue,
            documents => documents?,
        };
        let mut probe = OtherPin {
            rule,
            moving,
            other: documents,
            visibility: other.visibility(cache),
            before: Vec::new(),
            known: HashSet::new(),
        };
        probe.before = probe.sources_in(subject.old)?;
        probe.known = probe.compare(&probe.before).into_iter().map(|it| it.name).collect();
        probes.push(Box::new(probe));
    }
    Ok(probes)
}

#[derive(Clone, Copy)]
enum Moving {
    Declarer,
    User,
}

struct OtherPin<'a> {
    rule: &'a SymbolRule,
    moving: Moving,
    other: Vec<Arc<Document>>,
    visibility: Visibility,
    /// The moving pin's files at its old commit.
    before: Vec<Arc<Document>>,
    /// The names that were undeclared already, which is none of this move's doing.
    known: HashSet<String>,
}

impl OtherPin<'_> {
    fn sources_in(&self, tree: &Tree) -> Result<Vec<Arc<Document>>> {
        let side: &Side = match self.moving {
            Moving::Declarer => &self.rule.declared,
            Moving::User => &self.rule.used,
        };
        symbols::sources(&tree.remote, tree.commit, side, self.rule)
    }

    fn compare(&self, own: &[Arc<Document>]) -> Vec<Finding> {
        let other = &self.other;
        let sides = match self.moving {
            Moving::Declarer => {
                Sides { using: other, declaring: own, declaring_before: &self.before }
            }
            Moving::User => Sides { using: own, declaring: other, declaring_before: &[] },
        };
        let compared = symbols::compare(self.rule, &sides);
        [compared.undeclared, compared.unfit].concat()
    }
}

impl Probe for OtherPin<'_> {
    fn findings(&self, tree: &Tree) -> Result<Vec<Finding>> {
        let mut findings = self.compare(&self.sources_in(tree)?);
        findings.retain(|finding| !self.known.contains(&finding.name));
        for place in findings.iter_mut().flat_map(|finding| &mut finding.used_at) {
            *place = format!("{}/{place}", self.rule.used.pin);
        }
        Ok(findings)
    }

    fn visibility(&self) -> Visibility {
        self.visibility
    }
}
