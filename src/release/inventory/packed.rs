//! A download's digests and files.

use std::collections::BTreeMap;

use super::component::Hash;
use super::contents::SIZE_LIMIT;
use super::declared::WrittenDownload;
use crate::base::disk::TempDir;
use crate::base::{Error, Result};
use crate::git::Cache;
use crate::release::licence::Files;
use crate::release::sources::{Download, Unpacked};

pub(super) struct PackedFiles {
    /// The written one comes first.
    pub hashes: Vec<Hash>,
    unpacked: Unpacked,
    folder: TempDir,
}

impl PackedFiles {
    pub fn fetch(cache: &Cache, written: &WrittenDownload) -> Result<PackedFiles> {
        let folder = cache.temp_dir()?;
        let download = Download {
            addresses: vec![written.address.clone()],
            hash: written.hash.as_ref().map(|it| format!("{}={}", it.algorithm.name(), it.hex)),
            is_extracted: true,
        };
        let unpacked = download.fetch(cache.transport(), folder.path())?;
        let mut hashes = Vec::from_iter(written.hash.clone());
        hashes.extend(Hash::of_hex(unpacked.sha256.clone()));
        hashes.dedup();
        Ok(PackedFiles { hashes, unpacked, folder })
    }
}

impl Files for PackedFiles {
    fn paths(&self) -> Vec<&str> {
        self.unpacked.paths().collect()
    }

    fn read(&self, paths: &[&str]) -> Result<BTreeMap<String, Vec<u8>>> {
        let mut files = BTreeMap::new();
        for &path in paths {
            let read = self.unpacked.read(path, SIZE_LIMIT);
            let bytes = read.map_err(|cause| Error::io("read", self.folder.path(), cause))?;
            files.extend(bytes.map(|bytes| (path.to_owned(), bytes)));
        }
        Ok(files)
    }
}
