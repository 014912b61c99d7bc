//! `release --publish`: puts a finished release on the forge.
//!
//! Nothing is remembered between runs. Each one compares the forge with its own files and mends the
//! difference, so it finishes whatever an earlier run left.

mod draft;
mod files;

use std::path::Path;

use serde::Serialize;

use self::draft::Draft;
use self::files::LocalFile;
use crate::base::{Error, Kind, Result};
use crate::config::ForgeKind;
use crate::forge::{self, Forge, Release, ReleaseText};
use crate::git::{Id, Origin, RefName, Update};
use crate::pins::{Project, Version};

/// A forge on which this run may publish.
pub struct Publisher<'a> {
    project: &'a Project,
    forge: Box<dyn Forge>,
    origin: Origin<'a>,
    /// As they were when the run began.
    releases: Vec<Release>,
}

/// A release whose files are written, and whose tag this clone has.
pub struct Finished<'a> {
    pub tag: &'a RefName,
    pub commit: Id,
    pub notes: &'a str,
    pub folder: &'a Path,
}

/// A release that is on the forge.
#[derive(Serialize)]
pub struct Publication {
    /// Its page.
    pub url: String,
    /// Whether it was there before this run, with the same files.
    pub was_published: bool,
    /// The files that an earlier draft had, and this release doesn't.
    pub removed: Vec<String>,
}

impl<'a> Publisher<'a> {
    /// Fails if there is no token, or if the token or git may not write. It changes nothing.
    pub fn connect(project: &'a Project) -> Result<Publisher<'a>> {
        let repo = &project.repo;
        if !repo.has_remote()? {
            return Err(Error::invalid("this repository has no remote to publish on")
                .hint("add it with `git remote add origin URL`, and push the commit"));
        }
        let forge = forge::connect(repo, project.options.offline)?;
        forge.ensure_may_release()?;
        let open = || Origin::of(repo, project.cache()?.transport(), forge.credentials());
        let origin = open()?;
        // A push over SSH shows nothing of the token, which only the forge's HTTP side is shown.
        let is_token_refused =
            repo.origin()?.is_ssh() && matches!(open()?.at(forge.address()?).may_push(), Ok(false));
        if is_token_refused || !origin.may_push()? {
            let fault = format!("this run may not write to {}", repo.origin()?);
            return Err(Error::new(Kind::Unreachable, fault)
                .hint("use a token with write access to the repository's contents"));
        }
        Ok(Publisher { project, releases: forge.releases()?, forge, origin })
    }

    /// Refuses the files in `folder` if the forge would.
    pub fn ensure_fit(&self, folder: &Path) -> Result<()> {
        files::ensure_fit_for(self.forge.kind(), folder)
    }

    /// The remote, with the forge's token.
    pub fn origin(&self) -> &Origin<'a> {
        &self.origin
    }

    pub fn published_tags(&self) -> Vec<String> {
        self.releases.iter().filter(|it| !it.is_draft).map(|it| it.tag.clone()).collect()
    }

    /// The tag of a draft that an earlier run began for `commit`, and may not have pushed.
    pub fn drafted_tag(&self, commit: Id) -> Option<String> {
        let mut drafts = self.releases.iter().filter(|it| it.is_draft);
        drafts.find(|it| it.target == Some(commit)).map(|it| it.tag.clone())
    }

    pub fn publish(&self, finished: &Finished<'_>) -> Result<Publication> {
        let forge = &*self.forge;
        let files = LocalFile::all_in(finished.folder)?;
        let is_pushed = self.is_pushed(finished)?;
        let found = forge.releases_of(finished.tag)?;
        if let Some(published) = found.iter().find(|release| !release.is_draft) {
            ensure_same(forge, published, &files)?;
            let url = published.url.clone();
            return Ok(Publication { url, was_published: true, removed: Vec::new() });
        }
        // Gitea publishes a draft, whatever it holds, when it notices that its tag was pushed. It
        // notices in the background, so a draft isn't safe even just after the push.
        let pushes_last = forge.kind() == ForgeKind::Gitea;
        if !is_pushed && !pushes_last {
            self.push(finished.tag)?;
        }
        // GitHub refuses some targets to a workflow's token, even where the tag makes them needless.
        let has_tag =
            !pushes_last && self.project.repo.origin()?.is_same_repository(&forge.address()?);
        let text = ReleaseText {
            tag: finished.tag,
            target: (!has_tag).then_some(finished.commit),
            notes: finished.notes,
            is_prerelease: Version::of(finished.tag).is_pre_release(),
        };
        let is_resumed = !found.is_empty();
        let mut draft = Draft::open(forge, found, &text)?;
        draft.fill(&files)?;
        if !self.is_pushed(finished)? {
            if is_resumed {
                // The push may publish it, so an earlier run's notes must be gone by then.
                forge.edit_draft(&draft.release, &text)?;
            }
            self.push(finished.tag)?;
        }
        let published = forge.publish_draft(&draft.release, &text)?;
        if published.is_draft {
            return Err(Error::new(
                Kind::Unreachable,
                format!("{} is still a draft", published.url),
            )
            .hint("run it again"));
        }
        Ok(Publication { url: published.url, was_published: false, removed: draft.removed })
    }

    /// It is an error that the remote's tag is on another commit.
    fn is_pushed(&self, finished: &Finished<'_>) -> Result<bool> {
        let Finished { tag, commit, .. } = *finished;
        match self.origin.tags()?.iter().find(|it| it.name == **tag) {
            Some(theirs) if theirs.id != commit => Err(Error::refused(format!(
                "the remote's tag {tag} names another commit, {}",
                theirs.id.short()
            ))
            .hint(format!("run `git tag --delete {tag}`, and choose another name with --tag"))),
            theirs => Ok(theirs.is_some()),
        }
    }

    fn push(&self, tag: &RefName) -> Result<()> {
        let ours = self.project.repo.tags()?.into_iter().find(|it| it.name == **tag);
        let ours = ours.ok_or_else(|| {
            Error::system(format!("the tag {tag} was deleted meanwhile")).hint("run it again")
        })?;
        let name = format!("refs/tags/{tag}");
        self.origin.push(&Update { name, expected: None, new: Some(ours.object) })
    }
}

fn ensure_same(forge: &dyn Forge, published: &Release, files: &[LocalFile]) -> Result<()> {
    let assets = forge.assets(published)?;
    let mut different = Vec::new();
    for file in files {
        // Of several with one name, Gitea serves the first.
        match assets.iter().find(|asset| asset.name == file.name) {
            Some(asset) if file.is_stored_as(forge, asset)? => {}
            _ => different.push(&*file.name),
        }
    }
    if different.is_empty() {
        return Ok(());
    }
    let fault = format!(
        "{} is published already, and differs from this run's in {}",
        published.tag,
        different.join(", ")
    );
    Err(Error::refused(fault).hint(format!(
        "a published release is never changed: keep {}, or choose another tag with --tag",
        published.url
    )))
}
