//! One file of a pin, as our own files describe it.

use crate::base::digest::Algorithm;
use crate::files::{Digest, Replacement, Spot, Traced};

/// A file of a pinned repository, and where its facts are written down.
#[derive(Clone)]
pub struct ListedFile {
    /// Its path in that repository, as it is written. It may lead anywhere.
    pub name: String,
    /// What a message points to.
    pub spot: Spot,
    pub digests: Vec<RecordedDigest>,
    /// The digits of its size in bytes.
    pub sizes: Vec<Spot>,
    /// The `true` or `false` that says whether it is in LFS.
    pub lfs: Option<Spot>,
    /// The whole JSON value of `template_sha256`: a string with its quotes, or `null`.
    pub template: Option<Spot>,
}

/// What a digest is taken of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DigestKind {
    /// The file's bytes.
    Content(Algorithm),
    /// What git has, which for a file in LFS is the pointer.
    BlobId,
    /// The SHA-256 of a file in LFS, and the blob id of any other.
    Oid,
}

/// A digest as it is written, which may be empty or malformed.
#[derive(Clone)]
pub struct RecordedDigest {
    pub kind: DigestKind,
    /// In lower case.
    pub hex: String,
    pub spot: Spot,
    parsed: Option<Digest>,
}

impl ListedFile {
    pub(super) fn named(name: &str, spot: &Spot) -> ListedFile {
        ListedFile {
            name: name.to_owned(),
            spot: spot.clone(),
            digests: Vec::new(),
            sizes: Vec::new(),
            lfs: None,
            template: None,
        }
    }

    /// What it says, for telling whether a change edits it.
    pub fn claims(&self) -> Vec<&str> {
        let digests = self.digests.iter().map(|digest| &*digest.hex);
        let others = self.sizes.iter().chain(&self.lfs).map(Spot::text);
        [&*self.name].into_iter().chain(digests).chain(others).collect()
    }
}

impl DigestKind {
    pub fn sha256() -> DigestKind {
        DigestKind::Content(Algorithm::named("SHA256").expect("this algorithm is known"))
    }
}

impl RecordedDigest {
    /// `word` ends the key that it stands under, and `lfs` is the flag beside it.
    pub(super) fn read(spot: &Spot, word: &str, lfs: Option<&Spot>) -> RecordedDigest {
        let parsed = Digest::parse(&Traced::written(spot.clone())).ok();
        let hex = parsed.as_ref().map_or(spot.text().to_owned(), |it| it.hex.clone());
        let names_algorithm = parsed.as_ref().is_some_and(|it| it.spot.range != spot.range);
        let is_in_lfs = lfs.is_some_and(|flag| flag.text() == "true");
        let kind = match (Algorithm::named(word.trim_end_matches("sum")), &parsed) {
            (_, Some(digest)) if names_algorithm => DigestKind::Content(digest.algorithm),
            (Some(algorithm), _) => DigestKind::Content(algorithm),
            _ if word.starts_with("blob") => DigestKind::BlobId,
            _ if hex.len() == 40 || is_in_lfs && hex.len() == 64 => DigestKind::Oid,
            (_, Some(digest)) => DigestKind::Content(digest.algorithm),
            _ if word == "oid" => DigestKind::Oid,
            _ => DigestKind::sha256(),
        };
        RecordedDigest { kind, hex, spot: spot.clone(), parsed }
    }

    /// Writes `hex` in its place, in the same form.
    pub(super) fn replaced_by(&self, hex: &str) -> Replacement {
        self.parsed.as_ref().map_or_else(|| self.spot.replaced_by(hex), |it| it.replaced_by(hex))
    }
}
