//! A download of one file of a pin's own repository, which git objects can answer for.

use super::RealFile;
use crate::base::text::clip;
use crate::base::{Error, Kind, Result};
use crate::git::{Cache, Id};
use crate::pins::Pin;

impl Pin {
    /// What `…/resolve/REVISION/PATH` serves. `None` for any other address. A file that the commit
    /// lacks is an error of the kind `Gone`.
    pub(in crate::pins) fn fetch_served_file(
        &self,
        cache: &Cache,
        address: &str,
    ) -> Result<Option<RealFile>> {
        let Some((revision, path)) = self.served_at(address) else { return Ok(None) };
        let remote = self.remote(cache);
        let commit = Id::parse(revision).map_or_else(|| remote.resolve_revision(revision), Ok)?;
        let file = RealFile::fetch_all(&remote, commit, &[path])?.remove(0).ok_or_else(|| {
            let fault =
                format!("{} has no file {} at {}", self.name, clip(path, 200), commit.short());
            Error::new(Kind::Gone, fault).hint("fetch the file that has taken its place")
        })?;
        Ok(Some(file))
    }

    /// The revision and the path. The server is left to decode a path that has escapes.
    fn served_at<'a>(&self, address: &'a str) -> Option<(&'a str, &'a str)> {
        let (repository, rest) = address.split(['?', '#']).next()?.split_once("/resolve/")?;
        let is_own = repository.parse().is_ok_and(|url| self.is_from(&url));
        rest.split_once('/').filter(|_| is_own && !rest.contains('%'))
    }
}
