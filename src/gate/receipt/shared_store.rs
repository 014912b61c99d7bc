//! The receipts that hosted CI can find: a branch of the repository's own remote, a file per key.
//!
//! Only the publish job writes it, so a receipt in a pull request's own files counts for nothing.

use indexmap::IndexMap;

use super::Receipt;
use crate::base::{Error, Result, Visibility, disk};
use crate::git::{Id, Origin, RefName, Remote, Repo, Update};
use crate::pins::Project;

const BRANCH: &str = "onebit-pins/receipts";
/// Publish jobs of several pull requests can finish together.
const PUSH_ATTEMPTS: usize = 4;

fn branch() -> Result<RefName> {
    BRANCH.parse().map_err(Error::system)
}

/// `None` when nothing has been published, or a run outside CI has no remote to ask.
pub fn tip(project: &Project) -> Result<Option<(Remote, Id)>> {
    let url = project.repo.origin()?;
    if url.host().is_none() && !crate::forge::CiEnvironment::get().is_ci {
        return Ok(None);
    }
    let remote = project.cache()?.remote(&url, Visibility::Public);
    Ok(remote.fetch_branch(Some(&branch()?))?.map(|tip| (remote, tip)))
}

pub fn find(project: &Project, key: &str) -> Result<Option<Receipt>> {
    fetch_file(project, key)?.map(|bytes| parse(key, bytes)).transpose()
}

/// `None` also if the remote can't be asked. A receipt that is there and damaged is an error.
pub fn find_if_reachable(project: &Project, key: &str) -> Result<Option<Receipt>> {
    fetch_file(project, key).ok().flatten().map(|bytes| parse(key, bytes)).transpose()
}

fn fetch_file(project: &Project, key: &str) -> Result<Option<Vec<u8>>> {
    let Some((remote, tip)) = tip(project)? else { return Ok(None) };
    remote.fetch_trees(&[tip])?;
    let Some(file) = remote.objects()?.entry(tip, &format!("{key}.json"))? else { return Ok(None) };
    remote.require_objects(&[file.id])?;
    remote.objects()?.blob(file.id).map(Some)
}

fn parse(key: &str, bytes: Vec<u8>) -> Result<Receipt> {
    let name = format!("{BRANCH}:{key}.json");
    Receipt::parse(&name, &disk::decode(&name, bytes)?)
}

/// The receipts that the last `limit` commits of the branch wrote, of any content.
pub fn recent(project: &Project, limit: usize) -> Result<Vec<Receipt>> {
    let Some((remote, tip)) = tip(project)? else { return Ok(Vec::new()) };
    let mut commits = vec![remote.objects()?.commit(tip)?];
    while let Some(&parent) = commits.last().and_then(|it| it.parents.first())
        && commits.len() < limit
        && let Ok(commit) = remote.objects()?.commit(parent)
    {
        commits.push(commit);
    }
    remote.fetch_changed_trees(&commits)?;
    let mut files = IndexMap::new();
    for commit in &commits {
        for change in remote.objects()?.changes(commit.parents.first().copied(), commit.id)? {
            if let Some(file) = change.new {
                files.entry(change.path).or_insert(file.id);
            }
        }
    }
    remote.require_objects(&Vec::from_iter(files.values().copied()))?;
    let objects = remote.objects()?;
    let read = |(name, id): (String, Id)| {
        Receipt::parse(&name, &disk::decode(&name, objects.blob(id).ok()?).ok()?).ok()
    };
    Ok(files.into_iter().filter_map(read).collect())
}

/// Adds `receipt` to the one that is published for its key.
pub fn publish(repo: &Repo, origin: &Origin<'_>, receipt: &Receipt) -> Result<()> {
    let name = format!("{}.json", receipt.key);
    let attempt = || {
        let tip = origin.branch(BRANCH)?;
        let before = tip.map(|tip| repo.at(tip)?.read(&name)).transpose()?.flatten();
        // Another job may have published since the caller looked.
        let mut receipt = receipt.clone();
        if let Some(text) = &before {
            let ours = std::mem::replace(&mut receipt, Receipt::parse(&name, text)?);
            receipt.list_cells_of(&ours);
            receipt.absorb(ours);
        }
        let text = format!("{:#}\n", serde_json::json!(receipt));
        if before.as_ref() == Some(&text) {
            return Ok(());
        }
        let commit = repo.commit_file(
            tip,
            &name,
            &text,
            &format!("Receipt {}: {}\n", receipt.short_key(), receipt.verdict().name()),
        )?;
        origin.push(&Update::branch(&branch()?, tip, Some(commit)))
    };
    (1..PUSH_ATTEMPTS).fold(attempt(), |result, _| result.or_else(|_| attempt()))
}
