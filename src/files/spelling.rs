//! What is true of a pin at one commit, and the ways in which files spell that.

use std::ops::Range;

use super::document::Replacement;
use super::traced::Traced;
use super::versions::{is_shortened_id, numbers_of, version_in, version_of};
use crate::base::text::range_in;
use crate::config::CompanionValue;
use crate::git::{Id, Tag};

const SEPARATORS: [&str; 4] = [".", "_", "-", ""];
/// A shorter number with no separator in it is too common to mean a version.
const SHORTEST_NUMBER: usize = 3;

/// A pin at one commit.
#[derive(Clone)]
pub struct Facts {
    pub commit: Id,
    /// The tags on that commit. The pin goes by the first.
    pub tags: Vec<Tag>,
    /// The branch that its file has in place of a commit.
    pub branch: Option<String>,
}

/// One way to write a pin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spelling {
    Commit,
    ShortId(usize),
    TagObject,
    Branch,
    Tag,
    /// `1.2.3-rc1` or `1_2_3-rc1`, by its separator.
    Version(&'static str),
    /// The same without what follows the numbers.
    Numbers(&'static str),
    /// `3450100` for 3.45.1: this many numbers, and two digits for each but the first.
    Packed(usize),
    /// `3.31` for 3.31.2, as the name of a folder.
    Series,
}

/// A pin, where some text spells it.
pub struct Spelled {
    pub range: Range<usize>,
    pub spelling: Spelling,
    /// What stands before the version in the tag that is meant.
    family: String,
}

impl Facts {
    pub fn tag(&self) -> Option<&Tag> {
        self.tags.first()
    }

    /// Whether git would find this commit by that name.
    pub fn is_named_exactly(&self, name: &str) -> bool {
        let is_id = |id: Id| is_shortened_id(name) && id.to_string().starts_with(name);
        is_id(self.commit)
            || self.branch.as_deref() == Some(name)
            || self.tags.iter().any(|tag| tag.name == name || is_id(tag.object))
    }

    /// The same, or whether it is the version of one of its tags.
    pub fn is_named(&self, name: &str) -> bool {
        let start = name.len() - name.trim_start_matches(['v', 'V']).len();
        let is_whole = |it: &Spelled| it.range.start <= start && it.range.end == name.len();
        self.is_named_exactly(name) || self.spelled_in(name).iter().any(is_whole)
    }

    /// Every place where `text` spells it, and not as a part of a longer version or id.
    pub fn spelled_in(&self, text: &str) -> Vec<Spelled> {
        let mut found: Vec<Spelled> = Vec::new();
        let mut add = |range: Range<usize>, spelling, family: &str| {
            if !found.iter().any(|it| it.range.start < range.end && range.start < it.range.end) {
                found.push(Spelled { range, spelling, family: family.to_owned() });
            }
        };
        if self.branch.as_deref() == Some(text) {
            add(0..text.len(), Spelling::Branch, "");
        }
        for (spelling, tag, wanted) in self.spellings_of_tags() {
            for (start, _) in text.match_indices(&wanted) {
                let range = start..start + wanted.len();
                if stands_alone(text, &range, spelling) {
                    add(range, spelling, family_of(tag));
                }
            }
        }
        // These come last, since a tag may have a short id in it.
        let commit = self.commit.to_string();
        for word in text.split(|c: char| !c.is_ascii_alphanumeric()) {
            if word == commit {
                add(range_in(text, word), Spelling::Commit, "");
            } else if is_shortened_id(word) && commit.starts_with(word) {
                add(range_in(text, word), Spelling::ShortId(word.len()), "");
            }
        }
        found.sort_by_key(|it| it.range.start);
        found
    }

    /// The longest first, so that `v1.2.3` is found as a tag and not as a version.
    fn spellings_of_tags(&self) -> Vec<(Spelling, &Tag, String)> {
        let mut all = Vec::new();
        for tag in &self.tags {
            let count = numbers_of(&tag.name).0.len();
            let mut spellings = vec![Spelling::Tag];
            if tag.object != tag.id {
                spellings.push(Spelling::TagObject);
            }
            spellings.extend(SEPARATORS.map(Spelling::Version));
            spellings.extend(SEPARATORS.map(Spelling::Numbers));
            if count > 1 {
                spellings.extend([Spelling::Packed(count), Spelling::Packed(count + 1)]);
            }
            if count > 2 {
                spellings.push(Spelling::Series);
            }
            for spelling in spellings {
                let Some(text) = spelling.of_tag(tag) else { continue };
                if spelling == Spelling::Tag || text.len() >= SHORTEST_NUMBER {
                    all.push((spelling, tag, text));
                }
            }
        }
        all.sort_by_key(|(_, _, text)| std::cmp::Reverse(text.len()));
        all
    }

    /// How to write it where another commit was spelled like that. `None` if it lacks a tag.
    pub fn spell_like(&self, spelled: &Spelled) -> Option<String> {
        let commit = self.commit.to_string();
        match spelled.spelling {
            Spelling::Commit | Spelling::Branch | Spelling::TagObject => Some(commit),
            Spelling::ShortId(length) => Some(commit[..length.min(commit.len())].to_owned()),
            of_tag => {
                let akin = self.tags.iter().find(|tag| family_of(tag) == spelled.family);
                of_tag.of_tag(akin.or(self.tag())?)
            }
        }
    }

    /// What makes `traced` spell it wherever it spells `old`. `fallback` stands in for a tag.
    pub fn respell(&self, traced: &Traced, old: &Facts, fallback: Option<Id>) -> Vec<Replacement> {
        let mut replacements = Vec::new();
        for spelled in old.spelled_in(&traced.text) {
            let new = self.spell_like(&spelled).or(fallback.map(|commit| commit.to_string()));
            // What can't be written is found as a leftover afterwards.
            let put = new.and_then(|new| traced.slice(spelled.range).put(&new));
            replacements.extend(put.unwrap_or_default());
        }
        replacements
    }

    /// The first part of `traced` that spells `old`, and can't be read as spelling this.
    pub fn leftover_in(&self, traced: &Traced, old: &Facts) -> Option<Traced> {
        let current = self.spelled_in(&traced.text);
        let is_current = |it: &Spelled| {
            let covers =
                |new: &Spelled| new.range.start <= it.range.start && it.range.end <= new.range.end;
            current.iter().any(covers)
                || self.spell_like(it).as_deref() == Some(&traced.text[it.range.clone()])
        };
        let stale = old.spelled_in(&traced.text).into_iter().find(|it| !is_current(it))?;
        Some(traced.slice(stale.range))
    }
}

impl Spelling {
    fn of_tag(self, tag: &Tag) -> Option<String> {
        let (numbers, suffix) = numbers_of(&tag.name);
        match self {
            Spelling::Tag => Some(tag.name.clone()),
            Spelling::TagObject => Some(tag.object.to_string()),
            Spelling::Commit | Spelling::ShortId(_) | Spelling::Branch => None,
            _ if numbers.is_empty() => None,
            Spelling::Version(separator) => Some(numbers.join(separator) + suffix),
            Spelling::Numbers(separator) => Some(numbers.join(separator)),
            Spelling::Packed(count) => {
                let padded = (1..count).map(|at| format!("{:0>2}", numbers.get(at).unwrap_or(&"")));
                (numbers.len() <= count).then(|| numbers[0].to_owned() + &String::from_iter(padded))
            }
            Spelling::Series => Some(numbers.get(..2)?.join(".")),
        }
    }
}

impl CompanionValue {
    pub fn of(self, tag: &Tag) -> String {
        match self {
            CompanionValue::Commit => tag.id.to_string(),
            CompanionValue::Tag => tag.name.clone(),
            CompanionValue::Version => version_of(&tag.name),
            CompanionValue::TagObject => tag.object.to_string(),
        }
    }
}

fn family_of(tag: &Tag) -> &str {
    &tag.name[..tag.name.len() - version_in(&tag.name).len()]
}

fn stands_alone(text: &str, range: &Range<usize>, spelling: Spelling) -> bool {
    let before = &text[..range.start];
    let after = &text[range.end..];
    if spelling == Spelling::Series {
        return before.trim_end_matches('v').ends_with('/') && after.starts_with('/');
    }
    let is_digit = |c: char| c.is_ascii_digit();
    let own = &text[range.clone()];
    if own.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        // Digits alone also occur inside ids and hashes.
        let is_glued = before.trim_end_matches(['v', 'V']).ends_with(char::is_alphanumeric)
            || after.starts_with(char::is_alphanumeric);
        if is_glued {
            return false;
        }
    }
    let starts_inside =
        own.starts_with(is_digit) && before.strip_suffix('.').unwrap_or(before).ends_with(is_digit);
    let goes_on =
        after.strip_prefix('.').unwrap_or(after).starts_with(is_digit) && !after.starts_with(".7z");
    !starts_inside && !goes_on
}
