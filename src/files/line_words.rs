//! The addresses and versions on a line of any language.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::{own_regex, range_in};

pub(super) static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(
        r#"(?:(?:https?|file|ftp|ssh|git)://|git@)(?:\{\{ *\w+ *\}\}|[^\s"'`<>;,|()\[\]\\])+"#,
    )
});

/// The line without its comment.
pub(super) fn code_of(line: &str) -> &str {
    let start = crate::base::text::without_bom(line).trim_start();
    if ["#", "//", "* ", ";", "REM ", "rem "].iter().any(|mark| start.starts_with(mark)) {
        return &line[..0];
    }
    let mark = [" #", "\t#", " //"].iter().filter_map(|mark| line.find(mark)).min();
    &line[..mark.unwrap_or(line.len())]
}

/// The words that may be versions or commits.
pub(super) fn versions_on(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(|c: char| !c.is_ascii_alphanumeric() && !"_.+-".contains(c));
    let words = words.map(|word| word.trim_start_matches('-'));
    words.filter(|word| word.len() > 2 && word.contains(|c: char| c.is_ascii_digit()))
}

/// The words of `line` that stand by themselves and may be versions. `address` is a slice of it.
pub(super) fn words_beside<'a>(line: &'a str, address: &str) -> Vec<&'a str> {
    let address = range_in(line, address);
    let is_gap = |c: char| c.is_whitespace() || "\"',;|()[]".contains(c);
    let stands_alone = |word: &&str| {
        let range = range_in(line, word);
        let before = &line[..range.start];
        let is_outside = range.end <= address.start || range.start > address.end;
        let starts = before.is_empty()
            || before.ends_with(is_gap)
            || before.ends_with("branch=")
            || range.start == address.end + 1;
        is_outside && starts && line[range.end..].chars().next().is_none_or(is_gap)
    };
    versions_on(line).filter(stands_alone).collect()
}
