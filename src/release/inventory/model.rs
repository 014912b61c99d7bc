//! A model's files and their digests. No weights are downloaded, since their pointers have the digests.

use sha2::{Digest, Sha256};

use super::component::ModelFile;
use super::contents::PinnedFiles;
use crate::base::Result;
use crate::git::Pointer;

impl ModelFile {
    pub(super) fn fetch_all(files: &PinnedFiles) -> Result<Vec<ModelFile>> {
        files.remote.require_objects(&Vec::from_iter(files.blobs.values().copied()))?;
        let objects = files.remote.objects()?;
        let mut listed = Vec::new();
        for (path, &blob) in &files.blobs {
            let bytes = objects.blob(blob)?;
            let sha256 = match Pointer::parse(&bytes) {
                Some(pointer) => pointer.sha256,
                None => hex::encode(Sha256::digest(&bytes)),
            };
            listed.push(ModelFile { path: path.clone(), sha256 });
        }
        Ok(listed)
    }
}
