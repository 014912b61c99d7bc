//! What git printed.

use std::borrow::Cow;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use super::failure::GitFailure;

/// A git command that has ended.
pub struct Output {
    pub code: Option<i32>,
    /// `None` if it succeeded.
    pub failure: Option<GitFailure>,
    pub stdout: Vec<u8>,
    pub stderr: String,
    /// Where the token came from, if it failed because the remote refused that.
    pub refused_token: Option<String>,
    pub is_from_hub: bool,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.failure.is_none()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).trim_end_matches('\n').to_owned()
    }

    pub fn failed_with(&self, failure: GitFailure) -> bool {
        self.failure == Some(failure)
    }

    /// What git said went wrong, on one line, without progress and boilerplate.
    pub fn complaint(&self) -> String {
        const NOISE: [&str; 10] = [
            "hint:",
            "% (",
            "Enumerating objects",
            "Total ",
            "Delta compression",
            "Please make sure you have",
            "and the repository exists",
            "filtering not recognized",
            "Could not read from remote repository",
            "failed to push some refs",
        ];
        let mut lines: Vec<&str> = (self.stderr.split(['\r', '\n']))
            .map(|line| line.trim().trim_start_matches("fatal: ").trim_start_matches("error: "))
            .filter(|line| !line.is_empty() && !NOISE.iter().any(|noise| line.contains(noise)))
            .take(8)
            .collect();
        lines.dedup();
        if lines.is_empty() { "git gave no reason".to_owned() } else { lines.join("; ") }
    }
}

/// The records of `-z` output.
pub fn records(output: &[u8]) -> impl Iterator<Item = Cow<'_, str>> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty()).map(String::from_utf8_lossy)
}

/// The records of `-z` output that lists paths. Unlike [`records`], it keeps every name distinct.
pub fn path_records(output: &[u8]) -> impl Iterator<Item = Cow<'_, str>> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty()).map(path_text)
}

/// A byte that isn't UTF-8 is written as this private-use character plus its value.
const ESCAPE_BASE: u32 = 0x10_FF00;

fn escaped_byte(character: char) -> Option<u8> {
    u32::from(character).checked_sub(ESCAPE_BASE)?.try_into().ok()
}

/// A name as text, from which [`real_path`] gives the bytes back.
pub fn path_text(bytes: &[u8]) -> Cow<'_, str> {
    if let Some(text) = str::from_utf8(bytes).ok().filter(|text| text.is_ascii()) {
        return text.into();
    }
    let escape = |byte: &u8| char::from_u32(ESCAPE_BASE + u32::from(*byte));
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped_byte(character) {
                Some(_) => text.extend(character.to_string().as_bytes().iter().filter_map(escape)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text.into()
}

/// The real name behind one of [`path_records`].
pub fn real_path(text: &str) -> OsString {
    if text.is_ascii() {
        return text.into();
    }
    let bytes =
        |it: char| escaped_byte(it).map_or_else(|| it.to_string().into_bytes(), |it| vec![it]);
    OsString::from_vec(text.chars().flat_map(bytes).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_comes_back_from_its_text() {
        for name in [&b"plain"[..], "café".as_bytes(), b"x\xfe", b"x\xff", "x\u{10fffe}".as_bytes()]
        {
            assert_eq!(real_path(&path_text(name)).into_vec(), name);
        }
        assert_eq!(path_text("café".as_bytes()), "café");
    }
}
