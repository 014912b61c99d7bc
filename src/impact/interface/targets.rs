//! Targets that we link, build or run, and that upstream no longer makes.

use super::offer::{Offer, may_hide};
use super::uses::{Need, Uses};
use crate::impact::finding::{Finding, Kind, Level};

/// Every generator has these, whatever a project says.
const ALWAYS_THERE: [&str; 5] = ["all", "clean", "install", "package", "test"];

pub(super) fn gone(uses: &Uses, old: &Offer, new: &Offer) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, places) in &uses.targets {
        let Some(target) = old.targets.get(name) else { continue };
        let is_left = new.targets.contains_key(name) || new.has_new_mention(name, old);
        let fits = |need| match need {
            Need::Run => target.is_program,
            Need::Linked | Need::Built => true,
        };
        let places = Vec::from_iter(places.iter().filter(|it| fits(it.need)));
        if is_left || places.is_empty() || name.contains("${") || ALWAYS_THERE.contains(&&**name) {
            continue;
        }
        // A program's file may keep its name, or be another project's.
        let is_sure = places.iter().any(|it| it.need != Need::Run)
            && !may_hide(&old.targets, &new.targets, name);
        let gained = new.targets.iter().filter(|(it, _)| !old.targets.contains_key(*it));
        let heirs = gained.filter(|(it, made)| made.file == target.file && it.contains(&**name));
        let heir = heirs.map(|(it, _)| it).min_by_key(|it| it.len());
        let heir = heir.map(|heir| format!("; {heir} is new")).unwrap_or_default();
        let level = if is_sure { Level::Breaks } else { Level::Look };
        let what = format!("is no longer a CMake target{heir}");
        let mut finding = Finding::new(Kind::Target, name, level, what);
        finding.used_at = places.iter().map(|it| it.at.clone()).collect();
        finding.used_at.dedup();
        // A script that names it may be one that no build runs.
        finding.is_compiled = places.iter().all(|it| it.need == Need::Linked);
        findings.push(finding);
    }
    findings
}

/// Targets that we link or build, and that are now made only with a new option which may be off.
pub(super) fn made_optional(uses: &Uses, old: &Offer, new: &Offer) -> Vec<Finding> {
    let may_be_off = |option: &&String| {
        !old.options.contains_key(*option)
            && !uses.options.contains_key(*option)
            && new.options.get(*option).is_some_and(|it| it.default.as_deref() != Some("ON"))
    };
    let mut findings = Vec::new();
    for (name, places) in uses.targets.iter().filter(|(name, _)| old.targets.contains_key(*name)) {
        let Some(option) = new.options_for(name).find(may_be_off) else { continue };
        let what = format!("is made only with the new option {option}, and nothing here sets it");
        let mut finding = Finding::new(Kind::Target, name, Level::Look, what);
        finding.used_at = places.iter().map(|it| it.at.clone()).collect();
        finding.is_compiled = places.iter().all(|it| it.need == Need::Linked);
        findings.push(finding);
    }
    findings
}
