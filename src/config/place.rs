//! Where in a file a pin's value is written.

use std::fmt;
use std::hash::{Hash, Hasher};

use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{JsonPointer, LinePattern};

/// How the value is found among the rest of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Alone on a line, among `#` comments.
    Line,
    Key(String),
    Pattern(ValuePattern),
    /// A JSON Pointer.
    Json(String),
    /// The name of a dependency that a CMake file declares.
    Cmake(String),
    Entry(EntryPlace),
}

/// The revision in one entry of a JSON list. The entry is found by its key, wherever it stands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EntryPlace {
    pub list: JsonPointer,
    /// The member that has an entry's key. `None` for the keys of an object.
    pub key_at: Option<JsonPointer>,
    pub key: String,
    pub revision: JsonPointer,
}

impl Place {
    /// Every place that one table names. More than one is a fault.
    pub(super) fn all_of(
        key: Option<&String>,
        pattern: Option<&ValuePattern>,
        json: Option<&String>,
        cmake: Option<&String>,
    ) -> impl Iterator<Item = Place> {
        let places = [
            key.cloned().map(Place::Key),
            pattern.cloned().map(Place::Pattern),
            json.cloned().map(Place::Json),
            // CMake, too, ignores the case of these names.
            cmake.map(|name| Place::Cmake(name.to_ascii_lowercase())),
        ];
        places.into_iter().flatten()
    }

    /// Whether the value has a line of its own, which can be added to a file that lacks it.
    pub fn is_line(&self) -> bool {
        matches!(self, Place::Line | Place::Key(_))
    }

    pub fn is_pattern(&self) -> bool {
        matches!(self, Place::Pattern(_))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Line => out.write_str("the value"),
            Place::Pattern(pattern) => write!(out, "the pattern `{}`", pattern.0),
            Place::Entry(place) => write!(out, "the revision of `{}`", place.key),
            Place::Key(name) | Place::Json(name) | Place::Cmake(name) => write!(out, "`{name}`"),
        }
    }
}

/// A regular expression with one group, which is the value. `^` and `$` match at each line.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct ValuePattern(Regex);

impl ValuePattern {
    pub fn regex(&self) -> &Regex {
        &self.0
    }
}

impl TryFrom<String> for ValuePattern {
    type Error = String;

    fn try_from(text: String) -> Result<ValuePattern, String> {
        if LinePattern::try_from(text.clone())?.0.captures_len() != 2 {
            return Err(
                "expected one group, around the commit or the tag; (?:…) doesn't count".into()
            );
        }
        let built = RegexBuilder::new(&text).multi_line(true).crlf(true).build();
        built.map(ValuePattern).map_err(|cause| cause.to_string())
    }
}

impl From<ValuePattern> for String {
    fn from(pattern: ValuePattern) -> String {
        pattern.0.as_str().to_owned()
    }
}

impl PartialEq for ValuePattern {
    fn eq(&self, other: &ValuePattern) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Eq for ValuePattern {}

impl Hash for ValuePattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_str().hash(state);
    }
}
