//! `release`: a plan, and the one loop that takes its steps.

mod conditions;
mod documents;
mod folder;
mod naming;
mod packages;
mod packaging;
mod plan;
mod secrets;

use std::path::{Path, PathBuf};

use serde::Serialize;

use self::documents::Documents;
use self::folder::OutFolder;
use self::packages::Output;
use self::packaging::{PackagedBuild, Packager};
pub use self::plan::Request;
use self::plan::{Plan, Step, Tagged};
use super::checksums::{self, Checksum};
use super::publish::{Finished, Publication, Publisher};
use super::{leaks, notes, signature};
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
    not_verified: Vec<String>,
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
        output: Output::new(cache.temp_dir()?, Documents::names(plan)),
        builds: Vec::new(),
        not_verified: plan.not_verified.clone(),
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

impl Cutter<'_> {
    fn take(&mut self, step: &Step) -> Result<()> {
        let plan = self.plan;
        let staging = &self.staging.path().to_owned();
        let list = staging.join(checksums::FILE_NAME);
        let documents = Documents { project: self.project, plan, folder: staging };
        match step {
            Step::Claim => self.folder.claim((!self.request.is_dry_run).then(|| plan.label())),
            Step::Clear => self.folder.clear(),
            Step::Archive => documents.write_archive().map(|it| self.not_verified.extend(it)),
            Step::Inventory => documents.write_inventory(),
            Step::Notes => documents.write_notes(self.publisher),
            Step::Package(batch) => self.package(batch),
            Step::CollectPackages => self.output.copy_to(staging),
            Step::Search => self.search_for_private_files(staging),
            Step::SearchKeptFiles => self.search_for_private_files(&self.folder.path),
            Step::Statement => documents.write_statement(),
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

    fn search_for_private_files(&self, folder: &Path) -> Result<()> {
        let names = checksums::names_in(folder)?;
        let files = Vec::from_iter(names.iter().map(|name| folder.join(name)));
        leaks::ensure_none(self.project, self.plan.commit, &files)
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
            not_verified: self.not_verified,
        })
    }
}
