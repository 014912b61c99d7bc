//! Decides all that a release will do, and refuses one that can't be made, before any work.

use std::path::PathBuf;

use super::conditions;
use super::folder::{Held, OutFolder};
use super::naming::{self, Naming};
use super::packaging::Batch;
use crate::base::{Error, Kind, Result, clock};
use crate::config::{Config, FILE_NAME, ReleaseConfig};
use crate::gate::{Receipt, Workspace};
use crate::git::{Id, Origin, RefName, Repo, Snapshot, Tag};
use crate::pins::{Pins, Project};
use crate::release::checksums;
use crate::release::label::Label;
use crate::release::publish::Publisher;
use crate::release::signature::{Signed, SigningKey};

/// What `release` is asked to do.
pub struct Request {
    pub rev: String,
    /// The branch that must have the commit, in place of the default one.
    pub base: Option<String>,
    pub tag: Option<String>,
    pub out: PathBuf,
    pub key: Option<PathBuf>,
    pub is_dry_run: bool,
    pub publishes: bool,
    /// For a build that has to be tested again.
    pub workspace: Workspace,
}

/// A release that nothing stands against, and the steps that make it.
pub struct Plan {
    pub tag: RefName,
    pub version: String,
    pub commit: Id,
    pub snapshot: Snapshot,
    pub pins: Pins,
    /// `None` if there is no gate.
    pub receipt: Option<Receipt>,
    pub key: Option<SigningKey>,
    pub tagged: Tagged,
    /// Those of the remote, and those of this clone.
    pub tags: Vec<Tag>,
    pub not_verified: Vec<String>,
    pub steps: Vec<Step>,
}

/// Where the tag is before the run. If it exists, it names the commit.
#[derive(Clone, Copy, PartialEq)]
pub enum Tagged {
    Nowhere,
    OnlyAtOrigin,
    Here,
}

/// One thing to do. Until `Deliver`, files are written only to a folder of our own.
pub enum Step {
    /// Marks `--out` as unfinished.
    Claim,
    /// Removes from it what a rehearsal, or a run that died, has left.
    Clear,
    Archive,
    /// Writes the SBOMs and the notices.
    Inventory,
    Notes,
    Package(Batch),
    CollectPackages,
    /// Looks for the files of private pins in all that has been written.
    Search,
    /// The same for an earlier run's files, since a pin may have become private.
    SearchKeptFiles,
    Statement,
    Checksums,
    Sign,
    /// Refuses files that the forge wouldn't take.
    FitForge,
    Deliver,
    Tag,
    /// Takes the mark off `--out`.
    Finish,
    Publish,
}

/// What becomes of the files that are in `--out` already.
#[derive(Clone, Copy, PartialEq)]
enum Earlier {
    /// No tag stands for them.
    Discard,
    /// They are this release, but lack a file or the signature.
    Replace,
    /// They are this release, and some may have been uploaded.
    Keep,
}

impl Plan {
    /// `origin` is `None` if the repository has no remote, or an offline rehearsal can't ask it.
    pub fn new(
        project: &Project,
        request: &Request,
        origin: Option<&Origin<'_>>,
        publisher: Option<&Publisher<'_>>,
        folder: &OutFolder,
    ) -> Result<Plan> {
        let repo = &project.repo;
        let commit = repo.resolve(&request.rev)?;
        let snapshot = repo.at(commit)?;
        let config = conditions::committed_policy(project, &snapshot)?;
        let pattern = tag_pattern(request, &config)?;
        let key = request.key.as_deref().map(SigningKey::open).transpose()?;
        let batches = Batch::all_of(&config);
        batches.iter().try_for_each(|batch| batch.ensure_programs_exist(&snapshot))?;
        let pins = Pins::load(config.clone(), &snapshot)?;
        conditions::ensure_own_policy_holds(project, &pins, &snapshot)?;
        let mut not_verified = Vec::from_iter(offline_caveat(project, request)?);

        conditions::ensure_on_branch(repo, origin, commit, request.base.as_deref())?;
        let local_tags = repo.tags()?;
        let tags = [origin.map_or(Ok(Vec::new()), Origin::tags)?, local_tags.clone()].concat();
        let today = jiff::tz::TimeZone::UTC.to_datetime(clock::now()?).date();
        let drafted = publisher.and_then(|it| Some(Label { tag: it.drafted_tag(commit)?, commit }));
        let unfinished = drafted.as_ref().or(folder.unfinished.as_ref());
        let tag = Naming { pattern, commit, today, tags: &tags, unfinished }.tag()?;
        let label = Label { tag: tag.to_string(), commit };
        let earlier = judge_earlier(repo, folder, &label, &tags, key.as_ref())?;
        let tagged = if is_among(&local_tags, &label) {
            Tagged::Here
        } else if is_among(&tags, &label) {
            Tagged::OnlyAtOrigin
        } else {
            Tagged::Nowhere
        };

        conditions::ensure_pins_are_sound(project.cache()?, &pins, &snapshot)?;
        let receipt = conditions::passing_receipt(project, &pins, &snapshot)?;
        match &receipt {
            Some(receipt) => not_verified.extend(receipt.caveats()),
            None => not_verified.push("that it works, since no gate is configured".to_owned()),
        }
        let mut plan = Plan {
            version: naming::version_of(&tag),
            tag,
            commit,
            snapshot,
            pins,
            receipt,
            key,
            tagged,
            tags,
            not_verified,
            steps: Vec::new(),
        };
        plan.steps = plan.steps_for(request, earlier, batches);
        Ok(plan)
    }

    pub fn label(&self) -> Label {
        Label { tag: self.tag.to_string(), commit: self.commit }
    }

    fn steps_for(&self, request: &Request, earlier: Earlier, batches: Vec<Batch>) -> Vec<Step> {
        let mut steps = Vec::new();
        if earlier == Earlier::Keep {
            steps.push(Step::SearchKeptFiles);
        } else {
            steps.push(Step::Claim);
            steps.extend((earlier == Earlier::Discard).then_some(Step::Clear));
            // These are quick, and a build may take hours.
            steps.extend([Step::Archive, Step::Inventory, Step::Notes]);
            if !batches.is_empty() {
                steps.extend(batches.into_iter().map(Step::Package));
                steps.push(Step::CollectPackages);
            }
            steps.push(Step::Search);
            steps.extend(self.receipt.is_some().then_some(Step::Statement));
            steps.push(Step::Checksums);
            steps.extend(self.key.is_some().then_some(Step::Sign));
            steps.extend(request.publishes.then_some(Step::FitForge));
            steps.push(Step::Deliver);
        }
        if !request.is_dry_run && self.tagged != Tagged::Here {
            steps.push(Step::Tag);
        }
        steps.push(Step::Finish);
        if request.publishes && !request.is_dry_run {
            steps.push(Step::Publish);
        }
        steps
    }
}

fn tag_pattern<'a>(request: &'a Request, config: &'a Config) -> Result<&'a str> {
    let configured = config.release.as_ref().and_then(|release| release.tag.as_deref());
    let pattern = request.tag.as_deref().or(configured).ok_or_else(|| {
        Error::invalid("the release has no name").hint(format!(
            "give it one with --tag, or commit a `tag` under [release] in {FILE_NAME}"
        ))
    })?;
    match ReleaseConfig::fault_in_tag(pattern) {
        Some(fault) => Err(Error::invalid(fault).hint("check --tag")),
        None => Ok(pattern),
    }
}

/// Only a rehearsal may go by what was last fetched.
fn offline_caveat(project: &Project, request: &Request) -> Result<Option<String>> {
    if !project.options.offline {
        return Ok(None);
    }
    let question = "whether the pins can still be fetched, and what the remote has";
    if request.is_dry_run {
        return Ok(Some(format!("{question}, since this run was offline")));
    }
    Err(Error::new(Kind::Offline, format!("an offline run can't tell {question}"))
        .hint("run it without --offline, or rehearse with --dry-run"))
}

fn is_among(tags: &[Tag], label: &Label) -> bool {
    tags.iter().any(|tag| tag.name == label.tag && tag.id == label.commit)
}

fn judge_earlier(
    repo: &Repo,
    folder: &OutFolder,
    label: &Label,
    tags: &[Tag],
    key: Option<&SigningKey>,
) -> Result<Earlier> {
    let Some(Held { label: held, is_whole, is_signed }) = &folder.held else {
        return Ok(Earlier::Discard);
    };
    let refuse = |remark: &str| {
        let path = folder.path.display();
        Err(Error::refused(format!("{path} has the files of the release {}{remark}", held.tag))
            .hint("name a new or empty folder with --out"))
    };
    let is_of_this_repository = repo.try_resolve(&held.commit.to_string())?.is_some();
    if is_of_this_repository && !is_among(tags, held) {
        return Ok(Earlier::Discard);
    }
    if held != label {
        return refuse("");
    }
    if let Some(key) = key.filter(|_| *is_signed)
        && Signed::beside(&folder.path.join(checksums::FILE_NAME)).fingerprint()? != key.fingerprint
    {
        return refuse(", signed with another key");
    }
    let lacks_signature = key.is_some() && !is_signed;
    Ok(if *is_whole && !lacks_signature { Earlier::Keep } else { Earlier::Replace })
}
