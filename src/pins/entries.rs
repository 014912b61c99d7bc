//! Whether a JSON Pointer still leads to its pin's entry. In an array, entries shift.

use super::Location;
use crate::base::text::clip;
use crate::base::{Error, Result};
use crate::config::Place;
use crate::files::{Document, Entry};
use crate::git::{Snapshot, Url};

impl Location {
    /// Fails if the object that has the value names a repository, and that is not `url`.
    pub fn ensure_is_about(&self, url: &Url, snapshot: &Snapshot) -> Result<()> {
        let Some(Place::Json(pointer)) = self.place() else { return Ok(()) };
        // Whatever asks for the value reports why it can't be read.
        let Ok(Some(document)) = Document::read(snapshot, self.path()) else { return Ok(()) };
        let Some(entry) = Entry::at(&document, pointer) else { return Ok(()) };
        let is_its_own = |entry: &Entry| entry.repositories.iter().any(|it| names(it, url));
        let Some(other) = entry.repositories.first().filter(|_| !is_its_own(&entry)) else {
            return Ok(());
        };
        let other = other.parse().map_or_else(|_| clip(other, 100), |url: Url| url.to_string());
        let hint = match entry.siblings().find(|(_, entry)| is_its_own(entry)) {
            Some((pointer, _)) => format!("write `json = \"{pointer}\"` in pins.toml"),
            None => "fix the entry, or `url` or `json` in pins.toml".to_owned(),
        };
        let fault = format!("the entry at `{pointer}` is for {other}, and the pin is for {url}");
        Err(Error::refused(fault).about(entry.object.position()).hint(hint))
    }
}

/// `repository` may be only `owner/name`, or a mirror that has the whole address in its path.
fn names(repository: &str, url: &Url) -> bool {
    let own = format!("/{}", url.slug().to_lowercase());
    let written = repository.trim_end_matches('/').trim_end_matches(".git").to_lowercase();
    let is_mirror = url.host().is_some_and(|host| written.ends_with(&format!("/{host}{own}")));
    repository.parse().is_ok_and(|it| url.is_same_repository(&it))
        || own.ends_with(&format!("/{written}"))
        || is_mirror
}
