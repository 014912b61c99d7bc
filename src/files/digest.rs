//! The hash of a download, as a file has it.

use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::Regex;

use super::document::{Document, Replacement, Spot};
use super::traced::Traced;
use crate::base::digest::Algorithm;
use crate::base::text::{clip, own_regex};

/// Hex digits, the `sha256-…` of subresource integrity, or the base 32 of Nix.
static ANY: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(
        r"(?-u:\b)(?:sha(?:256|384|512)-[0-9A-Za-z+/]{43,86}={0,2}|(?:[0-9a-fA-F]{32,128}|[0-9a-z]{52})(?-u:\b))",
    )
});

/// A hash, and the bytes that spell it.
#[derive(Clone)]
pub struct Digest {
    pub algorithm: Algorithm,
    /// In lower case.
    pub hex: String,
    pub spot: Spot,
    is_base64: bool,
}

impl Digest {
    /// `SHA256=…`, `sha256:…`, `sha256-…`, or hex digits whose number tells the algorithm.
    pub fn parse(written: &Traced) -> Result<Digest, String> {
        if let Some(why) = written.why_unknown() {
            return Err(format!("its hash can't be found: {why}"));
        }
        let text = written.text.trim();
        let is_base64 = text.get(..7).is_some_and(|it| it.starts_with("sha") && it.ends_with('-'));
        let named = if is_base64 { text.split_once('-') } else { text.split_once(['=', ':']) };
        let digits = named.map_or(text, |(_, digits)| digits);
        let algorithm = match named {
            Some((name, _)) => Algorithm::named(name)
                .ok_or_else(|| format!("no hash is named `{}`", clip(name, 20)))?,
            None => Algorithm::of_hex(digits)
                .ok_or_else(|| format!("`{}` is no hash that we know", clip(digits, 70)))?,
        };
        let spot = written.part(digits).spot().cloned();
        let spot = spot.ok_or("its hash is empty, or is in several parts")?;
        let hex = if is_base64 {
            hex::encode(BASE64_STANDARD.decode(digits).unwrap_or_default())
        } else {
            digits.to_ascii_lowercase()
        };
        Ok(Digest { algorithm, hex, spot, is_base64 })
    }

    /// What looks like a hash in some bytes of a file, whether or not [`Digest::parse`] knows it.
    pub fn lookalikes(within: &Spot) -> Vec<Spot> {
        let text = &within.document.text;
        // Elsewhere, 40 digits are a commit.
        let has_short_hashes = || {
            let lower = format!("{} {text}", within.path()).to_ascii_lowercase();
            ["sha1", "sha-1", "shasum", "md5"].iter().any(|word| lower.contains(word))
        };
        let found: Vec<_> = ANY.find_iter(within.text()).collect();
        let shortest =
            if found.iter().any(|it| it.len() <= 40) && has_short_hashes() { 0 } else { 41 };
        let start = within.range.start;
        let long = found.into_iter().filter(|it| it.len() >= shortest);
        long.map(|it| within.document.spot(start + it.start()..start + it.end())).collect()
    }

    /// The first of them that is too long to be a commit.
    pub(super) fn long_lookalike(within: &Spot) -> Option<Spot> {
        let found = ANY.find_iter(within.text()).find(|it| it.len() > 40)?;
        let start = within.range.start;
        Some(within.document.spot(start + found.start()..start + found.end()))
    }

    pub(super) fn may_be_in(text: &str) -> bool {
        ANY.is_match(text)
    }

    pub fn lookalikes_in(document: &Arc<Document>) -> Vec<Spot> {
        Digest::lookalikes(&document.spot(0..document.text.len()))
    }

    /// Writes `hex` in its place, in the same form.
    pub fn replaced_by(&self, hex: &str) -> Replacement {
        let text = if self.is_base64 {
            BASE64_STANDARD.encode(hex::decode(hex).unwrap_or_default())
        } else if self.spot.text().contains(|c: char| c.is_ascii_uppercase()) {
            hex.to_ascii_uppercase()
        } else {
            hex.to_owned()
        };
        self.spot.replaced_by(text)
    }
}
