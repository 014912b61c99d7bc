//! The `[symbols]`, `[[companions]]` and `[headers]` tables.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Globs, JsonPointer, Pattern, Place, ValuePattern};
use crate::git::RepoPath;

/// Names that one pin uses and another must declare.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SymbolRule {
    /// The C or C++ names that the rule is about.
    pub pattern: Pattern,
    pub used: Side,
    pub declared: Side,
    /// Names that match the pattern but need no declaration.
    #[serde(default)]
    pub ignore: Globs,
}

/// Some files of one pin.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Side {
    pub pin: String,
    /// Of these, the C and C++ files are read.
    pub paths: Globs,
}

/// A file that must name a pin's commit or tag. With no `key`, `pattern` or `json`, that is alone on a line.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Companion {
    #[schemars(with = "String")]
    pub path: RepoPath,
    pub pin: String,
    /// The key of the `key=value` line that has it.
    pub key: Option<String>,
    pub pattern: Option<ValuePattern>,
    /// A JSON Pointer to it.
    pub json: Option<String>,
    /// The default is "commit".
    pub value: Option<CompanionValue>,
    #[serde(default)]
    pub written_by: Owner,
    /// For a file that the gate writes: the checks that must pass first.
    #[serde(default)]
    pub checks: Vec<String>,
}

impl Companion {
    /// This companion of a table with `each`, for one of its entries.
    pub fn for_entry(&self, pin: &str, key: &str) -> Companion {
        Companion {
            pin: pin.to_owned(),
            key: self.key.as_ref().map(|it| it.replace("{key}", key)),
            json: self.json.as_ref().map(|it| it.replace("{key}", &JsonPointer::step(key))),
            ..self.clone()
        }
    }

    pub(super) fn places(&self) -> impl Iterator<Item = Place> {
        Place::all_of(self.key.as_ref(), self.pattern.as_ref(), self.json.as_ref(), None)
    }

    pub fn place(&self) -> Place {
        self.places().next().unwrap_or(Place::Line)
    }
}

/// What a companion says about its pin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CompanionValue {
    #[default]
    Commit,
    /// The name of a tag on the pinned commit.
    Tag,
    /// That tag's version: `1.2.3` for `v1.2.3`.
    Version,
    /// The id of that tag's own object.
    TagObject,
}

/// Who writes a companion file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    #[default]
    Hand,
    /// `bump` rewrites it in the same commit.
    Bump,
    /// `gate run --record` rewrites it. Until then, a receipt in which its checks passed stands in.
    Gate,
}

/// The licence header that every file must start with.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Headers {
    /// Without comment marks.
    pub text: String,
    /// What the first lines must contain. The default is the text's first three lines with words.
    #[serde(default)]
    pub must_hold: Vec<String>,
    /// How many lines are looked at. The default is 20.
    pub within: Option<usize>,
    /// Fails a file that has the header twice in those lines.
    #[serde(default)]
    pub once: bool,
    /// Comment marks ("//", or "<!-- -->" for a block) = files. These add to the built-in ones.
    #[serde(default)]
    pub styles: IndexMap<String, Globs>,
    #[serde(default)]
    pub exempt: Globs,
}
