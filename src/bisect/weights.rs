//! Which commits are likeliest to be the culprit, before any of them is built.

use std::collections::HashSet;

use super::narrow::Searcher;
use super::search::UNTOUCHED_WEIGHT;
use crate::base::{Result, progress};
use crate::config::CheckKind;
use crate::gate::{self, BuildInputs};
use crate::git::Commit;
use crate::pins::Pin;

/// For a commit that names a failing op, in its subject or in a file's name.
const OP_FACTOR: f64 = 8.0;
/// For a commit that changes one of the paths that the user gave.
const PATH_FACTOR: f64 = 1.0 / UNTOUCHED_WEIGHT;

impl Searcher<'_, '_> {
    /// By position in `line`. None is zero, so a fault elsewhere is still found.
    pub fn weights(&self, pin: &Pin, line: &[Commit]) -> Vec<f64> {
        let weights = self.weigh(pin, line).inspect_err(|error| {
            progress::warn(&format!("every commit is taken to be as likely: {error}"));
        });
        weights.ok().flatten().unwrap_or_else(|| vec![1.0; line.len()])
    }

    /// `None` when nothing tells the commits apart.
    fn weigh(&self, pin: &Pin, line: &[Commit]) -> Result<Option<Vec<f64>>> {
        let tester = &*self.tester;
        let gate = gate::configured(&self.planner.pins.config)?;
        let failures = tester.evidence.failed_cells(&tester.ends.bad);
        let mut inputs = BuildInputs::default();
        for build in failures.iter().map(|cell| &cell.build).collect::<HashSet<_>>() {
            inputs.add_those_of(&tester.runner.workspace.build_folder(build));
        }
        let is_ops = |check: &str| {
            gate.checks.get(check).is_some_and(|it| matches!(it.kind, CheckKind::Ops(_)))
        };
        let of_ops: Vec<_> = failures.iter().filter(|cell| is_ops(&cell.check)).collect();
        let ops: Vec<String> =
            of_ops.iter().flat_map(|cell| gate::ops_of(&cell.failed)).map(letters).collect();
        let given = &tester.options.paths;
        if line.len() < 3 || inputs.is_empty() && ops.is_empty() && given.is_empty() {
            return Ok(None);
        }

        let remote = pin.remote(&self.planner.cache);
        remote.fetch_trees(&line.iter().map(|commit| commit.id).collect::<Vec<_>>())?;
        let objects = remote.objects()?;
        let mut changed = Vec::new();
        for pair in line.windows(2) {
            changed.push(objects.changes(Some(pair[0].id), pair[1].id)?);
        }
        let is_under_test = |path: &str| inputs.has(path) && gate::is_under_ops_test(path);
        let is_only_ggml = of_ops.len() == failures.len()
            && !tester.sought.is_build_failure()
            && changed.iter().flatten().any(|it| is_under_test(&it.path));
        let mut weights = vec![1.0];
        for (commit, changes) in line[1..].iter().zip(&changed) {
            let paths = || changes.iter().map(|change| &*change.path);
            let is_input = |path| if is_only_ggml { is_under_test(path) } else { inputs.has(path) };
            let names_op =
                paths().chain([commit.subject.reveal()]).any(|text| names_any(text, &ops));
            let mut weight = 1.0;
            if !inputs.is_empty() && !paths().any(is_input) {
                weight *= UNTOUCHED_WEIGHT;
            }
            if names_op {
                weight *= OP_FACTOR;
            }
            if paths().any(|path| given.matches(path)) {
                weight *= PATH_FACTOR;
            }
            weights.push(weight);
        }
        let least = weights[1..].iter().copied().fold(f64::INFINITY, f64::min);
        let likelier = weights[1..].iter().filter(|&&weight| weight > least).count();
        if likelier == 0 {
            return Ok(None);
        }
        progress::note(&format!(
            "bisect: looking first at {likelier} of the {} commits of {}, by what they change",
            changed.len(),
            pin.name
        ));
        Ok(Some(weights))
    }
}

/// `SOFT_MAX` is written `soft_max`, `soft-max` and `softmax`.
fn letters(word: &str) -> String {
    word.replace(['_', '-'], "").to_lowercase()
}

fn names_any(text: &str, ops: &[String]) -> bool {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
    // A subject that starts with "add" is not about that op.
    words
        .filter(|word| !["add", "Add", "set"].contains(word))
        .any(|word| ops.contains(&letters(word)))
}
