//! The `each` table: a pin for every entry of a list in a JSON file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::git::RepoPath;

/// Makes a pin of every entry in a JSON object or array. Pointers other than `json` start at the entry.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Each {
    #[schemars(with = "String")]
    pub path: RepoPath,
    /// The object or the array. The default is the whole file.
    #[serde(default)]
    pub json: JsonPointer,
    /// An entry's repository. `{key}` stands for its key, and `{name}` or `{/a/pointer}` for a member.
    pub url: String,
    /// The member that names an entry. The default is its key in the object, or the member in `url`.
    pub key: Option<JsonPointer>,
    /// Its commit or tag. The default is the entry itself.
    #[serde(default)]
    pub revision: JsonPointer,
    /// Its files, whose digests and sizes move with the revision.
    pub files: Option<JsonPointer>,
    /// Its list of paths, which takes the place of the table's `watch`.
    pub watch: Option<JsonPointer>,
    /// A date that a bump sets to today.
    pub date: Option<JsonPointer>,
}

/// A JSON Pointer, such as "/model/revision". The first `/` may be left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(from = "String")]
pub struct JsonPointer(String);

/// A part of the template in `url`.
#[derive(Debug, PartialEq)]
pub enum UrlPart<'a> {
    Text(&'a str),
    Key,
    Member(JsonPointer),
}

impl JsonPointer {
    /// `key` as one step of a pointer.
    pub fn step(key: &str) -> String {
        key.replace('~', "~0").replace('/', "~1")
    }
}

impl From<String> for JsonPointer {
    fn from(text: String) -> JsonPointer {
        let steps = text.strip_prefix('/').unwrap_or(&text);
        JsonPointer(if steps.is_empty() { String::new() } else { format!("/{steps}") })
    }
}

impl std::ops::Deref for JsonPointer {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Each {
    pub fn url_parts(&self) -> Vec<UrlPart<'_>> {
        let mut parts = Vec::new();
        let mut rest = &*self.url;
        while let Some((before, after)) = rest.split_once('{')
            && let Some((name, tail)) = after.split_once('}')
        {
            parts.push(UrlPart::Text(before));
            parts.push(match name {
                "key" => UrlPart::Key,
                _ => UrlPart::Member(name.to_owned().into()),
            });
            rest = tail;
        }
        parts.push(UrlPart::Text(rest));
        parts
    }
}
