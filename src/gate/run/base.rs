//! Finds what a run is compared with, and reads the receipts that there are of it.

use super::request::RunContext;
use super::sources::Tested;
use super::{Compare, Reuse};
use crate::base::{Kind, Result};
use crate::gate::plan::{self, Base, MergeBase};
use crate::gate::receipt::{shared_store, store, withheld};
use crate::gate::{CellResult, Receipt};
use crate::git::{RefName, Repo};

/// How far back a receipt with the base's pins is looked for. Without one, the base is measured.
const RECENT_LOCAL: usize = 100;
const RECENT_PUBLISHED: usize = 20;

/// Also returns the merge base's content, if that is the base.
pub fn find(context: &RunContext<'_>, tested: &Tested) -> Result<(Base, Option<Tested>)> {
    let rev = match &context.request.compare {
        _ if !context.chosen.iter().any(|cell| plan::compares_with_base(&cell.check.kind)) => {
            return Ok((Base::None, None));
        }
        Compare::Nothing => return Ok((Base::None, None)),
        Compare::Receipt(receipt) => {
            let results = results_in(context, receipt);
            return Ok((Base::Given { key: receipt.key.clone(), results }, None));
        }
        Compare::MergeBase(rev) => rev.as_deref(),
    };
    let repo = &context.project.repo;
    // A revision that the user named must exist.
    rev.map(|rev| repo.resolve(rev)).transpose()?;
    let found = repo.next_parents().and_then(|it| repo.tip_and_merge_base(rev, &it));
    let commit = match found.map(|it| it.merge_base) {
        Ok(commit)
            if rev.is_none() && has_only_its_own_branch(repo)? && Some(commit) == tested.head =>
        {
            let why = "this shallow clone has no default branch; fetch it, or name the base with --base REV";
            return Ok((Base::Unknown(why.to_owned()), None));
        }
        Ok(commit) => commit,
        Err(_) if tested.head.is_none() => return Ok((Base::None, None)),
        Err(error) => return Ok((Base::Unknown(error.with_fix()), None)),
    };
    match Tested::of(context.project, repo.at(commit)?, Some(commit)) {
        Ok(content) if content.key == tested.key => Ok((Base::None, None)),
        Ok(content) => Ok((Base::Merge(read(context, &content, tested)?), Some(content))),
        // Its pins are malformed or gone, which may be what the change mends.
        Err(error) if matches!(error.kind, Kind::Invalid | Kind::Refused | Kind::Gone) => {
            let why = format!("name another with --base REV or --baseline, since {error}");
            Ok((Base::Unknown(why), None))
        }
        Err(error) => Ok((Base::Unknown(error.with_fix()), None)),
    }
}

/// As in a CI job's checkout, whose one branch then passes for the default one.
fn has_only_its_own_branch(repo: &Repo) -> Result<bool> {
    let is_usual = |(name, _): (RefName, String)| ["main", "master"].contains(&&*name);
    Ok(repo.is_shallow()? && !repo.default_branch()?.is_some_and(is_usual))
}

fn read(context: &RunContext<'_>, content: &Tested, tested: &Tested) -> Result<MergeBase> {
    let RunContext { project, gate, workspace, .. } = *context;
    // A receipt that can't be read only costs a run at the base.
    let mut own = store::local(workspace, &content.key).unwrap_or_default();
    own.reverse();
    own.extend(shared_store::find(project, &content.key).ok().flatten());

    let mut at_same_pins = Vec::new();
    if context.chosen.iter().any(|cell| cell.check.kind.case_rules().is_some()) {
        let pins = content.commits(project.cache()?, gate);
        let published = shared_store::recent(project, RECENT_PUBLISHED).unwrap_or_default();
        let recent = store::recent(workspace, RECENT_LOCAL).chain(published);
        let covers_other =
            |it: &Receipt| it.key != tested.key && !it.key.starts_with("incremental-");
        for receipt in recent.filter(|it| it.pins == pins && covers_other(it)) {
            at_same_pins
                .extend(results_in(context, &receipt).into_iter().filter(|it| it.outcome.worked()));
        }
    }
    Ok(MergeBase {
        key: content.key.clone(),
        private_commit: content.private_commit(project.cache()?, gate).ok().flatten(),
        can_be_run: context.request.reuse != Reuse::Incremental,
        results: own.iter().flat_map(|receipt| results_in(context, receipt)).collect(),
        at_same_pins,
    })
}

/// Those of the chosen cells that are compared with anything.
fn results_in(context: &RunContext<'_>, receipt: &Receipt) -> Vec<CellResult> {
    let compared = context.chosen.iter().filter(|cell| plan::compares_with_base(&cell.check.kind));
    let results = compared.filter_map(|cell| receipt.cell(&cell.name));
    results.map(|it| withheld::restored(context.workspace, &receipt.key, it)).collect()
}
