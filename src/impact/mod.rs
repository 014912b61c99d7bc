//! What a move would break, told from the two trees and this repository's files, with no build.

mod blame;
mod built;
pub mod code;
mod finding;
mod highlights;
mod impacts;
mod interface;
mod licence;
mod other_pins;
mod ours;
mod patches;
mod probe;
mod retreat;
mod tree;
mod trees;

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;

pub use self::blame::Safe;
use self::built::Built;
pub use self::finding::{Finding, Level};
pub use self::impacts::Impacts;
pub use self::licence::licence_paths;
pub use self::ours::OurFiles;
pub use self::patches::patches_of;
use self::probe::{Probe, Subject};
pub use self::retreat::{Retreat, Stage};
use self::trees::{Ends, Trees};
use crate::base::{Exit, Result, Visibility};
use crate::git::{Cache, Id};
use crate::pins::{Move, Pin, Pins, Source};

/// What one move of one pin means for this repository.
#[derive(Clone, Serialize)]
pub struct Impact {
    pub pin: String,
    pub from: Id,
    pub to: Id,
    /// The gravest first. A private pin has only the counts.
    #[serde(skip)]
    pub findings: Vec<Finding>,
    pub breaks: usize,
    pub looks: usize,
    /// What a reviewer would hunt for. It blocks nothing.
    pub highlights: Vec<String>,
    /// The last commit before the first break, if that is not the old pin itself.
    pub last_safe: Option<Id>,
    /// The command that stops before the first break, if there is one that leaves `check` passing.
    pub command: Option<String>,
    #[serde(skip)]
    pub safe: Safe,
}

/// What an [`Impact`] is worked out from.
pub struct Question<'a> {
    pub cache: &'a Cache,
    pub pins: &'a Pins,
    pub pin: &'a Pin,
    /// The repository that it leaves, if that may be another.
    pub left: Option<&'a Source>,
    pub step: &'a Move,
    pub ours: &'a OurFiles<'a>,
    /// Our files before the change that makes the move, if there is such a change.
    pub earlier: Option<&'a OurFiles<'a>>,
    /// Whether a passing build has shown that whatever a compiler would catch is sound.
    pub is_built: bool,
    /// Every move of the same bump. `None` where the rule *symbols* judges the other pins.
    pub with_pins: Option<&'a [Move]>,
}

impl Impact {
    pub fn of(question: &Question<'_>) -> Result<Impact> {
        let Question { cache, pins, pin, left, step, ours, earlier, is_built, with_pins } =
            *question;
        let mut impact = Impact {
            pin: pin.name.clone(),
            from: step.from,
            to: step.to,
            findings: Vec::new(),
            breaks: 0,
            looks: 0,
            highlights: Vec::new(),
            last_safe: None,
            command: None,
            safe: Safe::default(),
        };
        if step.from == step.to || step.gone.is_some() {
            return Ok(impact);
        }
        let remote = pin.remote(cache);
        let mut old_remote = remote.clone();
        match left.filter(|source| !pin.is_from(&source.url)) {
            Some(source) if !remote.fetch_history_to(step.from)? => {
                old_remote = source.remote(cache);
                old_remote.fetch_trees(&[step.from])?;
                remote.fetch_trees(&[step.to])?;
            }
            _ => remote.fetch_trees(&[step.from, step.to])?,
        }
        let mut trees = Trees::new(cache, ours.snapshot.repo());
        let Ends { old, new, doubts } = trees.ends((&old_remote, step.from), (&remote, step.to))?;
        let subject = Subject { pins, pin, ours, earlier, old: &old, new: &new };
        let mut probes: Vec<Box<dyn Probe + '_>> = Vec::new();
        probes.extend(code::probes(&subject)?);
        if let Some(moves) = with_pins {
            probes.extend(other_pins::probes(&subject, cache, moves)?);
        }
        probes.extend(interface::probes(&subject)?);
        probes.extend(patches::probes(&subject)?);
        probes.extend(licence::probes(&subject)?);
        if pin.visibility(cache) == Visibility::Public {
            impact.highlights = highlights::of(&remote, step, &old, &new)?;
        }
        let blame = blame::Blame::new(&remote, &trees, step);
        let built = is_built.then(|| Built::of(ours)).transpose()?;
        let mut public = doubts;
        public.retain(|it| !is_ignored(pin, &it.name));
        let mut private = Vec::new();
        for probe in &probes {
            let mut findings = probe.findings(&new)?;
            findings.retain(|it| !is_ignored(pin, &it.name));
            findings.retain(|it| !built.as_ref().is_some_and(|built| built.clears(it)));
            blame.assign(&**probe, &mut findings);
            match probe.visibility() {
                Visibility::Public => public.extend(findings),
                Visibility::Private => private.extend(findings),
            }
        }
        let is_news = |it: &&Finding| !public.iter().any(|other| other.explains(it));
        let of_pin = |it: &Finding| Finding { pin: pin.name.clone(), ..it.clone() };
        impact.findings = public.iter().filter(is_news).map(of_pin).collect();
        impact.findings.sort_by_key(|finding| finding.level);
        let all = [impact.findings.clone(), private].concat();
        impact.breaks = all.iter().filter(|it| it.level == Level::Breaks).count();
        impact.looks = all.len() - impact.breaks;
        impact.safe = blame.safe(&all);
        impact.last_safe = blame.last_of(&impact.safe).filter(|_| impact.breaks > 0);
        Ok(old.visibility().max(new.visibility()).view(impact))
    }

    /// At most `limit` findings, the gravest first. The kinds take turns, so that none hides another.
    pub fn foremost(&self, limit: usize) -> Vec<&Finding> {
        let mut counts = HashMap::new();
        let mut ranked = Vec::new();
        for finding in &self.findings {
            let turn = counts.entry((finding.level, finding.kind)).or_insert(0_usize);
            *turn += 1;
            ranked.push((*turn, finding));
        }
        ranked.sort_by_key(|(turn, finding)| (*turn, finding.level, Reverse(finding.kind)));
        let mut chosen = Vec::from_iter(ranked.into_iter().take(limit).map(|(_, it)| it));
        chosen.sort_by_key(|finding| finding.level);
        chosen
    }

    pub fn exit(&self) -> Exit {
        Exit::finding_if(self.breaks > 0)
    }

    pub fn is_empty(&self) -> bool {
        self.breaks + self.looks == 0 && self.highlights.is_empty()
    }
}

/// By its whole name, by the last part of a member's or a file's, or with its namespaces.
fn is_ignored(pin: &Pin, name: &str) -> bool {
    let last = name.rsplit([':', '/']).next().unwrap_or(name);
    let ignore = &pin.rules.impact.ignore;
    let is_qualified = |it: &String| it.strip_suffix(name).is_some_and(|it| it.ends_with("::"));
    ignore.matches(name) || ignore.matches(last) || ignore.written().iter().any(is_qualified)
}
