//! A model's files and their digests. No weights are downloaded, since their pointers have the digests.

use super::component::ModelFile;
use super::contents::PinnedFiles;
use crate::base::{Error, Result};
use crate::pins::listed::{DigestKind, ListedFile, RealFile};

impl ModelFile {
    /// Those that have a SHA-256 in the list.
    pub(super) fn as_listed(listed: &[ListedFile]) -> Vec<ModelFile> {
        let file = |file: &ListedFile| {
            let kinds = [DigestKind::Oid, DigestKind::sha256()];
            let digest = file.digests.iter().find(|it| {
                kinds.contains(&it.kind) && hex::decode(&it.hex).is_ok_and(|it| it.len() == 32)
            })?;
            Some(ModelFile { path: file.name.clone(), sha256: digest.hex.clone() })
        };
        listed.iter().filter_map(file).collect()
    }

    /// The listed files, or else all of them.
    pub(super) fn fetch_all(files: &PinnedFiles, listed: &[ListedFile]) -> Result<Vec<ModelFile>> {
        let mut names = Vec::from_iter(listed.iter().map(|file| &*file.name));
        if names.is_empty() {
            names.extend(files.blobs.keys().map(String::as_str));
        }
        names.sort_unstable();
        names.dedup();
        let written = ModelFile::as_listed(listed);
        let mut found = Vec::new();
        for (name, real) in
            names.iter().zip(RealFile::fetch_all(&files.remote, files.commit, &names)?)
        {
            let sha256 =
                real.map(|it| it.digest(&files.remote, DigestKind::sha256())).transpose()?;
            let agrees =
                |real: &String| written.iter().all(|it| it.path != *name || it.sha256 == *real);
            match sha256.flatten().filter(agrees) {
                Some(sha256) => found.push(ModelFile { path: (*name).to_owned(), sha256 }),
                None if listed.is_empty() => {}
                None => {
                    return Err(Error::invalid(format!(
                        "its commit doesn't have {name} as it is listed"
                    ))
                    .hint("correct the list, or bump the pin"));
                }
            }
        }
        Ok(found)
    }
}
