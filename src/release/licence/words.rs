//! A text as words, and which of them could be terms of a licence.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::own_regex;

/// No sentence of these words and of names can grant or forbid anything.
const NEUTRAL: &str = include_str!("neutral-words.txt");
/// These may be terms wherever they stand, and however they are written.
const TELLING: &str = "not no non never nor only except unless must may shall cannot without use \
    commercial noncommercial proprietary confidential prohibited forbidden restricted excluding";

#[derive(Clone)]
pub(super) struct Word {
    /// In lower case, and in American spelling.
    pub text: String,
    /// Counted from 1.
    pub line: usize,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Plain,
    /// A name, a number, or a word of a copyright line.
    Name,
    /// In a line of capitals, where a name looks like any other word.
    Shouted,
}

pub(super) fn words(text: &str) -> Vec<Word> {
    static NOT_PROSE: LazyLock<Regex> = LazyLock::new(|| {
        let address = r"[a-z]+://[^\s>)]+|www\.[^\s>)]+|[^\s<(]+@[^\s>)]+";
        let path = r"[0-9A-Za-z_./*-]+\.(?:[ch]|cc|[ch]pp|rs|py|js|txt|md|html|com|org)(?-u:\b)";
        own_regex(&format!(r"{address}|{path}|&[a-z]+;|</?[a-z]+>|`[^`' ]+`"))
    });
    let mut words = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let is_copyright = copyright_in(line).is_some();
        let line = NOT_PROSE.replace_all(line, " ");
        let parts =
            Vec::from_iter(line.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()));
        let is_capitals = |part: &&&str| part.len() > 1 && part.chars().all(char::is_uppercase);
        let is_shouted = parts.iter().filter(is_capitals).count() > 3;
        for part in parts {
            let is_small = part.len() == 1 || part.chars().all(|c| "ivx".contains(c));
            let is_name = part.starts_with(char::is_uppercase) || part.contains(char::is_numeric);
            let shape = match is_name {
                _ if is_copyright || is_small => Shape::Name,
                true if is_shouted && !part.contains(char::is_numeric) => Shape::Shouted,
                true => Shape::Name,
                false => Shape::Plain,
            };
            let text = part.to_lowercase().replace("licenc", "licens");
            words.push(Word { text, line: index + 1, shape });
        }
    }
    words
}

impl Word {
    pub fn is_neutral(&self) -> bool {
        static ALL: LazyLock<HashSet<&str>> =
            LazyLock::new(|| NEUTRAL.split_whitespace().collect());
        ALL.contains(&*self.text)
    }

    /// Whether a copy may have its authors' name in place of this word of a known text.
    pub fn stands_for_name(&self) -> bool {
        ["holder", "holders", "owner", "author", "authors", "contributors"].contains(&&*self.text)
            || self.shape != Shape::Plain && !self.is_neutral() && self.text.len() > 2
    }

    pub fn is_telling(&self) -> bool {
        TELLING.split_whitespace().any(|word| word == self.text)
    }
}

pub(super) fn joined<'a>(words: impl IntoIterator<Item = &'a Word>) -> String {
    Vec::from_iter(words.into_iter().map(|word| &*word.text)).join(" ")
}

/// The line without its comment marks, if it says who holds a copyright.
pub(super) fn copyright_in(line: &str) -> Option<&str> {
    static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
        let start = r"(?:(?:[0-9A-Za-z.]+ ){0,3}Copyright|COPYRIGHT|SPDX-FileCopyrightText)";
        let mark = r"\([cC]\)|©|[0-9]{4}";
        let holder = r"(?:[Tt]he |by )?[A-Z][a-z]";
        own_regex(&format!(
            r"^(?:{start}:?\s*(?:{mark})|(?:Copyright|SPDX-FileCopyrightText):?\s+{holder}|©|\([cC]\)\s*[0-9]{{4}})"
        ))
    });
    const PROSE: [&str; 4] =
        ["Copyright Holder", "Copyright Notice", "Copyright License", "Copyright Statement"];
    let line =
        line.trim_start_matches(|c: char| c.is_whitespace() || "\u{feff}#*/;>-_".contains(c));
    let is_notice = NOTICE.is_match(line) && !PROSE.iter().any(|start| line.starts_with(start));
    is_notice.then(|| line.trim_end_matches(|c: char| c.is_whitespace() || "*/".contains(c)))
}
