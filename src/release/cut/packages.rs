//! The folder that `{out}` stands for, and how what is in it becomes the release's packages.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::naming::portable;
use super::secrets;
use crate::base::disk::{self, TempDir};
use crate::base::secrets::Secrets;
use crate::base::{Error, Result, Visibility};
use crate::exec::Invocation;
use crate::release::checksums::{self, Checksum};

/// CPack leaves its working files beside the packages.
const CPACK_FOLDER: &str = "_CPack_Packages";

/// What the `package` commands have written so far.
pub struct Output {
    folder: TempDir,
    /// The names of the release's other files.
    reserved: Vec<String>,
    /// By the name that it has in the release, in lower case, as some file systems see it.
    packages: BTreeMap<String, Package>,
    commands_run: usize,
}

struct Package {
    /// Under the name that its command gave it.
    written: Checksum,
    name: String,
}

impl Output {
    pub fn new(folder: TempDir, reserved: Vec<String>) -> Output {
        Output { folder, reserved, packages: BTreeMap::new(), commands_run: 0 }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn commands_run(&self) -> usize {
        self.commands_run
    }

    /// Judges what a command has left. An error's detail is the name of a file.
    pub fn note_command(&mut self, command: &Invocation) -> Result<()> {
        self.commands_run += 1;
        let secrets = command.given_secrets();
        let earlier = std::mem::take(&mut self.packages);
        for written in checksums::names_in(self.folder())? {
            if written == CPACK_FOLDER {
                continue;
            }
            let about_it = |error: Error| error.detail(Visibility::Private.text(&written));
            let package = self.read(&written, &secrets).map_err(about_it)?;
            let key = package.name.to_lowercase();
            let is_overwritten = earlier.get(&key).is_some_and(|it| it.written != package.written);
            if is_overwritten || self.packages.insert(key, package).is_some() {
                return Err(about_it(
                    Error::refused("it wrote a file under the name of another package")
                        .hint("give each package its own name; case and punctuation don't count"),
                ));
            }
        }
        Ok(())
    }

    fn read(&self, written: &str, secrets: &Secrets) -> Result<Package> {
        let path = self.folder().join(written);
        let name = portable(written);
        if !self.is_own_file(&path) {
            return Err(Error::refused("it left something in {out} that is not a plain file")
                .hint("a release has only files: pack a folder into an archive, and copy a link"));
        }
        if name.is_empty() || self.reserved.iter().any(|it| it.eq_ignore_ascii_case(&name)) {
            return Err(Error::refused("it wrote a file under a name that a package can't have")
                .hint(format!(
                    "the release keeps these for itself: {}",
                    self.reserved.join(", ")
                )));
        }
        let scratch = self.folder().parent().unwrap_or(self.folder());
        let has_secret = secrets::is_any_in(&path, secrets, scratch)?;
        if has_secret || secrets.count_in(written.as_bytes()) > 0 {
            return Err(Error::refused("it wrote a secret into a package")
                .hint("have the command leave it out, or take its variable out of `pass_env`"));
        }
        Ok(Package { written: Checksum::of(self.folder(), written)?, name })
    }

    /// A link to another package counts as a copy of that.
    fn is_own_file(&self, path: &Path) -> bool {
        let real: Option<PathBuf> = path.canonicalize().ok().filter(|real| real.is_file());
        real.zip(self.folder().canonicalize().ok()).is_some_and(|(it, out)| it.starts_with(out))
    }

    /// Copies the packages under the names that they have in the release.
    pub fn copy_to(&self, staging: &Path) -> Result<()> {
        if self.packages.is_empty() {
            return Err(Error::refused("the `package` commands wrote no file into {out}")
                .hint("pass them \"{out}\", and have them write their packages there"));
        }
        for Package { written, name } in self.packages.values() {
            let copy = staging.join(name);
            std::fs::copy(self.folder().join(&written.name), &copy)
                .map_err(|cause| Error::io("write a package in", staging, cause))?;
        }
        disk::remove(self.folder())
    }
}
