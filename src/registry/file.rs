//! `architectures.json`, byte for byte as Python's `json.dumps(value, indent=1)` writes it.

use std::collections::BTreeMap;
use std::fmt::Write;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, disk};

/// The content of the registry file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "a JSON object")]
pub struct Registry {
    #[serde(default)]
    pub about: String,
    pub sources: IndexMap<String, String>,
    #[serde(default)]
    pub counts: IndexMap<String, usize>,
    pub architectures: BTreeMap<String, Row>,
    #[serde(default)]
    pub gguf_architectures: IndexMap<String, Vec<String>>,
}

/// One Hugging Face architecture: its GGUF name, and the backends that accept it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "an object with \"gguf\" and \"backends\"")]
pub struct Row {
    pub gguf: String,
    pub backends: Vec<String>,
    /// `<backend>_model_type`, for each backend that goes by model type.
    #[serde(flatten)]
    pub model_types: IndexMap<String, String>,
}

impl Registry {
    pub fn parse(name: &str, text: &str) -> Result<Registry> {
        parse_as(name, text)
    }

    /// The one part that is kept from an existing file, whatever else that holds.
    pub fn about_in(name: &str, text: &str) -> Result<Option<String>> {
        #[derive(Deserialize)]
        #[serde(expecting = "a JSON object")]
        struct About {
            about: Option<String>,
        }
        Ok(parse_as::<About>(name, text)?.about)
    }

    /// Line ends, a byte order mark and the last newline are the editor's, and don't count.
    pub fn is_saved_as(&self, text: &str) -> Result<bool> {
        Ok(crate::base::text::without_bom(text).trim_end().lines().eq(self.to_text()?.lines()))
    }

    pub fn to_text(&self) -> Result<String> {
        python_json(self)
    }
}

fn parse_as<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    disk::parse_json(name, text).map_err(|error| {
        error.hint("restore it with git, or delete it so that it can be built anew")
    })
}

/// The form of every JSON file in the registry's folder.
pub fn python_json(value: &impl Serialize) -> Result<String> {
    let mut bytes = Vec::new();
    let formatter = serde_json::ser::PrettyFormatter::with_indent(b" ");
    value
        .serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))
        .map_err(|cause| Error::system(format!("cannot write the registry: {cause}")))?;
    let mut text = String::with_capacity(bytes.len() + 1);
    for character in String::from_utf8_lossy(&bytes).chars() {
        if character < '\x7f' {
            text.push(character);
            continue;
        }
        for unit in character.encode_utf16(&mut [0; 2]) {
            let _ = write!(text, "\\u{unit:04x}");
        }
    }
    Ok(text + "\n")
}
