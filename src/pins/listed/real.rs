//! What a file really is at a commit of a pin.

use super::DigestKind;
use crate::base::Result;
use crate::git::{Id, Pointer, Remote, RepoPath};

/// A file of a commit.
#[derive(Clone, Debug, PartialEq)]
pub struct RealFile {
    /// Its content, or its pointer.
    pub blob: Id,
    /// Of its content.
    pub size: u64,
    /// `None` for a file that git has whole.
    pub lfs_sha256: Option<String>,
}

impl RealFile {
    /// For each name in turn, with `None` where the commit has no such file. It fetches their blobs.
    pub fn fetch_all(remote: &Remote, commit: Id, names: &[&str]) -> Result<Vec<Option<RealFile>>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        remote.fetch_content_of(commit)?;
        remote.fetch_trees(&[commit])?;
        let objects = remote.objects()?;
        let mut blobs = Vec::new();
        for name in names {
            let path = name.parse::<RepoPath>().ok();
            let entry = path.map(|path| objects.entry(commit, &path)).transpose()?.flatten();
            blobs.push(entry.filter(|it| it.mode.is_file()).map(|it| it.id));
        }
        remote.require_objects(&Vec::from_iter(blobs.iter().flatten().copied()))?;
        let objects = remote.objects()?;
        let read = |blob: Id| {
            let size = objects.size(blob)?;
            let bytes = (size <= Pointer::SIZE_LIMIT).then(|| objects.blob(blob)).transpose()?;
            Ok(match bytes.and_then(|bytes| Pointer::parse(&bytes)) {
                Some(Pointer { size, sha256 }) => RealFile { blob, size, lfs_sha256: Some(sha256) },
                None => RealFile { blob, size: size as u64, lfs_sha256: None },
            })
        };
        blobs.into_iter().map(|blob| blob.map(read).transpose()).collect()
    }

    /// `None` where only the content of a file in LFS could tell.
    pub fn digest(&self, remote: &Remote, kind: DigestKind) -> Result<Option<String>> {
        Ok(match (kind, &self.lfs_sha256) {
            (DigestKind::BlobId, _) | (DigestKind::Oid, None) => Some(self.blob.to_string()),
            (DigestKind::Oid, Some(sha256)) => Some(sha256.clone()),
            (DigestKind::Content(_), Some(sha256)) => {
                (kind == DigestKind::sha256()).then(|| sha256.clone())
            }
            (DigestKind::Content(algorithm), None) => {
                let mut hasher = algorithm.hasher();
                hasher.update(&remote.objects()?.blob(self.blob)?);
                Some(hex::encode(hasher.finalize()))
            }
        })
    }
}
