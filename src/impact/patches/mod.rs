//! Whether the patches that fit the old pin fit a later one.

mod apply;
mod diff;
mod dropped;
mod series;

use std::collections::HashSet;

use indexmap::IndexSet;

use self::apply::{Files, Fit, Tried};
use self::dropped::Dropped;
use self::series::{Base, Patch, Standing};
use super::finding::{Finding, Kind, Level};
use super::ours::OurFiles;
use super::probe::{Probe, Subject};
use super::tree::Tree;
use crate::base::Result;
use crate::base::text::count;
use crate::git::{Id, Remote};
use crate::pins::{Pin, Pins};

pub(super) fn probes<'a>(subject: &Subject<'a>) -> Result<Vec<Box<dyn Probe + 'a>>> {
    let mut probes: Vec<Box<dyn Probe>> = Vec::new();
    let mut patches = series::read(subject, subject.ours)?;
    if let Some(earlier) = subject.earlier {
        let earlier = series::read(subject, earlier)?;
        // One that the change has rewritten is still this pin's, and must fit where the pin goes.
        for patch in patches.iter_mut().filter(|it| it.on_old.is_none()) {
            patch.on_old = earlier.iter().find(|it| it.path == patch.path).and_then(|it| it.on_old);
        }
        if let Some(dropped) = Dropped::of(earlier, &patches, subject.old)? {
            probes.push(Box::new(dropped));
        }
    }
    if patches.iter().any(|patch| patch.on_old.is_some()) {
        let is_named = !subject.pin.rules.patches.is_empty();
        probes.push(Box::new(Patches { patches, is_named }));
    }
    Ok(probes)
}

/// The path and the text of each patch of ours for a pin, whose trees must have been fetched.
pub fn patches_of(
    pins: &Pins,
    pin: &Pin,
    ours: &OurFiles<'_>,
    remote: &Remote,
    commit: Id,
) -> Result<Vec<(String, String)>> {
    let tree = Tree::at(remote, commit)?;
    let subject = Subject { pins, pin, ours, earlier: None, old: &tree, new: &tree };
    let fitting = series::read(&subject, ours)?.into_iter().filter(|it| it.on_old.is_some());
    let mut patches = Vec::from_iter(fitting.map(|patch| (patch.path, patch.text)));
    // One that the policy names is the pin's, whether or not we can apply it.
    let is_left =
        |path: &str| pin.rules.patches.matches(path) && patches.iter().all(|it| it.0 != path);
    let named = ours.documents(is_left)?;
    let named = named.iter().filter(|it| diff::parse(&it.text).is_some_and(|it| !it.is_empty()));
    patches.extend(named.map(|it| (it.path.clone(), it.text.clone())));
    Ok(patches)
}

struct Patches {
    patches: Vec<Patch>,
    /// Whether the policy says that they are this pin's.
    is_named: bool,
}

impl Probe for Patches {
    fn findings(&self, tree: &Tree) -> Result<Vec<Finding>> {
        let texts = series::texts(tree, &self.patches)?;
        let bare = Files::of(&texts);
        let mut files = bare.clone();
        let mut spoiled = HashSet::new();
        let mut findings = Vec::new();
        for patch in &self.patches {
            let Some(standing) = patch.on_old else {
                // It may be new with this move, and those after it may need it.
                files.apply_whole(&patch.diffs);
                continue;
            };
            let tried = match standing.base {
                Base::Bare => bare.clone().apply(&patch.diffs),
                Base::Either | Base::Earlier => files.apply(&patch.diffs),
            };
            findings.extend(self.judge(patch, standing, &tried, &spoiled));
            spoiled.extend(tried.iter().filter(|it| it.fit == Fit::Conflict).map(|it| it.path));
        }
        Ok(findings)
    }
}

impl Patches {
    /// `spoiled` has the files in which a patch before this one conflicts.
    fn judge(
        &self,
        patch: &Patch,
        standing: Standing,
        tried: &[Tried<'_>],
        spoiled: &HashSet<&str>,
    ) -> Option<Finding> {
        let worst = tried.iter().map(|it| it.fit).max().filter(|fit| *fit > standing.fit)?;
        let culprits = Vec::from_iter(tried.iter().filter(|it| it.fit == worst));
        let upstream = tried.iter().filter(|it| it.fit == Fit::Upstream).count();
        let share = format!("{} of {}", culprits.len(), count(tried.len(), "hunk"));
        let files = some_of(&Vec::from_iter(culprits.iter().map(|it| it.path)));
        // One that needed fuzz before may be a stale patch that nothing applies.
        let is_in_use = self.is_named || standing.fit == Fit::Exact && !patch.is_for_folder;
        let failure = if is_in_use { Level::Breaks } else { Level::Look };
        let follows_conflict =
            standing.base == Base::Earlier && culprits.iter().all(|it| spoiled.contains(it.path));
        let (level, what) = match worst {
            Fit::Exact | Fit::Fuzzy => {
                (Level::Look, format!("applies only with fuzz: {share}, in {files}"))
            }
            // Many scripts skip a patch that is applied already.
            Fit::Upstream if upstream == tried.len() => {
                (Level::Look, "is already upstream, all of it".to_owned())
            }
            Fit::Upstream => (failure, format!("is only partly upstream: {share}, in {files}")),
            Fit::Conflict if follows_conflict => {
                (Level::Look, format!("builds on a patch that conflicts, in {files}"))
            }
            Fit::Conflict if upstream > 0 => {
                let taken = tried.iter().filter(|it| it.fit == Fit::Upstream);
                let lines = Vec::from_iter(taken.map(|it| it.line.to_string())).join(", ");
                let taken = format!("is partly upstream ({}:{lines})", patch.path);
                (failure, format!("{taken}, and conflicts: {share}, in {files}"))
            }
            Fit::Conflict => (failure, format!("conflicts: {share}, in {files}")),
        };
        let mut finding = Finding::new(Kind::Patch, &patch.path, level, what);
        finding.used_at = culprits.iter().map(|it| format!("{}:{}", patch.path, it.line)).collect();
        Some(finding)
    }
}

/// "a.c", "a.c and b.c", or "a.c and 2 more files".
fn some_of(paths: &[&str]) -> String {
    let distinct: IndexSet<&str> = paths.iter().copied().collect();
    match &Vec::from_iter(distinct)[..] {
        [first, rest @ ..] if rest.len() > 1 => format!("{first} and {} more files", rest.len()),
        few => few.join(" and "),
    }
}
