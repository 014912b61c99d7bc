//! The files of one source, whether they come from git or from a download.

use std::collections::BTreeSet;
use std::io::{self, Read};

use super::unpacked::Unpacked;
use crate::base::{Error, Result};
use crate::git::{Export, Placeholders};
use crate::release::containers::{self, Member};

/// The project itself, a submodule, or something that CMake fetches.
pub struct Tree {
    /// What messages call it.
    pub name: String,
    /// Where it goes in the archive. It ends in a slash, except for the project's, which is empty.
    pub folder: String,
    pub content: Content,
    /// The files and folders that stay out of the archive.
    pub ignored: BTreeSet<String>,
}

pub enum Content {
    Git(Export),
    Download(Unpacked),
}

impl Tree {
    pub fn new(name: String, folder: String, content: Content) -> Tree {
        let ignored = match &content {
            Content::Git(export) => export.ignored.clone(),
            Content::Download(_) => BTreeSet::new(),
        };
        Tree { name, folder, content, ignored }
    }

    pub fn export(&self) -> Option<&Export> {
        if let Content::Git(export) = &self.content { Some(export) } else { None }
    }

    pub fn paths(&self) -> Vec<&str> {
        match &self.content {
            Content::Git(export) => export.entries.keys().map(String::as_str).collect(),
            Content::Download(unpacked) => unpacked.paths().collect(),
        }
    }

    pub fn is_ignored(&self, path: &str) -> bool {
        with_folders(path).any(|part| self.ignored.contains(part))
    }

    /// Takes back whatever `export-ignore` says of these paths, and of the folders that they are in.
    pub fn keep(&mut self, paths: &BTreeSet<String>) {
        for part in paths.iter().flat_map(|path| with_folders(path.trim_start_matches('/'))) {
            self.ignored.remove(part);
        }
    }

    /// `None` unless there is a regular file of at most `limit` bytes.
    pub fn read(&self, path: &str, limit: usize) -> Result<Option<Vec<u8>>> {
        match &self.content {
            Content::Git(export) => export.read(path, limit),
            Content::Download(unpacked) => unpacked.read(path, limit).map_err(error_of),
        }
    }

    /// Visits every entry, ignored or not, in an order that depends only on the content.
    pub fn each_member(
        &self,
        placeholders: Placeholders,
        mut visit: impl FnMut(Member, &mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        let mut visit =
            |member, content: &mut dyn Read| visit(member, content).map_err(io::Error::other);
        match &self.content {
            Content::Git(export) => export.read_tar(placeholders, |tar| {
                containers::each_in_tar(tar, &mut visit).map_err(error_of)
            }),
            Content::Download(unpacked) => unpacked.each_member(&mut visit).map_err(error_of),
        }
    }
}

fn with_folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at]).chain([path])
}

fn error_of(cause: io::Error) -> Error {
    cause
        .downcast()
        .unwrap_or_else(|cause| Error::system(format!("cannot read its files: {cause}")))
}
