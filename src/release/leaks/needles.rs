//! Knows private files by their digests, and finds them whole or inside larger files.
//!
//! Carriage returns are dropped on both sides, so that line endings make no difference.

use std::collections::HashMap;
use std::io::{self, Read, Seek};

use aho_corasick::AhoCorasick;
use sha2::{Digest, Sha256};

use super::names::is_trivial;
use crate::base::{Error, Result};
use crate::git::Pointer;

/// A shorter file may well be a part of an unrelated one.
const SHORTEST_PIECE: usize = 48;
/// Of a longer file, only this much is looked for inside others.
const LONGEST_PIECE: usize = 1 << 20;
const ANCHOR: usize = 24;
const CHUNK: u64 = 8 << 20;

pub(super) type Sum = [u8; 32];

/// The start of a private file, by a few telling bytes in it and the digest of it all.
struct Piece {
    anchor_at: usize,
    length: usize,
    /// These rule out most false alarms with no hashing.
    ends: [[u8; 8]; 2],
    sum: Sum,
}

/// The private content, while it is being gathered.
#[derive(Default)]
pub(super) struct Needles {
    pieces: HashMap<[u8; ANCHOR], Vec<Piece>>,
    large_file_sizes: Vec<u64>,
}

pub(super) struct Matcher {
    anchors: AhoCorasick,
    /// By the number of their anchor.
    pieces: Vec<Vec<Piece>>,
    large_file_sizes: Vec<u64>,
}

impl Needles {
    /// Returns the sums that a [`Matcher`] gives for a copy of this file.
    pub fn add(&mut self, content: &mut dyn Read) -> io::Result<Vec<Sum>> {
        let mut start = Vec::new();
        let mut whole = Sha256::new();
        each_chunk(content, |chunk| {
            whole.update(chunk);
            start.extend_from_slice(&chunk[..chunk.len().min(LONGEST_PIECE - start.len())]);
        })?;
        if let Some(pointer) = Pointer::parse(&start) {
            self.large_file_sizes.push(pointer.size);
            return Ok(Vec::from_iter(sum_in(&pointer)));
        }
        if is_trivial(&start) && start.len() < LONGEST_PIECE {
            return Ok(Vec::new());
        }
        let mut sums = vec![whole.finalize().into()];
        // What embeds a text may drop its last line end.
        let piece = start.trim_ascii();
        if let Some((anchor_at, anchor)) = anchor_of(piece) {
            let sum = Sha256::digest(piece).into();
            let known = self.pieces.entry(anchor).or_default();
            known.push(Piece { anchor_at, length: piece.len(), ends: ends_of(piece), sum });
            sums.push(sum);
        }
        Ok(sums)
    }

    pub fn into_matcher(self) -> Result<Matcher> {
        let (anchors, pieces): (Vec<_>, Vec<_>) = self.pieces.into_iter().unzip();
        let anchors = AhoCorasick::new(anchors)
            .map_err(|cause| Error::system(format!("there are too many private files: {cause}")))?;
        Ok(Matcher { anchors, pieces, large_file_sizes: self.large_file_sizes })
    }
}

/// The most varied bytes of the later part, since files of one project start alike.
/// `None` for a piece that is too short or too plain to be told from others.
fn anchor_of(piece: &[u8]) -> Option<(usize, [u8; ANCHOR])> {
    if piece.len() < SHORTEST_PIECE {
        return None;
    }
    let last = piece.len() - ANCHOR;
    let variety = |at: &usize| {
        let mut bytes = piece[*at..at + ANCHOR].to_vec();
        bytes.sort_unstable();
        bytes.dedup();
        bytes.len()
    };
    let at = (last / 2..=last).step_by(last / 16 + 1).max_by_key(variety)?;
    (variety(&at) > 4).then_some((at, *piece[at..].first_chunk()?))
}

fn ends_of(piece: &[u8]) -> [[u8; 8]; 2] {
    [piece.first_chunk(), piece.last_chunk()].map(|end| end.copied().unwrap_or_default())
}

fn sum_in(pointer: &Pointer) -> Option<Sum> {
    hex::decode(&pointer.sha256).ok()?.try_into().ok()
}

impl Matcher {
    /// The file's own sum comes first, and then those of the private content that may be in it.
    pub fn sums_of(&self, file: &mut (impl Read + Seek)) -> io::Result<Vec<Sum>> {
        let mut sums = vec![Sum::default()];
        let mut whole = Sha256::new();
        let mut window = Vec::new();
        file.rewind()?;
        each_chunk(file, |chunk| {
            whole.update(chunk);
            // A piece may have started in the last chunk.
            window.drain(..window.len().saturating_sub(LONGEST_PIECE));
            window.extend_from_slice(chunk);
            self.find_pieces(&window, &mut sums);
        })?;
        sums[0] = whole.finalize().into();
        sums.extend(Pointer::parse(&window).as_ref().and_then(sum_in));
        // A pointer has the digest of the bytes as they are.
        if self.large_file_sizes.contains(&file.stream_position()?) {
            file.rewind()?;
            sums.push(crate::base::digest::sha256_of(file)?);
        }
        Ok(sums)
    }

    fn find_pieces(&self, window: &[u8], sums: &mut Vec<Sum>) {
        for found in self.anchors.find_overlapping_iter(window) {
            for piece in &self.pieces[found.pattern()] {
                let start = found.start().checked_sub(piece.anchor_at);
                let Some(part) = start.and_then(|it| window.get(it..it + piece.length)) else {
                    continue;
                };
                if ends_of(part) == piece.ends
                    && !sums.contains(&piece.sum)
                    && Sha256::digest(part)[..] == piece.sum
                {
                    sums.push(piece.sum);
                }
            }
        }
    }
}

fn each_chunk(content: &mut dyn Read, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
    let mut chunk = Vec::new();
    while (&mut *content).take(CHUNK).read_to_end(&mut chunk)? > 0 {
        let mut kept = Vec::with_capacity(chunk.len());
        let mut start = 0;
        for at in memchr::memchr_iter(b'\r', &chunk).chain([chunk.len()]) {
            kept.extend_from_slice(&chunk[start..at]);
            start = at + 1;
        }
        visit(&kept);
        chunk.clear();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_found_wherever_it_is_embedded_and_only_if_it_is_whole() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (length, before) in [(48, 0), (300, 17), (5000, CHUNK as usize - 4000)] {
            let private = Vec::from_iter((0..length).map(|_| rng.alphanumeric() as u8));
            let mut needles = Needles::default();
            let own = needles.add(&mut &private[..]).unwrap();
            let matcher = needles.into_matcher().unwrap();
            let is_found_in = |bytes: &[u8]| {
                let sums = matcher.sums_of(&mut io::Cursor::new(bytes)).unwrap();
                sums.iter().any(|sum| own.contains(sum))
            };
            let mut host =
                [&vec![0; before], &private[..20], b"\r", &private[20..], b"tail"].concat();
            assert!(is_found_in(&host), "{length}");
            host[before + 10] = b'!';
            assert!(!is_found_in(&host), "{length}");
        }
    }
}
