//! Keeps what is private out of output: words by their type, and records by an allow-list.

use std::fmt;

use serde::{Serialize, Serializer};

/// What may be shown of a value that comes from something private.
///
/// Every implementation is in `src/public_view`, so that one file lists all that is let out.
pub trait PublicView {
    type View;

    fn public_view(self) -> Self::View;
}

/// Whether a pin, a build or some text may be shown to anyone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Visibility {
    Public,
    Private,
}

impl Visibility {
    pub fn private_if(private: bool) -> Visibility {
        if private { Visibility::Private } else { Visibility::Public }
    }

    /// `value` if this is public, and otherwise its public view.
    pub fn view<T: PublicView<View = T>>(self, value: T) -> T {
        if self == Visibility::Public { value } else { value.public_view() }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_words_reach_no_formatter() {
        let secret = Visibility::Private.text("kernel");
        assert_eq!(format!("{secret} {secret:?}"), "(private) \"(private)\"");
        assert_eq!(serde_json::to_string(&secret).unwrap(), "null");
    }
}
