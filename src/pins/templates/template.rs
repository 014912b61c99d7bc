//! The chat template in one file: a GGUF, a JSON file, or a text that is nothing else.

use std::collections::BTreeMap;
use std::io::{self, Read};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::gguf::{self, TEMPLATE_LIMIT};
use super::windows::Windows;
use crate::base::text::{size, without_bom};
use crate::base::{Error, Result, disk};
use crate::git::{Id, Remote, text_diff};
use crate::pins::contents::Contents;
use crate::pins::listed::RealFile;

/// A tokenizer's settings may list tens of thousands of added tokens.
const JSON_LIMIT: u64 = 64 << 20;
/// An LFS server other than the Hub sends only whole files.
const WHOLE_FILE_LIMIT: u64 = 500 << 20;
/// A template in JSON is often one line, in which nobody would find the change.
const LINE_LENGTH: usize = 160;

/// A file's template, or all of its named ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Template {
    /// Each under its name, if there are several.
    text: String,
    /// Of the main one, or of `text` where none is the main one.
    pub sha256: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Format {
    Gguf,
    Json,
    Text,
}

impl Format {
    pub fn of(path: &str) -> Format {
        match path.rsplit('.').next().unwrap_or(path).to_ascii_lowercase().as_str() {
            "gguf" => Format::Gguf,
            "json" => Format::Json,
            _ => Format::Text,
        }
    }
}

impl Template {
    /// `None` for a file that has none. What the network gave is kept, by the file's digest.
    pub fn fetch(
        remote: &Remote,
        commit: Id,
        name: &str,
        file: &RealFile,
    ) -> Result<Option<Template>> {
        let format = Format::of(name);
        let memo =
            file.lfs_sha256.as_ref().map(|it| remote.memo(&format!("template-{format:?}-{it}")));
        if let Some(known) = memo.as_ref().and_then(|path| disk::read_json(path).ok()?) {
            return Ok(known);
        }
        let contents = Contents::of(remote, commit);
        let limit = match format {
            Format::Gguf if file.lfs_sha256.is_some() && contents.serves_ranges(name)? => u64::MAX,
            Format::Gguf => WHOLE_FILE_LIMIT,
            Format::Json => JSON_LIMIT,
            Format::Text => TEMPLATE_LIMIT,
        };
        if file.size > limit {
            return Err(Error::invalid(format!("it is over the limit of {}", size(limit))));
        }
        let bytes = Windows::new(&contents, name, file);
        let named = match format {
            Format::Gguf => gguf::templates_in(bytes),
            Format::Json => whole(bytes, file).and_then(|bytes| templates_in_json(&bytes)),
            Format::Text => whole(bytes, file).map(|bytes| [(String::new(), bytes)].into()),
        };
        let named = named.map_err(|cause| {
            cause.downcast::<Error>().unwrap_or_else(|cause| Error::invalid(cause.to_string()))
        })?;
        let template = Template::of(&named);
        if let Some(path) = memo {
            // A cache that we can't write only costs time.
            let _ = disk::write_json(&path, &template);
        }
        Ok(template)
    }

    fn of(named: &BTreeMap<String, Vec<u8>>) -> Option<Template> {
        let mut all = Vec::new();
        for (name, text) in named {
            if !name.is_empty() {
                // The length keeps two different sets of templates from having one text.
                all.extend(format!("\n[{name:?}, {} bytes]\n", text.len()).bytes());
            }
            all.extend(text);
        }
        let sha256 = hex::encode(Sha256::digest(named.get("").unwrap_or(&all)));
        let text =
            String::from_utf8(all).unwrap_or_else(|it| it.as_bytes().escape_ascii().to_string());
        (!named.is_empty()).then_some(Template { text, sha256 })
    }

    pub fn is_covered_by_digest(&self) -> bool {
        hex::encode(Sha256::digest(&self.text)) == self.sha256
    }

    /// The hunks of a unified diff.
    pub fn difference(old: Option<&Template>, new: Option<&Template>) -> Result<Vec<String>> {
        let [old, new] = [old, new].map(|it| it.map(Template::in_short_lines).unwrap_or_default());
        let diff = text_diff("template", &old, &new)?;
        Ok(diff.lines().skip_while(|line| !line.starts_with("@@")).map(str::to_owned).collect())
    }

    /// `↩` marks a break of ours, since white space counts in a template.
    fn in_short_lines(&self) -> String {
        let mut shown = String::new();
        // Git would take a text with a NUL for binary, and show nothing of it.
        for line in self.text.replace('\0', "\\0").replace('\r', "\\r").split('\n') {
            let mut pieces = vec![line.to_owned()];
            if line.len() > LINE_LENGTH {
                let tags = line.split_inclusive("%}").map(|tag| Vec::from_iter(tag.chars()));
                let split =
                    |tag: Vec<char>| Vec::from_iter(tag.chunks(LINE_LENGTH).map(String::from_iter));
                pieces = tags.flat_map(split).collect();
            }
            shown += &(pieces.join("↩\n") + "\n");
        }
        shown
    }
}

/// The content of a file that is small enough to verify.
fn whole(bytes: impl Read, file: &RealFile) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    bytes.take(file.size).read_to_end(&mut content)?;
    let is_it =
        |sha256: &String| hex::encode(Sha256::digest(&content)).eq_ignore_ascii_case(sha256);
    match file.lfs_sha256.as_ref().is_none_or(is_it) {
        true => Ok(content),
        false => Err(io::Error::other("what the server sent is not the pinned file")),
    }
}

/// `chat_template` is a string, a list of `{name, template}`, or an object of named ones.
fn templates_in_json(bytes: &[u8]) -> io::Result<BTreeMap<String, Vec<u8>>> {
    let text = str::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8"))?;
    let document: Value =
        serde_json::from_str(without_bom(text)).map_err(|_| io::Error::other("it is not JSON"))?;
    let pairs = match &document["chat_template"] {
        Value::Null => Vec::new(),
        Value::Array(items) => {
            items.iter().map(|it| (it["name"].as_str(), &it["template"])).collect()
        }
        Value::Object(items) => items.iter().map(|(name, it)| (Some(&**name), it)).collect(),
        single => vec![(Some(""), single)],
    };
    let mut named = BTreeMap::new();
    for (name, template) in pairs {
        let unknown = || io::Error::other("its `chat_template` has an unknown form");
        let (name, text) = name.zip(template.as_str()).ok_or_else(unknown)?;
        if named.insert(name.to_owned(), text.into()).is_some() {
            return Err(unknown());
        }
    }
    Ok(named)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_json(text: &str) -> Option<Template> {
        Template::of(&templates_in_json(text.as_bytes()).unwrap())
    }

    #[test]
    fn only_the_templates_of_a_json_file_count() {
        let single = in_json(r#"{"chat_template": "a\u00e9", "eos": 1}"#);
        assert_eq!(single.as_ref().unwrap().sha256, hex::encode(Sha256::digest("aé")));
        assert_eq!(single, in_json("\u{feff}{\r\n\"chat_template\":\t\"aé\"}"));
        assert_eq!(in_json(r#"{"chat_template": null}"#), None);

        let list = |items: [(&str, &str); 2]| {
            let items =
                items.map(|(name, text)| serde_json::json!({"name": name, "template": text}));
            in_json(&serde_json::json!({ "chat_template": items }).to_string()).unwrap().sha256
        };
        assert_eq!(list([("default", "a"), ("rag", "b")]), list([("rag", "b"), ("default", "a")]));
        assert_ne!(list([("default", "a"), ("rag", "b")]), list([("default", "a"), ("rag", "c")]));
        assert!(templates_in_json(br#"{"chat_template": [7]}"#).is_err());
    }

    #[test]
    fn a_change_in_one_long_line_is_shown_by_itself() {
        let template = |word: &str| {
            let tags = "{% if a %}".repeat(50);
            Template::of(&[(String::new(), format!("{tags}{word}{tags}").into())].into())
        };
        let lines = Template::difference(template("x").as_ref(), template("\0").as_ref()).unwrap();
        let changed: Vec<&String> = lines.iter().filter(|it| it.starts_with(['+', '-'])).collect();
        assert_eq!(changed, ["-x{% if a %}↩", "+\\0{% if a %}↩"]);
    }
}
