//! Text that others wrote, and small helpers for our own.

use std::fmt;

use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Visibility {
    Public,
    Private,
}

impl Visibility {
    pub fn private_if(private: bool) -> Visibility {
        if private { Visibility::Private } else { Visibility::Public }
    }

    pub fn text(self, words: impl Into<String>) -> Text {
        Text { words: words.into(), visibility: self }
    }
}

/// Words from a pinned source. `Display`, `Debug` and `Serialize` all withhold private words,
/// so no view can print them by accident.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Text {
    words: String,
    visibility: Visibility,
}

impl Text {
    pub fn public(&self) -> Option<&str> {
        (self.visibility == Visibility::Public).then_some(&self.words)
    }

    /// Only for a person's own terminal, or for a private repository.
    pub fn reveal(&self) -> &str {
        &self.words
    }
}

impl fmt::Display for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.public().unwrap_or("(private)"))
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}", self.to_string())
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.public().serialize(serializer)
    }
}

/// "1 commit", "2 commits", "2 patches".
pub fn count(number: usize, noun: &str) -> String {
    match number {
        1 => format!("1 {noun}"),
        _ if noun.ends_with("ch") || noun.ends_with('s') => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}

/// At most `limit` characters, the last of them an ellipsis when some were cut.
pub fn clip(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        None => text.to_owned(),
        Some(_) => text.chars().take(limit.saturating_sub(1)).chain(['…']).collect(),
    }
}

/// `word` as it would be typed in a shell.
pub fn shell_word(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "-_./=:,+@%".contains(c));
    match is_plain && !word.is_empty() {
        true => word.to_owned(),
        false => shlex::try_quote(word).map_or(word.to_owned(), String::from),
    }
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// `text` with the line ends that `original` uses.
pub fn with_line_ends_of(original: &str, text: &str) -> String {
    let plain = text.replace("\r\n", "\n");
    if original.contains("\r\n") { plain.replace('\n', "\r\n") } else { plain }
}

/// The line, counted from 1, that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_words_reach_no_formatter() {
        let secret = Visibility::Private.text("kernel");
        assert_eq!(format!("{secret} {secret:?}"), "(private) \"(private)\"");
        assert_eq!(serde_json::to_string(&secret).unwrap(), "null");
    }

    #[test]
    fn clipping_counts_characters() {
        assert_eq!(clip("ééé", 3), "ééé");
        assert_eq!(clip("éééé", 3), "éé…");
    }
}
