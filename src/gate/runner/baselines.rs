//! Chooses what a cell's speed or replies are compared with, and measures that if need be.

use indexmap::IndexMap;

use super::cells::{self, Batch};
use super::{Compare, Rerun, Run, RunRequest};
use crate::base::text::count;
use crate::base::{Result, progress};
use crate::gate::job::device_digest;
use crate::gate::receipt::Baseline;
use crate::gate::sources::Tested;
use crate::gate::{
    Cell, CellResult, Outcome, Receipt, Reuse, Verdict, private_replies, shared_store, store,
};

/// The merge base, and its results.
pub struct Baselines<'a> {
    batch: &'a Batch<'a>,
    base: Tested,
    /// By cell. Those that are best trusted come first.
    results: IndexMap<String, Vec<CellResult>>,
    /// The cells that this run has tried to measure there.
    measured: Vec<String>,
}

impl<'a> Baselines<'a> {
    /// Runs `batch` with the baselines that its request asks for.
    pub fn run(batch: &'a Batch<'a>) -> Result<Run> {
        let compared: Vec<Cell<'_>> =
            batch.chosen.iter().filter(|cell| cell.check.has_baseline()).cloned().collect();
        let is_compared = |name: &str| compared.iter().any(|cell| cell.name == name);
        let base = match &batch.request.compare {
            _ if compared.is_empty() => None,
            Compare::Receipt(receipt) => {
                return batch.run(&|planned, _| {
                    let then = receipt.cell(&planned.name).filter(|it| is_compared(&it.name))?;
                    let mut then = then.clone();
                    if then.private {
                        then.replies =
                            private_replies::read(batch.workspace, &receipt.key, &then.name);
                    }
                    Some(Baseline { device_digest: None, ..baseline(&receipt.key, &then)? })
                });
            }
            Compare::MergeBase(rev) => merge_base(batch, rev.as_deref())?,
            Compare::Nothing => None,
        };
        let Some(base) = base else { return batch.run(&|_, earlier| earlier.baseline.clone()) };
        let mut baselines =
            Baselines { batch, base, results: IndexMap::new(), measured: Vec::new() };
        let key = baselines.base.key.clone();
        shared_store::find(batch.project, &key).iter().flatten().for_each(|it| baselines.add(it));
        store::local(batch.workspace, &key).iter().flatten().for_each(|it| baselines.add(it));

        let compared = Batch { chosen: compared, ..batch.clone() };
        baselines.measure_missing(&compared)?;
        let first = batch.run(&|planned, earlier| baselines.choose(planned, earlier))?;
        // A cell says which device it has only by running, and that may not be its baseline's.
        let has_none = |cell: &CellResult| cell.baseline.is_none() && cell.outcome.worked();
        let lacks_one =
            compared.chosen.iter().filter_map(|it| first.receipt.cell(&it.name)).any(has_none);
        let request =
            RunRequest { rerun: Rerun::Incomplete, reuse: Reuse::IfSame, ..batch.request.clone() };
        let again = Batch { request: &request, is_users: false, ..compared };
        if !lacks_one || !baselines.measure_missing(&again)? {
            return Ok(first);
        }
        let second = again.run(&|planned, earlier| baselines.choose(planned, earlier))?;
        Ok(first.followed_by(second))
    }

    fn add(&mut self, receipt: &Receipt) {
        for cell in &receipt.cells {
            let mut cell = cell.clone();
            if cell.private {
                cell.replies =
                    private_replies::read(self.batch.workspace, &receipt.key, &cell.name);
            }
            self.results.entry(cell.name.clone()).or_default().insert(0, cell);
        }
    }

    /// The merge base's results under the same conditions. The device is known only from `earlier`.
    fn comparable(
        &self,
        planned: &CellResult,
        earlier: &CellResult,
    ) -> impl Iterator<Item = &CellResult> {
        let pinned = self.batch.private_commit_of(&self.base).ok().flatten();
        let private_commit = planned.private_commit.map(|ours| pinned.unwrap_or(ours));
        let planned = CellResult { private_commit, ..planned.clone() };
        self.results.get(&planned.name).into_iter().flatten().filter(move |then| {
            then.ran_as(&planned)
                && baseline("", then)
                    .is_none_or(|it| earlier.metrics.is_empty() || earlier.fits(&it))
        })
    }

    fn choose(&self, planned: &CellResult, earlier: &CellResult) -> Option<Baseline> {
        let stored =
            || self.comparable(planned, earlier).find_map(|it| baseline(&self.base.key, it));
        match &earlier.baseline {
            // A failure against a baseline that a person chose isn't cleared by choosing none.
            Some(last) if earlier.outcome == Outcome::Fail && last.key != self.base.key => {
                Some(last.clone())
            }
            Some(last)
                if last.key == self.base.key
                    && earlier.inputs == planned.inputs
                    && !self.measured.contains(&planned.name) =>
            {
                Some(last.clone())
            }
            last => stored().or(last.clone()),
        }
    }

    /// Returns whether it ran anything. Only a tree of the gate's own can be put at the merge base.
    fn measure_missing(&mut self, compared: &Batch<'_>) -> Result<bool> {
        if !compared.workspace.is_isolated || compared.request.reuse == Reuse::Incremental {
            return Ok(false);
        }
        let (receipt, mut names) = (compared.receipt()?, Vec::new());
        for (planned, is_settled) in compared.inputs()? {
            let Some(earlier) =
                receipt.cell(&planned.name).filter(|it| !self.measured.contains(&it.name))
            else {
                continue;
            };
            let is_in_doubt =
                |it: &Baseline| it.key == self.base.key || earlier.outcome == Outcome::Fail;
            let is_needed = match self.choose(&planned, earlier).filter(is_in_doubt) {
                // The baseline may be what was wrong.
                Some(_) => !is_settled && earlier.outcome == Outcome::Fail,
                None => {
                    !is_settled
                        || !self.comparable(&planned, earlier).any(CellResult::is_conclusive)
                }
            };
            names.extend(is_needed.then_some(planned.name));
        }
        if names.is_empty() {
            return Ok(false);
        }
        let commit = self.base.head.map(|it| it.short()).unwrap_or_default();
        progress::note(&format!(
            "measuring {} at the merge base, {commit}",
            count(names.len(), "cell")
        ));
        match self.measure(&names) {
            Ok(run) => self.add(&run.receipt),
            Err(error) => progress::warn(&format!("the merge base can't be measured: {error}")),
        }
        progress::note("going on with the change itself");
        self.measured.extend(names);
        Ok(true)
    }

    fn measure(&self, names: &[String]) -> Result<Run> {
        let batch = self.batch;
        // The user's private checkout is at one commit, so another needs one of ours.
        let is_same_private =
            batch.private_commit_of(&self.base)? == batch.private_commit_of(batch.tested)?;
        let private = batch.workspace.private.clone().filter(|_| is_same_private);
        let workspace = batch.workspace.with_private(private);
        let request = RunRequest { rerun: Rerun::All, ..batch.request.clone() };
        let chosen =
            batch.chosen.iter().filter(|cell| names.contains(&cell.name)).cloned().collect();
        Batch {
            chosen,
            workspace: &workspace,
            tested: &self.base,
            request: &request,
            is_users: false,
            ..*batch
        }
        .run(&|_, earlier| earlier.baseline.clone())
    }
}

/// `None` if there is none, or if it has the very content that is tested.
fn merge_base(batch: &Batch<'_>, rev: Option<&str>) -> Result<Option<Tested>> {
    let repo = &batch.project.repo;
    // A revision that the user named must exist.
    rev.map(|rev| repo.resolve(rev)).transpose()?;
    let find = || {
        let [_, commit] = repo.tip_and_merge_base(rev, &repo.next_parents()?)?;
        cells::tested(batch.project, repo.at(commit)?, Some(commit))
    };
    let found = find().inspect_err(|error| {
        let hint = error.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
        progress::warn(&format!("there is no baseline: {error}{hint}"));
    });
    Ok(found.ok().filter(|base| base.key != batch.tested.key))
}

fn baseline(key: &str, then: &CellResult) -> Option<Baseline> {
    // The first release stored only the description.
    let device_digest =
        then.device_digest.clone().or(then.device_description.as_deref().map(device_digest));
    (!then.metrics.is_empty() || !then.replies.is_empty()).then(|| Baseline {
        key: key.to_owned(),
        device_digest,
        metrics: then.metrics.clone(),
        replies: then.replies.clone(),
    })
}

impl Run {
    /// As if the cells of `second` had run only then.
    fn followed_by(mut self, second: Run) -> Run {
        let ran_again =
            |name: &String| second.chosen.contains(name) && !second.reused.contains(name);
        for (ours, theirs) in self.receipt.cells.iter_mut().zip(&second.receipt.cells) {
            if ran_again(&theirs.name) {
                *ours = theirs.clone();
            }
        }
        for names in [&mut self.reused, &mut self.unbuilt, &mut self.kept] {
            names.retain(|name| !ran_again(name));
        }
        self.unbuilt.extend(second.unbuilt);
        self.kept.extend(second.kept);
        self.verdict = Verdict::of(self.chosen.iter().filter_map(|name| self.receipt.cell(name)));
        self
    }
}
