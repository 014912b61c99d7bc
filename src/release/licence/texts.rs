//! The texts of the SPDX list that one file has, and what else it says.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use spdx::detection::{Store, TextData};

use super::align::{Overlay, overlays};
use super::words::{Word, copyright_in, joined, words};
use crate::base::text::own_regex;
use crate::base::{Error, Result};

/// A text is tried if the file may have this share of its pairs of words.
const LIKELY_SHARE: f32 = 0.6;
const BYTES_IN_A_WORD: f32 = 6.5;
/// What follows is advice to authors, or another licence.
const ENDS: [&str; 2] = ["END OF TERMS AND CONDITIONS", "\nGNU GENERAL PUBLIC LICENSE\nVersion 3"];
/// Their advice has the notices that people put in their files.
const ADVISING: [&str; 6] = [
    "Apache-2.0",
    "GPL-2.0-only",
    "GPL-3.0-only",
    "LGPL-2.0-only",
    "LGPL-2.1-only",
    "AGPL-3.0-only",
];
/// So many words of that advice in a row can't be the start of another sentence.
const PHRASE: usize = 7;

/// What one file is made of.
pub(super) struct Scan {
    /// A GNU licence has no `-only` or `-or-later` here, since its text is the same for both.
    pub licences: BTreeSet<&'static str>,
    pub exceptions: BTreeSet<&'static str>,
    /// A text that the file has most of, but not all.
    pub altered: Option<&'static str>,
    /// The words outside those texts.
    pub rest: Vec<Word>,
    /// The lines that are the authors' own, rather than a part of a text.
    pub own_lines: BTreeSet<usize>,
}

struct Match {
    id: &'static str,
    overlay: Overlay,
}

impl Scan {
    pub fn of(text: &str) -> Result<Scan> {
        let file = words(text);
        let mut is_covered = vec![false; file.len()];
        let mut altered = None;
        let mut take = |known: Vec<(&'static str, &'static str)>, is_covered: &mut Vec<bool>| {
            let mut taken = BTreeSet::new();
            for Match { id, overlay } in matches(&known, &file) {
                let shared = overlay.covered.iter().filter(|&&at| is_covered[at]).count();
                if shared * 4 > overlay.covered.len() {
                    continue;
                }
                if overlay.is_altered {
                    altered.get_or_insert(id);
                }
                overlay.covered.iter().for_each(|&at| is_covered[at] = true);
                taken.insert(id);
            }
            taken
        };
        let licences = take(likely_licences(text, file.len())?, &mut is_covered);
        let has_exception = file
            .iter()
            .zip(&is_covered)
            .any(|(it, covered)| !covered && it.text.starts_with("exception"));
        let candidates = spdx::text::EXCEPTION_TEXTS.iter().copied().filter(|_| has_exception);
        let exceptions = take(candidates.collect(), &mut is_covered);
        let rest =
            Vec::from_iter(file.into_iter().zip(is_covered).filter(|it| !it.1).map(|it| it.0));
        let own_lines = without_advice(&rest).iter().map(|word| word.line).collect();
        Ok(Scan { licences, exceptions, altered, rest, own_lines })
    }
}

/// The best first. Of equal texts, that with the plainest id.
fn matches(known: &[(&'static str, &'static str)], file: &[Word]) -> Vec<Match> {
    let mut found = Vec::new();
    for &(id, text) in known {
        found.extend(
            overlays(&terms_of(text), file).into_iter().map(|overlay| Match { id, overlay }),
        );
    }
    found.sort_by_key(|it| {
        // Some rare texts are a usual one with its holder's name in it.
        let is_usual = spdx::license_id(it.id).is_some_and(|it| it.is_osi_approved());
        let score = it.overlay.score + if is_usual { 8 } else { 0 };
        (-score, it.id.len(), it.id)
    });
    found
}

/// The ids and texts that the library finds much of in the file.
fn likely_licences(text: &str, length: usize) -> Result<Vec<(&'static str, &'static str)>> {
    static STORE: LazyLock<Result<Store>> =
        LazyLock::new(|| Store::load_inline().map_err(|cause| Error::system(cause.to_string())));
    let data = TextData::new(text);
    let mut likely = BTreeSet::new();
    for (name, entry) in STORE.as_ref().map_err(Error::clone)?.iter() {
        let score = entry.original.match_score(&data);
        let ids = entry.aliases.iter().chain([name]).filter_map(|it| spdx::license_id(it));
        for id in ids.filter(|id| is_current(*id)) {
            let own_length = id.text().len() as f32 / BYTES_IN_A_WORD;
            let share = score * (own_length + length as f32) / (2.0 * own_length);
            // The list's third LGPL goes on with the whole GPL, which a copy has in another file.
            if share > LIKELY_SHARE || id.name.starts_with("LGPL-3") && score > 0.1 {
                likely.insert((plain_id(id.name), id.text()));
            }
        }
    }
    let mut likely = Vec::from_iter(likely);
    likely.dedup_by_key(|(id, _)| *id);
    Ok(likely)
}

/// The library may know a GNU text only by its id without `-only`, which is deprecated.
fn is_current(id: spdx::LicenseId) -> bool {
    !id.is_deprecated() || id.is_gnu() && !id.name.contains("-with-")
}

pub(super) fn plain_id(id: &str) -> &str {
    id.trim_end_matches('+').trim_end_matches("-only").trim_end_matches("-or-later")
}

/// The words that a copy must have.
fn terms_of(text: &str) -> Vec<Word> {
    static BLANK: LazyLock<Regex> = LazyLock::new(|| own_regex(r"<[^<>\n]{1,60}>"));
    let end = ENDS.iter().filter_map(|end| text.find(end)).filter(|&at| at > 1000).min();
    let text = &text[..end.unwrap_or(text.len())];
    // A long text's copyright line is its own, and any other is an example.
    let is_example =
        |line: &&str| text.len() < 6000 && line.len() < 150 && copyright_in(line).is_some();
    let lines = Vec::from_iter(text.lines().filter(|line| !is_example(line)));
    words(&BLANK.replace_all(&lines.join("\n"), " holder "))
}

/// `rest` less the advice on how to apply a licence, the notices that it advises, and other usual words.
pub(super) fn without_advice(rest: &[Word]) -> Vec<Word> {
    static PHRASES: LazyLock<HashSet<String>> = LazyLock::new(|| {
        let texts = ADVISING.iter().filter_map(|id| spdx::license_id(id)).map(|id| id.text());
        let advice = texts.filter_map(|text| Some(&text[text.find(ENDS[0])?..]));
        let mut phrases = HashSet::new();
        for text in advice {
            phrases.extend(words(text).windows(PHRASE).map(joined));
        }
        phrases
    });
    static USUAL: LazyLock<Vec<Vec<Word>>> =
        LazyLock::new(|| include_str!("usual-sentences.txt").lines().map(words).collect());
    let mut is_advice = vec![false; rest.len()];
    for at in 0..rest.len() {
        let is_here = |usual: &&Vec<Word>| {
            let own = rest[at..].iter().take(usual.len());
            own.map(|word| &word.text).eq(usual.iter().map(|word| &word.text))
        };
        let length = USUAL.iter().filter(is_here).map(Vec::len).max().unwrap_or(0);
        is_advice[at..at + length].fill(true);
        let Some(phrase) = rest.get(at..at + PHRASE) else { continue };
        if PHRASES.contains(&joined(phrase)) {
            // What a "not" near the end forbids is in the words after it, which may be others.
            for (offset, word) in phrase.iter().enumerate() {
                is_advice[at + offset] |= offset + 3 < PHRASE || !word.is_telling();
            }
        }
    }
    rest.iter().zip(is_advice).filter(|it| !it.1).map(|it| it.0.clone()).collect()
}
