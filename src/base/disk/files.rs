//! Reads and writes files of text and JSON.

use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::replace::write_streamed;
use crate::base::text::{line_at, without_bom};
use crate::base::{Error, Result};

/// The file's text, or `None` when there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    match fs::read(path) {
        Ok(bytes) => decode(&path.display().to_string(), bytes).map(Some),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::io("read", path, cause)),
    }
}

pub fn decode(name: &str, bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|cause| {
        let valid = cause.utf8_error().valid_up_to();
        let line = line_at(&String::from_utf8_lossy(cause.as_bytes()), valid);
        Error::invalid(format!("{name}:{line}: this is not UTF-8 text")).hint("save it as UTF-8")
    })
}

pub fn parse_json<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    serde_json::from_str(without_bom(text)).map_err(|cause| {
        let message = cause.to_string();
        let expected = message.rsplit_once(" at line ").map_or(&*message, |(what, _)| what);
        Error::invalid(format!("{name}:{}:{}: {expected}", cause.line(), cause.column()))
    })
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read(path)?.map(|text| parse_json(&path.display().to_string(), &text)).transpose()
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_streamed(path, &|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        out.write_all(b"\n")
    })
}

/// What [`write_json`] writes to `path`.
pub fn json_text(path: &Path, value: &impl Serialize) -> Result<String> {
    let text = serde_json::to_string_pretty(value).map_err(|e| Error::io("write", path, e))?;
    Ok(text + "\n")
}

/// Whoever may read the file may then run it.
pub fn set_executable(path: &Path) -> Result<()> {
    change_mode(path, |mode| mode & !0o111 | (mode & 0o444) >> 2)
}

pub fn clear_executable(path: &Path) -> Result<()> {
    change_mode(path, |mode| mode & !0o111)
}

fn change_mode(path: &Path, change: fn(u32) -> u32) -> Result<()> {
    let set = path
        .metadata()
        .and_then(|file| fs::set_permissions(path, PermissionsExt::from_mode(change(file.mode()))));
    set.map_err(|cause| Error::io("write", path, cause))
}

/// Changes whenever the file does. The change time can't be set back, as the modification time can.
pub fn version_of(path: &Path) -> Option<String> {
    let file = path.metadata().ok()?;
    Some(format!("{} {} {}.{}", file.len(), file.ino(), file.ctime(), file.ctime_nsec()))
}
