//! Sets a pin's listed files against its commit. `bump` writes what differs, and `check` fails it.

use super::found::Listing;
use super::{DigestKind, ListedFile, RealFile};
use crate::base::text::clip;
use crate::base::{Error, Result, Visibility};
use crate::files::Replacement;
use crate::git::{Cache, Id, Remote, Snapshot};
use crate::pins::Pin;

/// A listed file, and what the pinned commit has under its name.
pub struct Compared {
    pub listed: ListedFile,
    /// `None` if it has vanished.
    pub real: Option<RealFile>,
    corrections: Vec<Correction>,
    proof: Proof,
    commit: Id,
    visibility: Visibility,
}

/// One fact that is written wrong.
struct Correction {
    what: &'static str,
    replacement: Replacement,
}

/// Whether git objects can confirm all of a file's digests. A pointer has only the SHA-256.
#[derive(Clone, Copy, PartialEq)]
enum Proof {
    Whole,
    Partial,
    /// The file has changed, and a digest that can't be worked out has not.
    Stale,
}

impl Pin {
    /// `earlier` is the other side of a change, if there is one.
    pub fn fetch_compared_files(
        &self,
        cache: &Cache,
        snapshot: &Snapshot,
        earlier: Option<&Snapshot>,
    ) -> Result<Vec<Compared>> {
        let Listing { files, strays } = self.fetch_listing(cache, snapshot, earlier)?;
        match strays.into_iter().next() {
            Some(stray) => Err(stray),
            None => self.compare_files(cache, snapshot, earlier, files),
        }
    }

    fn compare_files(
        &self,
        cache: &Cache,
        snapshot: &Snapshot,
        earlier: Option<&Snapshot>,
        listed: Vec<ListedFile>,
    ) -> Result<Vec<Compared>> {
        if listed.is_empty() {
            return Ok(Vec::new());
        }
        let remote = self.remote(cache);
        let commit = self.require_pinned(cache, snapshot)?;
        let names = Vec::from_iter(listed.iter().map(|file| &*file.name));
        let real = RealFile::fetch_all(&remote, commit, &names)?;
        let mut all = Vec::new();
        for (listed, real) in listed.into_iter().zip(real) {
            let mut compared = Compared::of(&remote, commit, listed, real)?;
            if let Some(earlier) = earlier.filter(|_| compared.proof == Proof::Partial)
                && self.has_left_digest_behind(cache, earlier, &compared)?
            {
                compared.proof = Proof::Stale;
            }
            all.push(compared);
        }
        Ok(all)
    }

    /// All that `snapshot` says of its files, and its commit denies.
    pub fn fetch_flaws_of_files(&self, cache: &Cache, snapshot: &Snapshot) -> Result<Vec<Error>> {
        let Listing { files, strays } = self.fetch_listing(cache, snapshot, None)?;
        let files = self.compare_files(cache, snapshot, None, files)?;
        Ok(files.iter().flat_map(|file| file.flaws(&self.name)).chain(strays).collect())
    }

    fn has_left_digest_behind(
        &self,
        cache: &Cache,
        earlier: &Snapshot,
        file: &Compared,
    ) -> Result<bool> {
        let Ok(Some(written)) = self.location.written_in(earlier) else { return Ok(false) };
        let is_unprovable =
            |kind| matches!(kind, DigestKind::Content(_)) && kind != DigestKind::sha256();
        let mut digests = file.listed.digests.iter().filter(|it| is_unprovable(it.kind));
        if !digests.any(|it| written.spot.document.text.contains(it.spot.text())) {
            return Ok(false);
        }
        let commit = self.require_resolved(cache, &written)?.commit;
        let old = RealFile::fetch_all(&self.remote(cache), commit, &[&file.listed.name])?.remove(0);
        Ok(old != file.real)
    }
}

impl Compared {
    pub fn of(
        remote: &Remote,
        commit: Id,
        listed: ListedFile,
        real: Option<RealFile>,
    ) -> Result<Compared> {
        let mut corrections = Vec::new();
        let mut proof = Proof::Whole;
        if let Some(real) = &real {
            for digest in &listed.digests {
                // With no flag that says otherwise, a short id may be meant as that of the pointer.
                let is_pointers = digest.kind == DigestKind::Oid
                    && listed.lfs.is_none()
                    && digest.hex == real.blob.to_string();
                match real.digest(remote, digest.kind)? {
                    Some(hex) if hex == digest.hex || is_pointers => {}
                    Some(hex) => corrections
                        .push(Correction { what: "digest", replacement: digest.replaced_by(&hex) }),
                    None => proof = Proof::Partial,
                }
            }
            let sizes = listed.sizes.iter().map(|spot| ("size", spot, real.size.to_string()));
            let is_in_lfs = real.lfs_sha256.is_some();
            let flag = listed.lfs.iter().map(|spot| ("`lfs` flag", spot, is_in_lfs.to_string()));
            for (what, spot, text) in
                sizes.chain(flag).filter(|(_, spot, text)| spot.text() != text)
            {
                corrections.push(Correction { what, replacement: spot.replaced_by(text) });
            }
        }
        Ok(Compared { listed, real, corrections, proof, commit, visibility: remote.visibility() })
    }

    pub fn name(&self) -> String {
        clip(&self.listed.name, 200).escape_debug().to_string()
    }

    /// Whether the commit has the file, with every fact that the list gives.
    pub fn is_true(&self) -> bool {
        self.real.is_some() && self.corrections.is_empty()
    }

    /// What makes the list true of this file.
    pub fn replacements(&self) -> impl Iterator<Item = Replacement> {
        self.corrections.iter().map(|it| it.replacement.clone())
    }

    /// What no edit of a digest can mend.
    pub fn refusal(&self) -> Option<Error> {
        let name = self.name();
        let commit = self.commit.short();
        let error = match self.proof {
            _ if self.real.is_none() => Error::refused(format!(
                "{name} is listed, and the commit {commit} has no such file"
            ))
            .hint("list the file that has taken its place, or take it off the list"),
            Proof::Stale => Error::refused(format!(
                "{name} has changed, and only the whole file would give this kind of digest"
            ))
            .hint("keep its SHA-256 instead, which git has"),
            Proof::Whole | Proof::Partial => return None,
        };
        Some(error.about(self.listed.spot.position()))
    }

    /// All that is untrue of it. `pin` names the bump that would mend that.
    pub fn flaws(&self, pin: &str) -> Vec<Error> {
        let flaw = |Correction { what, replacement }: &Correction| {
            let name = self.name();
            let commit = self.commit.short();
            let written = clip(replacement.spot.text(), 70);
            let fault = match self.visibility {
                Visibility::Public => {
                    format!(
                        "at {commit}, the {what} of {name} is {}, not `{written}`",
                        replacement.text
                    )
                }
                Visibility::Private => format!("at {commit}, {name} has another {what}"),
            };
            let fix = format!("onebit-pins bump {pin} --to {}", self.commit);
            Error::refused(fault).about(replacement.spot.position()).hint(fix)
        };
        self.refusal().into_iter().chain(self.corrections.iter().map(flaw)).collect()
    }

    /// What couldn't be verified.
    pub fn doubt(&self) -> Option<String> {
        let position = || self.listed.spot.position();
        let doubt = || format!("{}: git has only the SHA-256 of {}", position(), self.name());
        (self.proof == Proof::Partial).then(doubt)
    }
}
