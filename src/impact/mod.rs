//! What a move would break, told from the two trees and this repository's files, with no build.

mod blame;
pub mod code;
mod finding;
mod highlights;
mod impacts;
mod interface;
mod licence;
mod ours;
mod patches;
mod probe;
mod tree;
mod trees;

use serde::Serialize;

pub use self::finding::{Finding, Level};
pub use self::impacts::Impacts;
pub use self::ours::OurFiles;
use self::probe::{Probe, Subject};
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
}

impl Impact {
    pub fn of(question: &Question<'_>) -> Result<Impact> {
        let Question { cache, pins, pin, left, step, ours, earlier, is_built } = *question;
        let mut impact = Impact {
            pin: pin.name.clone(),
            from: step.from,
            to: step.to,
            findings: Vec::new(),
            breaks: 0,
            looks: 0,
            highlights: Vec::new(),
            last_safe: None,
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
        impact.findings.extend(doubts.into_iter().filter(|it| !is_ignored(pin, &it.name)));
        let subject = Subject { pins, pin, ours, earlier, old: &old, new: &new };
        let mut probes: Vec<Box<dyn Probe + '_>> = Vec::new();
        probes.extend(code::probes(&subject)?);
        probes.extend(interface::probes(&subject)?);
        probes.extend(patches::probes(&subject)?);
        probes.extend(licence::probes(&subject)?);
        if pin.visibility(cache) == Visibility::Public {
            impact.highlights = highlights::of(&remote, step, &old, &new)?;
        }
        let mut blame = blame::Blame::new(&remote, &trees, step);
        for probe in &probes {
            let mut findings = probe.findings(&new)?;
            findings.retain(|it| !is_ignored(pin, &it.name));
            findings.retain(|it| !(is_built && it.is_compiled));
            blame.assign(&**probe, &mut findings);
            impact.findings.extend(findings);
        }
        let all = impact.findings.clone();
        impact.findings.retain(|it| !all.iter().any(|other| other.explains(it)));
        for finding in &mut impact.findings {
            finding.pin.clone_from(&pin.name);
        }
        impact.findings.sort_by_key(|finding| finding.level);
        impact.breaks = impact.findings.iter().filter(|it| it.level == Level::Breaks).count();
        impact.looks = impact.findings.len() - impact.breaks;
        impact.last_safe = blame.last_safe(&impact.findings);
        Ok(old.visibility().max(new.visibility()).view(impact))
    }

    pub fn exit(&self) -> Exit {
        Exit::finding_if(self.breaks > 0)
    }

    pub fn is_empty(&self) -> bool {
        self.breaks + self.looks == 0 && self.highlights.is_empty()
    }
}

/// By its whole name, or by the last part of a member's or a file's.
fn is_ignored(pin: &Pin, name: &str) -> bool {
    let last = name.rsplit([':', '/']).next().unwrap_or(name);
    [name, last].iter().any(|name| pin.rules.impact.ignore.matches(name))
}
