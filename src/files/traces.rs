//! What a file says of pins to anyone who reads its lines, whatever its language.
//!
//! No reader follows every way to fetch a thing. These traces show what the readers have missed.

use std::sync::Arc;

use super::address;
use super::digest::Digest;
use super::document::{Document, Spot};
use super::fetch::Fetch;
use super::line_words::{ADDRESS, code_of, versions_on, words_beside};
use crate::base::text::range_in;
use crate::git::Url;

const MOST_TRACES: usize = 20_000;
const LONGEST_LINE: usize = 2000;
/// A larger file with hashes is a catalogue.
const LARGEST_HASH_FILE: usize = 1 << 20;

/// How the name of a variable for a version ends.
const ROLES: &str = "version ver tag commit revision rev ref sha hash release branch";
/// These say nothing about whose version it is.
const COMMON_WORDS: &str = "set git package pkg application app project product current latest \
    default target source src build image release commit minimum min max new old next api tool my";

/// A variable or a key that is given a version, as in `--build-arg LIB_VERSION=1.0`.
pub struct Setting {
    /// In lower case and with no separators, since each language has its own style.
    pub name: String,
    pub value: Spot,
}

/// A line with a repository's address that no reader has understood.
pub struct Row {
    pub repository: Url,
    /// Its words that may be versions.
    pub words: Vec<Spot>,
}

/// The traces in some files.
#[derive(Default)]
pub struct Traces {
    pub settings: Vec<Setting>,
    pub rows: Vec<Row>,
    pub with_hashes: Vec<Arc<Document>>,
}

impl Traces {
    pub(super) fn add_hashes_of(&mut self, document: &Arc<Document>) {
        if document.text.len() <= LARGEST_HASH_FILE && Digest::may_be_in(&document.text) {
            self.with_hashes.push(Arc::clone(document));
        }
    }

    pub(super) fn add_lines_of(&mut self, document: &Arc<Document>, fetches: &[Fetch]) {
        let mut statements: Vec<&Spot> = fetches.iter().map(|it| &it.statement).collect();
        statements.retain(|it| it.path() == document.path);
        statements.sort_by_key(|it| it.range.start);
        let mut statements = statements.into_iter().peekable();
        let mut understood_until = 0;
        for line in document.text.lines().filter(|line| line.len() < LONGEST_LINE).map(code_of) {
            if self.settings.len() + self.rows.len() > MOST_TRACES {
                return;
            }
            self.settings.extend(versions_on(line).filter_map(|it| setting(document, line, it)));
            let range = range_in(&document.text, line);
            while let Some(statement) = statements.next_if(|it| it.range.start < range.end) {
                understood_until = understood_until.max(statement.range.end);
            }
            if understood_until <= range.start {
                self.rows.extend(row(document, line));
            }
        }
    }
}

impl Setting {
    /// The one that has these bytes in its value.
    pub fn at(spot: &Spot) -> Option<Setting> {
        let document = &spot.document;
        let line = &document.text[document.lines_around(&spot.range)];
        let line = Some(line).filter(|it| it.len() < LONGEST_LINE)?;
        let mut all = versions_on(line).filter_map(|it| setting(document, line, it));
        all.find(|it| it.value.overlaps(spot))
    }

    /// Whose version its name says that it is. `None` for a name such as `VERSION`.
    pub fn subject(&self) -> Option<&str> {
        subject_of(&self.name)
    }
}

/// Whether two variables of this name are sure to be about the same thing.
pub fn is_telling_name(name: &str) -> bool {
    subject_of(&plain_name(name)).is_some()
}

fn subject_of(name: &str) -> Option<&str> {
    let subject = without_role(name).unwrap_or(name);
    let mut rest = subject;
    while let Some(shorter) = COMMON_WORDS.split(' ').find_map(|word| rest.strip_prefix(word)) {
        rest = shorter;
    }
    (rest.len() > 1).then_some(subject)
}

fn without_role(name: &str) -> Option<&str> {
    ROLES.split(' ').find_map(|role| name.strip_suffix(role))
}

pub fn plain_name(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase()).collect()
}

fn setting(document: &Arc<Document>, line: &str, value: &str) -> Option<Setting> {
    let is_wrapping = |c: char| c.is_whitespace() || c == '"' || c == '\'';
    let whole = &line[..range_in(line, value).start];
    let before = whole.trim_end_matches(is_wrapping);
    // With no space after it, a colon is that of a container image.
    let marks = [":-", ":STRING=", "?=", ":=", "=", ":"].into_iter();
    let mut marks = marks.filter(|&mark| mark != ":" || before.len() < whole.len());
    let marked = marks.find_map(|mark| before.strip_suffix(mark));
    let named = marked.unwrap_or(before).trim_end_matches(is_wrapping);
    let start = named.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c));
    let name = &named[start.len()..];
    let start = start.trim();
    let is_assigned = match marked {
        // In the middle of a line, `$NAME = 1.0` is a comparison.
        Some(_) => start.strip_suffix('$').is_none_or(|it| it.is_empty() || it.ends_with(']')),
        None => start == "ENV" || start.eq_ignore_ascii_case("set("),
    };
    let name = is_assigned.then(|| plain_name(name.strip_prefix("-D").unwrap_or(name)))?;
    without_role(&name)?;
    Some(Setting { name, value: document.spot(range_in(&document.text, value)) })
}

fn row(document: &Arc<Document>, line: &str) -> Option<Row> {
    if !line.contains("://") && !line.contains("git@") {
        return None;
    }
    let mut addresses = ADDRESS.find_iter(line);
    let (Some(found), None) = (addresses.next(), addresses.next()) else { return None };
    let whole = found.as_str();
    let path = address::path_start(whole);
    let end = whole[path..].find(['#', '@']).map_or(whole.len(), |at| path + at);
    let mut words = words_beside(line, &whole[..end]);
    words.truncate(10);
    let words: Vec<Spot> =
        words.into_iter().map(|word| document.spot(range_in(&document.text, word))).collect();
    if words.is_empty() {
        return None;
    }
    Some(Row { repository: whole[..end].parse().ok()?, words })
}
