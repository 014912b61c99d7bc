//! A file that names a commit among `#` comments: alone on a line, or as the value of a key.
//!
//! Comments may contain other ids, so only the one value is ever touched.

use std::ops::Range;

use super::keys::{self, is_space};
use crate::base::text::{clip, line_at, range_in, with_line_ends_of};
use crate::base::{Error, Result, unicode};
use crate::git::Id;

/// The text of a file with a commit id in it, alone on a line or as the value of `key`.
#[derive(Clone, Copy)]
pub struct IdFile<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub key: Option<&'a str>,
}

impl<'a> IdFile<'a> {
    /// `None` when the file has no such line.
    pub fn id(self) -> Result<Option<Id>> {
        let Some(range) = self.range()? else { return Ok(None) };
        let value = &self.text[range.clone()];
        let position = || format!("{}:{}", self.path, line_at(self.text, range.start));
        Id::parse(value).map(Some).ok_or_else(|| not_an_id(&position(), value))
    }

    pub fn value(self) -> Result<Option<&'a str>> {
        Ok(self.range()?.map(|range| &self.text[range]))
    }

    /// The file with `value` in place of the old one, or on a new last line.
    pub fn with_value(self, value: &str) -> Result<String> {
        let mut text = self.text.to_owned();
        match self.range()? {
            Some(range) => text.replace_range(range, value),
            None => {
                let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
                let key = self.key.map(|key| format!("{key}=")).unwrap_or_default();
                text += &with_line_ends_of(self.text, &format!("{gap}{key}{value}\n"));
            }
        }
        Ok(text)
    }

    /// The file without the value's line.
    pub fn without_value(self) -> Result<String> {
        let Some(range) = self.range()? else { return Ok(self.text.to_owned()) };
        let start = self.text[..range.start].rfind('\n').map_or(0, |at| at + 1);
        let end =
            self.text[range.end..].find('\n').map_or(self.text.len(), |at| range.end + at + 1);
        Ok([&self.text[..start], &self.text[end..]].concat())
    }

    /// The paragraph of comments that stands just above the value, as one line.
    pub fn comment_above(self) -> Result<String> {
        let before = &self.text[..self.range()?.map_or(0, |range| range.start)];
        let comment =
            |line: &'a str| Some(line.trim_start_matches(is_space).strip_prefix('#')?.trim());
        let lines = before.trim_end().lines().rev().map_while(comment);
        let mut paragraph: Vec<&str> = lines.take_while(|line| !line.is_empty()).collect();
        paragraph.reverse();
        Ok(paragraph.join(" "))
    }

    pub(super) fn range(self) -> Result<Option<Range<usize>>> {
        keys::ensure_line_ends(self.path, self.text)?;
        let mut values = self
            .text
            .lines()
            .filter_map(|line| self.value_on(line))
            .map(|value| range_in(self.text, value));
        match (values.next(), values.next()) {
            (Some(first), Some(second)) => {
                let first = line_at(self.text, first.start);
                let second = line_at(self.text, second.start);
                Err(Error::refused(format!(
                    "{}: lines {first} and {second} both have a value",
                    self.path
                ))
                .hint("keep one of them, and start any other line with `#`"))
            }
            (only, _) => Ok(only),
        }
    }

    fn value_on(self, line: &'a str) -> Option<&'a str> {
        let Some(key) = self.key else {
            return Some(line.split('#').next()?.trim_matches(is_space))
                .filter(|it| !it.is_empty());
        };
        keys::assignment_on(line).filter(|(name, _)| *name == key).map(|(_, value)| value)
    }
}

/// Says how `value`, which stands at `position`, differs from a commit id.
pub fn not_an_id(position: &str, value: &str) -> Error {
    let fault = if Id::parse(&value.to_ascii_lowercase()).is_some() {
        "is in capitals"
    } else if (1..40).contains(&value.len()) && value.bytes().all(|b| b.is_ascii_hexdigit()) {
        "is shortened"
    } else {
        "is not a commit id"
    };
    let cause = unicode::first_confusable(value)
        .map_or(String::new(), |name| format!("; it has the character {name}"));
    Error::refused(format!("{position}: `{}` {fault}{cause}", clip(value, 60)))
        .hint("write the commit as 40 lower-case hex digits")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const OLD: &str = "1111111111111111111111111111111111111111";
    const NEW: &str = "2222222222222222222222222222222222222222";

    #[test]
    fn only_the_value_changes_however_the_file_was_saved() {
        for (key, form) in [
            (None, "# was {old}\n{id}\n"),
            (None, "\u{feff}{id}"),
            (None, "# a\r\n\r\n  {id}  # {old}\r\n"),
            (Some("sha"), "\u{feff}sha={id}\r\nbase_sha={old}\r\n"),
            (Some("sha"), "# sha={old}\nrepo=o/r\nsha = \"{id}\" # note"),
            (Some("sha"), "{\n \"sha\": \"{id}\",\n \"x\": 1\n}\n"),
        ] {
            let fill = |id| form.replace("{old}", OLD).replace("{id}", id);
            let text = fill(OLD);
            let file = IdFile { path: "f", text: &text, key };
            assert_eq!(file.id().unwrap(), Id::parse(OLD), "{form}");
            assert_eq!(file.with_value(NEW).unwrap(), fill(NEW));
        }
    }

    #[test]
    fn two_values_are_not_guessed_between() {
        let error =
            IdFile { path: "f", text: "sha=a\n\nsha=b\n", key: Some("sha") }.id().unwrap_err();
        assert_eq!(error.message, "f: lines 1 and 3 both have a value");
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn what_is_written_is_read_back(text in "(sha|[=:#\"' \r\n\u{feff}é1]){0,24}", keyed: bool) {
            let key = keyed.then_some("sha");
            if let Ok(written) = (IdFile { path: "f", text: &text, key }).with_value(NEW) {
                let file = IdFile { path: "f", text: &written, key };
                prop_assert_eq!(file.id().unwrap(), Id::parse(NEW));
                prop_assert!(file.comment_above().is_ok());
                prop_assert!(!file.without_value().unwrap().contains(NEW));
            }
        }
    }
}
