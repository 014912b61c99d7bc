//! `release`: a plan, and the one loop that takes its steps.

mod conditions;
mod folder;
mod naming;
mod packages;
mod packaging;
mod plan;

use std::path::{Path, PathBuf};

use serde::Serialize;

use self::folder::OutFolder;
use self::packages::Output;
use self::packaging::{PackagedBuild, Packager};
pub use self::plan::Request;
use self::plan::{Plan, Step, Tagged};
use super::checksums::{self, Checksum};
use super::notes::{self, Audience, EarlierTags, Notes, NotesRequest};
use super::publish::{Finished, Publication, Publisher};
use super::statement::{self, Statement};
use super::{label, signature};
use crate::base::disk::{self, Lock, TempDir};
use crate::base::{Error, Result};
use crate::git::{Id, Origin};
use crate::pins::Project;

/// The result of `release`.
#[derive(Serialize)]
pub struct Release {
    pub tag: String,
    /// `version` is the document's own key.
    #[serde(rename = "package_version")]
    pub version: String,
    pub commit: Id,
    pub dry_run: bool,
    /// Whether the tag named this commit before the run.
    pub was_tagged: bool,
    pub folder: PathBuf,
    /// What `SHA256SUMS` lists.
    pub files: Vec<Checksum>,
    pub signed: bool,
    /// The gate's builds that this run made packages from.
    pub builds: Vec<PackagedBuild>,
    /// `None` without `--publish`, and in a rehearsal.
    pub published: Option<Publication>,
    /// What a reader might take for granted, and shouldn't.
    pub not_verified: Vec<String>,
}

/// A plan that is being carried out.
struct Cutter<'a> {
    project: &'a Project,
    request: &'a Request,
    plan: &'a Plan,
    origin: Option<&'a Origin<'a>>,
    publisher: Option<&'a Publisher<'a>>,
    published: Option<Publication>,
    folder: OutFolder,
    /// The release's files, until they are all there.
    staging: TempDir,
    output: Output,
    builds: Vec<PackagedBuild>,
    is_tagged: bool,
}

pub fn cut(project: &Project, request: &Request) -> Result<Release> {
    let repo = &project.repo;
    let cache = project.cache()?;
    let _lock = Lock::wait(&own_folder(project).join("lock"), "a release")?;
    disk::remove(&own_folder(project).join("logs"))?;
    let publisher = request.publishes.then(|| Publisher::connect(project)).transpose()?;
    let publisher = publisher.as_ref();
    let transport = cache.transport();
    let origin = Origin::of(repo, transport, transport.credentials.clone())?;
    let origin = (repo.has_remote()? && !transport.offline).then_some(&origin);
    let origin = publisher.map(Publisher::origin).or(origin);
    let folder = OutFolder::open(&request.out)?;
    let plan = &Plan::new(project, request, origin, publisher, &folder)?;
    let mut cutter = Cutter {
        project,
        request,
        plan,
        origin,
        publisher,
        published: None,
        folder,
        staging: cache.temp_dir()?,
        output: Output::new(cache.temp_dir()?, reserved_names()),
        builds: Vec::new(),
        is_tagged: plan.tagged != Tagged::Nowhere,
    };
    for step in &plan.steps {
        if let Err(error) = cutter.take(step) {
            // The first error is the one to report.
            let _ = cutter.clean_up();
            return Err(error);
        }
    }
    cutter.into_release()
}

fn own_folder(project: &Project) -> PathBuf {
    project.repo.common_dir().join("onebit-pins/release")
}

fn reserved_names() -> Vec<String> {
    let names = [
        notes::FILE_NAME,
        label::FILE_NAME,
        statement::FILE_NAME,
        checksums::FILE_NAME,
        signature::FILE_NAME,
    ];
    names.map(String::from).into()
}

impl Cutter<'_> {
    fn take(&mut self, step: &Step) -> Result<()> {
        let plan = self.plan;
        let staging = &self.staging.path().to_owned();
        let list = staging.join(checksums::FILE_NAME);
        match step {
            Step::Claim => self.folder.claim((!self.request.is_dry_run).then(|| plan.label())),
            Step::Clear => self.folder.clear(),
            Step::Package(batch) => self.package(batch),
            Step::CollectPackages => self.output.copy_to(staging).map(drop),
            Step::Notes => self.write_notes(staging),
            Step::Statement => self.write_statement(staging),
            Step::Checksums => disk::write(&list, checksums::format(&Checksum::all_in(staging)?)),
            Step::Sign => plan.key.iter().try_for_each(|key| key.sign(&list)),
            Step::FitForge => self.publisher.iter().try_for_each(|it| it.ensure_fit(staging)),
            Step::Deliver => self.folder.fill_from(staging),
            Step::Tag => self.tag(),
            Step::Finish => self.folder.finish(),
            Step::Publish => self.publish(),
        }
    }

    fn package(&mut self, batch: &packaging::Batch) -> Result<()> {
        let Plan { tag, version, commit, snapshot, pins, .. } = self.plan;
        let packager = Packager {
            project: &self.project.with_policy(pins.config.clone()),
            workspace: &self.request.workspace,
            pins,
            snapshot,
            commit: *commit,
            tag,
            version,
            logs: own_folder(self.project).join("logs"),
        };
        self.builds.extend(packager.run(batch, &mut self.output)?);
        Ok(())
    }

    fn write_notes(&self, staging: &Path) -> Result<()> {
        let plan = self.plan;
        let published = &self.publisher.map(Publisher::published_tags).unwrap_or_default();
        let request = NotesRequest {
            from: None,
            to: plan.commit,
            tag: Some(&plan.tag),
            earlier: EarlierTags { all: &plan.tags, published },
            receipt: plan.receipt.as_ref(),
            audience: Audience::Users,
        };
        let notes = Notes::gather(self.project, &request)?;
        notes.ensure_complete()?;
        disk::write(&staging.join(notes::FILE_NAME), notes.markdown())?;
        disk::write(&staging.join(label::FILE_NAME), notes.json()?)
    }

    fn write_statement(&self, staging: &Path) -> Result<()> {
        let Plan { tag, commit, receipt: Some(receipt), .. } = self.plan else { return Ok(()) };
        let statement = Statement::new(receipt, &Checksum::all_in(staging)?, tag, *commit);
        disk::write_json(&staging.join(statement::FILE_NAME), &statement)
    }

    /// A tag that the remote has is taken as it is, so that the two never differ.
    fn tag(&mut self) -> Result<()> {
        let Plan { tag, commit, tagged, .. } = self.plan;
        let repo = &self.project.repo;
        let theirs = match self.origin.filter(|_| *tagged == Tagged::OnlyAtOrigin) {
            Some(origin) => origin.fetch(&format!("refs/tags/{tag}"))?,
            None => None,
        };
        match theirs {
            Some(object) => repo.adopt_tag(tag, object)?,
            None => repo.create_tag(tag, *commit, &format!("Release {tag}"))?,
        }
        self.is_tagged = true;
        Ok(())
    }

    fn publish(&mut self) -> Result<()> {
        let Plan { tag, commit, .. } = self.plan;
        let folder = &self.folder.path;
        let notes = &disk::read(&folder.join(notes::FILE_NAME))?.unwrap_or_default();
        let finished = Finished { tag, commit: *commit, notes, folder };
        self.published = self.publisher.map(|it| it.publish(&finished)).transpose()?;
        Ok(())
    }

    /// Files stay only if they are whole and a tag stands for them.
    fn clean_up(&mut self) -> Result<()> {
        let is_whole = OutFolder::open(&self.folder.path)?.held.is_some_and(|held| held.is_whole);
        if self.is_tagged && is_whole { self.folder.finish() } else { self.folder.abandon() }
    }

    fn into_release(self) -> Result<Release> {
        let plan = self.plan;
        let folder = self.folder.path;
        let list = folder.join(checksums::FILE_NAME);
        let list = std::fs::read(&list).map_err(|cause| Error::io("read", &list, cause))?;
        Ok(Release {
            tag: plan.tag.to_string(),
            version: plan.version.clone(),
            commit: plan.commit,
            dry_run: self.request.is_dry_run,
            was_tagged: plan.tagged != Tagged::Nowhere,
            files: checksums::parse(&list)?,
            signed: folder.join(signature::FILE_NAME).exists(),
            folder,
            builds: self.builds,
            published: self.published,
            not_verified: plan.not_verified.clone(),
        })
    }
}
