//! The digests of local files. A model is tens of GB, so a digest is kept until its file changes.

use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sha2::digest::DynDigest;
use sha2::{Digest, Sha256};

use super::digest::Algorithm;
use super::{Error, Result, disk, progress};

/// A way to hash a file.
#[derive(Clone, Copy, PartialEq)]
pub enum FileHash {
    Content(Algorithm),
    /// The id that git gives a blob with this content.
    GitBlob,
}

impl FileHash {
    pub fn sha256() -> FileHash {
        FileHash::Content(Algorithm::named("SHA256").expect("this algorithm is known"))
    }

    /// For content of `size` bytes.
    pub fn hasher(self, size: u64) -> Box<dyn DynDigest> {
        match self {
            FileHash::Content(algorithm) => algorithm.hasher(),
            FileHash::GitBlob => Box::new(sha1::Sha1::new_with_prefix(format!("blob {size}\0"))),
        }
    }

    /// In lower-case hex.
    pub fn of_file(self, cache_root: &Path, path: &Path) -> Result<String> {
        let failed = |cause| Error::io("read", path, cause);
        let mut file = File::open(path).map_err(failed)?;
        let found = file.metadata().map_err(failed)?;
        let memo = disk::read(&self.memo(cache_root, path)).ok().flatten().unwrap_or_default();
        if let Some(digest) = memo.strip_prefix(&stamp_of(&found)) {
            return Ok(digest.to_owned());
        }
        progress::trace(&format!("hashing {}", path.display()));
        let task = progress::task(&format!("hashing {}", path.display()));
        let mut hasher = self.hasher(found.len());
        let mut buffer = vec![0; 1 << 20];
        let mut done = 0;
        while let length @ 1.. = file.read(&mut buffer).map_err(failed)? {
            hasher.update(&buffer[..length]);
            done += length as u64;
            task.update(&format!("{}%", done * 100 / found.len().max(done)));
        }
        let digest = hex::encode(hasher.finalize());
        self.remember(cache_root, path, &found, &digest);
        Ok(digest)
    }

    /// `file` describes what was hashed.
    pub fn remember(self, cache_root: &Path, path: &Path, file: &Metadata, digest: &str) {
        // A cache that we can't write only costs time.
        let _ = disk::write(&self.memo(cache_root, path), stamp_of(file) + digest);
    }

    fn memo(self, cache_root: &Path, path: &Path) -> PathBuf {
        let kind = match self {
            FileHash::Content(algorithm) => algorithm.name(),
            FileHash::GitBlob => "blob",
        };
        let path = path.canonicalize().unwrap_or(path.to_owned());
        let key = Sha256::new_with_prefix(kind).chain_update(path.as_os_str().as_encoded_bytes());
        cache_root.join("digests").join(hex::encode(key.finalize()))
    }
}

/// The change time can't be set back, and some file systems keep only the modification time.
fn stamp_of(file: &Metadata) -> String {
    let modified = format!("{}.{}", file.mtime(), file.mtime_nsec());
    let changed = format!("{}.{}", file.ctime(), file.ctime_nsec());
    format!("{} {} {modified} {changed} ", file.len(), file.ino())
}
