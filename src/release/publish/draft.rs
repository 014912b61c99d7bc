//! Makes a draft hold exactly a release's files, each once and each read back.

use std::collections::HashSet;

use super::files::LocalFile;
use crate::base::{Error, Kind, Result, progress};
use crate::forge::{Asset, Forge, Release, ReleaseText, Upload};

/// How often one file is sent before the run gives up.
const ATTEMPTS: usize = 3;

pub struct Draft<'a> {
    forge: &'a dyn Forge,
    pub release: Release,
    /// The names that it had, and that the release doesn't.
    pub removed: Vec<String>,
    /// The ids of the files that have been read back.
    verified: HashSet<u64>,
}

impl<'a> Draft<'a> {
    /// Takes up the oldest of the tag's `drafts`, or makes one.
    pub fn open(
        forge: &'a dyn Forge,
        drafts: Vec<Release>,
        text: &ReleaseText<'_>,
    ) -> Result<Draft<'a>> {
        let mut drafts = drafts.into_iter();
        let release = match drafts.next() {
            Some(draft) => draft,
            None => forge.create_draft(text)?,
        };
        if !release.is_draft {
            return Err(Error::refused(format!(
                "someone else published {} meanwhile",
                release.tag
            ))
            .hint("run it again, to compare that release with this one"));
        }
        for other in drafts {
            if !forge.is_by_another(&other.maker)? {
                forge.delete_draft(&other)?;
            }
        }
        Ok(Draft { forge, release, removed: Vec::new(), verified: HashSet::new() })
    }

    /// Ends on a listing that shows each of `files`, and nothing else.
    pub fn fill(&mut self, files: &[LocalFile]) -> Result<()> {
        let mut failure = None;
        for _ in 0..ATTEMPTS {
            let missing = self.weed(files)?;
            if missing.is_empty() {
                return Ok(());
            }
            failure = None;
            for file in missing {
                failure = self.upload(file)?.or(failure);
            }
        }
        let Some(file) = self.weed(files)?.into_iter().next() else { return Ok(()) };
        Err(failure.unwrap_or_else(|| {
            let fault = format!("{} came back from the forge changed, {ATTEMPTS} times", file.name);
            Error::new(Kind::Unreachable, fault)
                .hint("the release is still a draft; check any proxy in between, then run it again")
        }))
    }

    /// Deletes all but one good copy of each of `files`. Returns those that have none.
    fn weed<'f>(&mut self, files: &'f [LocalFile]) -> Result<Vec<&'f LocalFile>> {
        let assets = self.forge.assets(&self.release)?;
        let is_foreign = |asset: &&Asset| files.iter().all(|file| file.name != asset.name);
        for asset in assets.iter().filter(is_foreign) {
            self.ensure_is_ours(asset)?;
            self.removed.push(asset.name.clone());
        }
        let mut missing: Vec<&LocalFile> = files.iter().collect();
        for asset in &assets {
            match missing.iter().position(|file| file.name == asset.name) {
                Some(at) if self.is_good(missing[at], asset)? => {
                    missing.remove(at);
                }
                _ => self.forge.delete_asset(&self.release, asset)?,
            }
        }
        Ok(missing)
    }

    fn is_good(&mut self, file: &LocalFile, asset: &Asset) -> Result<bool> {
        if !self.verified.contains(&asset.id) && file.is_stored_as(self.forge, asset)? {
            self.verified.insert(asset.id);
        }
        Ok(self.verified.contains(&asset.id))
    }

    /// A file that a person has added may have no other copy.
    fn ensure_is_ours(&self, asset: &Asset) -> Result<()> {
        if !asset.is_complete || !self.forge.is_by_another(&asset.maker)? {
            return Ok(());
        }
        let fault = format!(
            "the draft of {} has {}, which someone else put there and SHA256SUMS doesn't cover",
            self.release.tag, asset.name
        );
        Err(Error::refused(fault).hint(format!(
            "delete it at {}, or have a `package` command write it",
            self.release.url
        )))
    }

    /// Returns why the file may not have arrived.
    fn upload(&self, file: &LocalFile) -> Result<Option<Error>> {
        let _task = progress::task(&format!("uploading {}", file.name));
        match self.forge.upload(&self.release, &file.name, &file.path)? {
            Upload::Stored(asset) if asset.name == file.name => Ok(None),
            Upload::Stored(asset) => {
                self.forge.delete_asset(&self.release, &asset)?;
                let fault = format!("the forge renamed {} to {}", file.name, asset.name);
                Err(Error::refused(fault).hint("have the `package` command give it that name"))
            }
            Upload::Unclear(error) => Ok(Some(error)),
        }
    }
}
