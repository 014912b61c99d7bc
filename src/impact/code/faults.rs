//! Tells a header that no compiler would take from one that only has macros which we can't follow.

use super::lexemes::{Lexed, Word};

/// Why what the header declares may not all be known.
pub(super) fn find(source: &str, lexed: &Lexed<'_>) -> Option<&'static str> {
    let words = &lexed.words;
    let count = |text| words.iter().filter(|word| word.text == text).count();
    let after_words = &source[words.last().map_or(0, |word| word.at)..];
    let last_comment = after_words.lines().rev().find(|it| it.contains("*/") || opens_comment(it));
    let is_end = |word: &Word<'_>| word.is_capitals() || [";", "}", ")", ","].contains(&word.text);
    if source.contains('\0') {
        Some("it isn't UTF-8 text")
    } else if source.lines().any(|line| line.starts_with("<<<<<<< ")) {
        Some("it has a conflict's markers")
    } else if last_comment.is_some_and(|line| !line.contains("*/")) {
        Some("a comment doesn't end")
    } else if lexed.has_open_condition {
        Some("an #if doesn't end")
    } else if count("{") != count("}") || count("(") != count(")") {
        Some("its brackets don't match")
    } else if !words.last().is_none_or(is_end) {
        Some("it ends in the middle of a declaration")
    } else if words.windows(2).any(|pair| pair[0].text == "=" && pair[1].text == "=") {
        Some("it isn't C or C++")
    } else {
        None
    }
}

fn opens_comment(line: &str) -> bool {
    line.trim_start().starts_with("/*")
}
