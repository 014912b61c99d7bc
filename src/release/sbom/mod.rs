//! The software bill of materials, in two formats. The same inventory gives the same bytes.

mod cyclonedx;
mod purl;
mod spdx;

use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::inventory::Inventory;
use crate::base::escape;
use crate::base::secrets::Secrets;

const TOOL: &str = env!("CARGO_PKG_NAME");
const TOOL_VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Copy, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// CycloneDX 1.6, in JSON
    Cyclonedx,
    /// SPDX 2.3, in JSON
    Spdx,
}

pub fn text(inventory: &Inventory, format: Format) -> String {
    let write = match format {
        Format::Cyclonedx => cyclonedx::document,
        Format::Spdx => spdx::document,
    };
    let mut document = write(inventory, &uuid_of(&write(inventory, "")));
    drop_empty_fields(&mut document);
    Secrets::ours().mask_json(&mut document);
    escape::json(&format!("{document:#}\n"))
}

/// A name-based UUID, so that only other content gets another.
fn uuid_of(document: &Value) -> String {
    let mut bytes = Sha256::digest(document.to_string())[..16].to_vec();
    bytes[6] = bytes[6] & 0x0f | 0x50;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let hex = hex::encode(bytes);
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

/// Both schemas want an unknown field left out. An empty list of dependencies says something.
fn drop_empty_fields(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_empty_fields),
        Value::Object(fields) => fields.retain(|name, field| {
            drop_empty_fields(field);
            match field {
                Value::Null => false,
                Value::Array(items) => !items.is_empty() || name == "dependsOn",
                Value::Object(fields) => !fields.is_empty(),
                _ => true,
            }
        }),
        _ => {}
    }
}

/// `address` with the characters that no URL may have, such as spaces, encoded.
fn uri(address: &str) -> String {
    use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
    const UNSAFE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\');
    const UNWISE: &AsciiSet = &UNSAFE.add(b'^').add(b'`').add(b'{').add(b'|').add(b'}');
    utf8_percent_encode(address, UNWISE).to_string()
}
