//! Lays a known text over a file, word by word. A score alone would miss one added "not".

use std::collections::HashMap;
use std::ops::Range;

use super::words::{Shape, Word};

/// So many equal words in a row are no accident.
const RUN: usize = 3;
/// The most words that one difference may have.
const REACH: usize = 60;
/// A name in capitals has no more words, and a sentence has no fewer.
const LONGEST_NAME: usize = 6;

/// One place where a file has a known text.
#[derive(Default)]
pub(super) struct Overlay {
    /// The file's words that the text accounts for.
    pub covered: Vec<usize>,
    /// How many words the two have in common, less those in which they differ.
    pub score: isize,
    /// Whether the file lacks words that may be terms.
    pub is_altered: bool,
}

pub(super) fn overlays(known: &[Word], file: &[Word]) -> Vec<Overlay> {
    fn key(run: &[Word]) -> [&str; RUN] {
        std::array::from_fn(|at| &*run[at].text)
    }
    let mut starts = HashMap::new();
    for (at, run) in known.windows(RUN).take(REACH).enumerate() {
        starts.entry(key(run)).or_insert(at);
    }
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(run) = file.get(at..at + RUN) {
        let overlay = starts.get(&key(run)).and_then(|&start| overlay_from(known, start, file, at));
        at = overlay.as_ref().and_then(|it| it.covered.last()).unwrap_or(&at) + 1;
        found.extend(overlay);
    }
    found
}

/// `None` unless most of the text is there.
fn overlay_from(known: &[Word], mut k: usize, file: &[Word], mut f: usize) -> Option<Overlay> {
    let first_line = known.iter().take_while(|word| word.line == 1).count();
    let title = if first_line <= LONGEST_NAME { first_line.min(k) } else { 0 };
    let mut overlay = Overlay { is_altered: !may_lack(&known[title..k]), ..Overlay::default() };
    let mut common = 0;
    while k < known.len() {
        if file.get(f).is_some_and(|word| word.text == known[k].text) {
            overlay.covered.push(f);
            common += 1;
            k += 1;
            f += 1;
            continue;
        }
        let (lacking, added) =
            next_agreement(&known[k..], &file[f..]).unwrap_or((known.len() - k, 0));
        overlay.note_difference(&known[k..k + lacking], file, f..f + added);
        k += lacking;
        f += added;
    }
    overlay.score += common;
    (common * 5 >= known.len().cast_signed() * 4).then_some(overlay)
}

/// How many words of each to pass over.
fn next_agreement(known: &[Word], file: &[Word]) -> Option<(usize, usize)> {
    let agree = |&(k, f): &(usize, usize)| {
        let ours = known.get(k..known.len().min(k + RUN)).filter(|it| !it.is_empty());
        let theirs = ours.and_then(|ours| file.get(f..f + ours.len()));
        ours.zip(theirs).is_some_and(|(a, b)| a.iter().zip(b).all(|(a, b)| a.text == b.text))
    };
    (1..=REACH).flat_map(|sum| (0..=sum).map(move |k| (k, sum - k))).find(agree)
}

impl Overlay {
    /// Added words stay uncovered, to be judged with the rest of the file.
    fn note_difference(&mut self, lacking: &[Word], file: &[Word], added: Range<usize>) {
        let written = &file[added.clone()];
        if is_respelled(lacking, written) {
            return self.covered.extend(added);
        }
        self.score -= (lacking.len() + written.len()).cast_signed();
        // Two differences that are close together have equal words between them.
        let has = |words: &[Word], word: &Word| words.iter().any(|it| it.text == word.text);
        let gone = Vec::from_iter(lacking.iter().filter(|it| !has(written, it)).cloned());
        self.is_altered |= !may_lack(&gone);
        let replaces_name = lacking.iter().any(Word::stands_for_name);
        let new = written.iter().filter(|it| !has(lacking, it) && !it.is_neutral());
        let is_name = replaces_name && new.count() <= LONGEST_NAME;
        let is_in_name = |word: &Word| !word.is_telling() || word.text == "nor";
        let is_explained = |word: &Word| has(lacking, word) || is_name && is_in_name(word);
        self.covered.extend(added.filter(|&at| is_explained(&file[at])));
    }
}

/// As "non-infringement" is, or a word with a slip of the pen.
fn is_respelled(known: &[Word], written: &[Word]) -> bool {
    let letters = |words: &[Word]| String::from_iter(words.iter().map(|word| &*word.text));
    let one = letters(known);
    let other = letters(written);
    let telling = |words: &[Word]| words.iter().filter(|word| word.is_telling()).count();
    let is_slip = one.len() > 5 && strsim::osa_distance(&one, &other) == 1;
    one == other || is_slip && telling(known) == telling(written)
}

/// Whether they are only a title, a name, or the words that stand for one.
fn may_lack(words: &[Word]) -> bool {
    let others = Vec::from_iter(words.iter().filter(|word| !word.is_neutral()));
    let shouted = others.iter().filter(|word| word.shape == Shape::Shouted).count();
    shouted < LONGEST_NAME / 2
        && others.iter().all(|it| it.shape != Shape::Plain && !it.is_telling())
}
