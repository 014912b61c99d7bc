//! What a local copy of a pin's file must be, and whether it is.

use std::path::Path;

use serde::Serialize;

use crate::base::Result;
use crate::base::file_digest::FileHash;
use crate::git::{Id, Pointer};
use crate::pins::listed::{DigestKind, ListedFile, RealFile};

/// The facts that are known of a file. There is at least one digest.
pub struct Expected {
    sizes: Vec<u64>,
    digests: Vec<(DigestKind, String)>,
}

/// How a local file compares with its pin.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LocalState {
    Correct,
    Differs,
    Missing,
}

impl Expected {
    /// `None` for a file that is listed without a digest.
    pub fn of_listed(file: &ListedFile) -> Option<Expected> {
        let written = file.digests.iter().filter(|digest| !digest.hex.is_empty());
        let digests: Vec<_> = written.map(|digest| (digest.kind, digest.hex.clone())).collect();
        let sizes = file.sizes.iter().filter_map(|size| size.text().parse().ok()).collect();
        (!digests.is_empty()).then_some(Expected { sizes, digests })
    }

    pub fn of_real(file: &RealFile) -> Expected {
        let oid = file.lfs_sha256.clone().unwrap_or(file.blob.to_string());
        Expected { sizes: vec![file.size], digests: vec![(DigestKind::Oid, oid)] }
    }

    /// The file as these facts describe it. `None` without a size, and a SHA-256 or a blob id.
    pub fn as_real(&self) -> Option<RealFile> {
        let size = *self.sizes.first()?;
        self.digests.iter().find_map(|(kind, hex)| {
            let is_oid = !matches!(kind, DigestKind::Content(_));
            if *kind == DigestKind::sha256() || is_oid && hex.len() == 64 {
                let pointer = Pointer { size, sha256: hex.clone() };
                let blob = Id::of_blob(pointer.text().as_bytes()).ok()?;
                return Some(RealFile { blob, size, lfs_sha256: Some(pointer.sha256) });
            }
            Some(RealFile { blob: Id::parse(hex).filter(|_| is_oid)?, size, lfs_sha256: None })
        })
    }

    /// Whether git's objects say all that this does, once they are known to agree with it.
    pub fn is_proven_by(&self, real: &RealFile) -> bool {
        let is_in_pointer =
            |kind| !matches!(kind, DigestKind::Content(_)) || kind == DigestKind::sha256();
        real.lfs_sha256.is_some() && self.digests.iter().all(|(kind, _)| is_in_pointer(*kind))
    }

    /// A file of another size isn't read.
    pub fn compare(&self, cache_root: &Path, path: &Path) -> Result<LocalState> {
        let Ok(found) = path.metadata() else { return Ok(LocalState::Missing) };
        if !found.is_file() || self.sizes.iter().any(|&size| size != found.len()) {
            return Ok(LocalState::Differs);
        }
        let digest = |hash: FileHash| hash.of_file(cache_root, path);
        for (kind, hex) in &self.digests {
            let is_right = match *kind {
                DigestKind::Content(algorithm) => digest(FileHash::Content(algorithm))? == *hex,
                _ if hex.len() == 64 => digest(FileHash::sha256())? == *hex,
                _ if digest(FileHash::GitBlob)? == *hex => true,
                // The blob of a file in LFS is its pointer.
                _ => {
                    let pointer =
                        Pointer { size: found.len(), sha256: digest(FileHash::sha256())? };
                    Id::of_blob(pointer.text().as_bytes())?.to_string() == *hex
                }
            };
            if !is_right {
                return Ok(LocalState::Differs);
            }
        }
        Ok(LocalState::Correct)
    }
}
