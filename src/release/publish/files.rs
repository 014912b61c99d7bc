//! A release's files, and what a forge asks of them.

use std::path::{Path, PathBuf};

use crate::base::text::size;
use crate::base::{Error, Result, progress};
use crate::config::ForgeKind;
use crate::forge::{Asset, Forge};
use crate::release::checksums::{self, Checksum};
use crate::release::signature;

const GITHUB_FILE_BYTES: u64 = 2 << 30;
const GITHUB_FILES: usize = 1000;

pub struct LocalFile {
    pub name: String,
    pub path: PathBuf,
    size: u64,
    sha256: String,
}

impl LocalFile {
    /// What the folder's `SHA256SUMS` lists, then its signature, and last the list itself.
    pub fn all_in(folder: &Path) -> Result<Vec<LocalFile>> {
        let list = checksums::read_small(&folder.join(checksums::FILE_NAME))?;
        let mut files = checksums::parse(&list.unwrap_or_default())?;
        if folder.join(signature::FILE_NAME).exists() {
            files.push(Checksum::of(folder, signature::FILE_NAME)?);
        }
        files.push(Checksum::of(folder, checksums::FILE_NAME)?);
        let local = |Checksum { name, sha256 }| {
            let path = folder.join(&name);
            Ok(LocalFile { size: size_of(&path)?, name, path, sha256 })
        };
        files.into_iter().map(local).collect()
    }

    /// The forge's word is enough to show a difference, and only a download shows that there is none.
    pub fn is_stored_as(&self, forge: &dyn Forge, asset: &Asset) -> Result<bool> {
        let differs = !asset.is_complete
            || asset.size != self.size
            || asset.sha256.as_ref().is_some_and(|digest| *digest != self.sha256);
        let _task = progress::task(&format!("reading back {}", self.name));
        Ok(!differs && forge.read_back(asset)? == self.sha256)
    }
}

/// Refuses the files in `folder` if the forge would.
pub fn ensure_fit_for(forge: ForgeKind, folder: &Path) -> Result<()> {
    // Gitea's limits are settings of each server.
    if forge == ForgeKind::Gitea {
        return Ok(());
    }
    let names = checksums::names_in(folder)?;
    if names.len() > GITHUB_FILES {
        let fault =
            format!("the release has {} files, and GitHub takes {GITHUB_FILES}", names.len());
        return Err(Error::refused(fault).hint("pack some of them together"));
    }
    for name in names {
        let bytes = size_of(&folder.join(&name))?;
        if !(1..GITHUB_FILE_BYTES).contains(&bytes) {
            return Err(Error::refused(format!(
                "GitHub doesn't take {name}, a file of {}",
                size(bytes)
            ))
            .hint("have the `package` commands write no empty file, and none of 2 GiB or more"));
        }
    }
    Ok(())
}

fn size_of(path: &Path) -> Result<u64> {
    Ok(path.metadata().map_err(|cause| Error::io("read", path, cause))?.len())
}
