//! The difference between two texts, as `git diff` shows it.

use std::path::Path;

use crate::base::{Error, Result};

pub fn text_diff(path: &str, old: &str, new: &str) -> Result<String> {
    let path = Some(Path::new(path));
    let patch = git2::Patch::from_buffers(old.as_bytes(), path, new.as_bytes(), path, None);
    let text = patch.and_then(|mut it| it.to_buf()).map_err(|it| Error::system(it.message()))?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}
