//! Text that was put together from pieces of files, and still knows where each came from.

use std::ops::Range;
use std::sync::Arc;

use super::document::{Replacement, Spot};
use super::versions::version_in;
use crate::base::text::range_in;

/// An expanded word, such as an address with a variable in it.
#[derive(Clone, Default)]
pub struct Traced {
    pub text: String,
    pieces: Vec<Piece>,
}

#[derive(Clone)]
struct Piece {
    /// In [`Traced::text`].
    range: Range<usize>,
    origin: Origin,
}

#[derive(Clone)]
enum Origin {
    File(Spot),
    /// The format supplies it, as CPM does the `v` before a version.
    Implied,
    /// Only a build could tell, for this reason. The text is a stand-in.
    Unknown(Arc<str>),
}

impl Traced {
    pub fn written(spot: Spot) -> Traced {
        Traced::of(spot.text().to_owned(), Origin::File(spot))
    }

    pub(super) fn implied(text: &str) -> Traced {
        Traced::of(text.to_owned(), Origin::Implied)
    }

    /// Its text is `{name}`, with nothing in it that could be taken for a version or a folder.
    pub(super) fn unknown(name: &str, why: &str) -> Traced {
        let letters = name.chars().filter(|c| c.is_ascii_alphabetic() || *c == '_').take(40);
        Traced::of(format!("{{{}}}", String::from_iter(letters)), Origin::Unknown(why.into()))
    }

    fn of(text: String, origin: Origin) -> Traced {
        let mut pieces = Vec::new();
        if !text.is_empty() {
            pieces.push(Piece { range: 0..text.len(), origin });
        }
        Traced { text, pieces }
    }

    pub(super) fn push(&mut self, other: &Traced) {
        let shift = self.text.len();
        self.text += &other.text;
        for Piece { range, origin } in &other.pieces {
            let range = range.start + shift..range.end + shift;
            self.pieces.push(Piece { range, origin: origin.clone() });
        }
    }

    pub fn slice(&self, range: Range<usize>) -> Traced {
        let mut pieces = Vec::new();
        for piece in &self.pieces {
            let start = range.start.max(piece.range.start);
            let end = range.end.min(piece.range.end);
            if start >= end {
                continue;
            }
            let origin = match &piece.origin {
                Origin::File(spot) => {
                    let first = spot.range.start + start - piece.range.start;
                    Origin::File(spot.document.spot(first..first + end - start))
                }
                other => other.clone(),
            };
            pieces.push(Piece { range: start - range.start..end - range.start, origin });
        }
        Traced { text: self.text[range].to_owned(), pieces }
    }

    /// `part` is a slice of its own text.
    pub fn part(&self, part: &str) -> Traced {
        self.slice(range_in(&self.text, part))
    }

    pub(super) fn with_replaced(&self, from: &str, to: &str) -> Traced {
        if from.is_empty() {
            return self.clone();
        }
        let mut result = Traced::default();
        for (index, part) in self.text.split(from).enumerate() {
            if index > 0 {
                result.push(&Traced::implied(to));
            }
            result.push(&self.part(part));
        }
        result
    }

    /// Roughly how many bytes of memory it takes.
    pub(super) fn weight(&self) -> usize {
        self.text.len() + (self.pieces.len() + 4) * size_of::<Piece>()
    }

    pub fn spots(&self) -> impl Iterator<Item = &Spot> {
        self.pieces.iter().filter_map(|piece| match &piece.origin {
            Origin::File(spot) => Some(spot),
            _ => None,
        })
    }

    /// Where it is written, if that is one place.
    pub fn spot(&self) -> Option<&Spot> {
        self.spots().next().filter(|_| self.pieces.len() == 1)
    }

    /// The places that a new version would change, which a prefix such as `v` is not.
    pub fn version_spots(&self) -> Vec<Spot> {
        let version = Some(version_in(&self.text)).filter(|it| !it.is_empty());
        let start = self.text.len() - version.unwrap_or(&self.text).len();
        let pieces = self.pieces.iter().filter(|piece| piece.range.end > start);
        let spots = pieces.filter_map(|piece| match &piece.origin {
            Origin::File(spot) => Some(spot.clone()),
            _ => None,
        });
        let has_digit = |spot: &Spot| spot.text().contains(|c: char| c.is_ascii_digit());
        spots.filter(|spot| version.is_none() || has_digit(spot)).collect()
    }

    pub fn overlaps(&self, spot: &Spot) -> bool {
        self.spots().any(|own| own.overlaps(spot))
    }

    /// Why a part of it can't be known, if one can't.
    pub fn why_unknown(&self) -> Option<&str> {
        self.pieces.iter().find_map(|piece| match &piece.origin {
            Origin::Unknown(why) => Some(&**why),
            _ => None,
        })
    }

    /// What makes it read `new`. `None` if its pieces can't be made to.
    pub fn put(&self, new: &str) -> Option<Vec<Replacement>> {
        let start = self.text.len() - version_in(&self.text).len();
        let main = self.pieces.iter().find(|it| it.range.end > start).or(self.pieces.last())?;
        let before = &self.text[..main.range.start];
        let after = &self.text[main.range.end..];
        if after.contains(|c: char| c.is_ascii_digit()) {
            return self.put_by_numbers(new);
        }
        let Origin::File(spot) = &main.origin else { return None };
        let middle = new.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
        if let Some(middle) = middle.filter(|middle| !middle.is_empty()) {
            return Some(vec![spot.replaced_by(middle)]);
        }
        // A commit can't have the `v` of `v${VERSION}` before it, so that goes.
        let replace = |piece: &Piece| match &piece.origin {
            Origin::File(spot) if piece.range == main.range => Some(spot.replaced_by(new)),
            Origin::File(spot) => Some(spot.replaced_by("")),
            _ => None,
        };
        self.pieces.iter().map(replace).collect()
    }

    /// For a version whose numbers are written apart, as in `${MAJOR}.${MINOR}`.
    fn put_by_numbers(&self, new: &str) -> Option<Vec<Replacement>> {
        let old_runs = runs(&self.text);
        let new_runs = runs(new);
        if old_runs.len() != new_runs.len() {
            return None;
        }
        let mut replacements = Vec::new();
        for (old, new) in old_runs.into_iter().zip(new_runs) {
            if old.starts_with(|c: char| c.is_ascii_digit()) {
                replacements.push(self.part(old).spot()?.replaced_by(new));
            } else if old != new {
                return None;
            }
        }
        Some(replacements)
    }
}

/// The runs of digits, and what is between them.
fn runs(text: &str) -> Vec<&str> {
    let mut runs = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let end = rest.find(|c: char| c.is_ascii_digit() != first.is_ascii_digit());
        let (run, tail) = rest.split_at(end.unwrap_or(rest.len()));
        runs.push(run);
        rest = tail;
    }
    runs
}
