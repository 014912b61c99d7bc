//! `SHA256SUMS`, in the form that `sha256sum` writes and checks.

use std::fs::File;
use std::path::Path;

use crate::base::digest::sha256_of;
use crate::base::text::{clip, without_bom};
use crate::base::{Error, Result, disk};

pub const FILE_NAME: &str = "SHA256SUMS";
/// For the files of a release that are read whole.
const SIZE_LIMIT: u64 = 64 << 20;

/// A file of a release, and its digest.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Checksum {
    pub name: String,
    pub sha256: String,
}

impl Checksum {
    pub fn of(folder: &Path, name: &str) -> Result<Checksum> {
        let path = folder.join(name);
        let digest = File::open(&path).and_then(sha256_of);
        let sha256 = hex::encode(digest.map_err(|cause| Error::io("read", &path, cause))?);
        Ok(Checksum { name: name.to_owned(), sha256 })
    }

    /// Of everything in the folder, by name.
    pub fn all_in(folder: &Path) -> Result<Vec<Checksum>> {
        names_in(folder)?.iter().map(|name| Checksum::of(folder, name)).collect()
    }

    /// Whether its name can only be that of a file in the folder itself.
    pub fn stays_inside(&self) -> bool {
        !self.name.contains(['/', '\\', '\0']) && ![".", "..", "-"].contains(&&*self.name)
    }
}

/// The names of a folder's entries, in order.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let failed = |cause| Error::io("read", folder, cause);
    let mut names = Vec::new();
    for entry in folder.read_dir().map_err(failed)? {
        names.push(entry.map_err(failed)?.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    Ok(names)
}

/// A link could lead out of the folder, and reading a pipe would wait for ever.
pub fn is_plain_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_file())
}

/// `None` unless it is a plain file.
pub fn read_small(path: &Path) -> Result<Option<Vec<u8>>> {
    if !is_plain_file(path) {
        return Ok(None);
    }
    if path.metadata().is_ok_and(|file| file.len() > SIZE_LIMIT) {
        return Err(Error::invalid(format!("{} is over the limit of 64 MiB", path.display())));
    }
    std::fs::read(path).map(Some).map_err(|cause| Error::io("read", path, cause))
}

pub fn format(checksums: &[Checksum]) -> String {
    checksums.iter().map(|it| format!("{}  {}\n", it.sha256, it.name)).collect()
}

pub fn parse(bytes: &[u8]) -> Result<Vec<Checksum>> {
    let text = disk::decode(FILE_NAME, bytes.to_vec())?;
    let mut checksums = Vec::new();
    for (index, line) in without_bom(&text).lines().enumerate() {
        if line.trim().is_empty() || line.starts_with('#') {
            continue;
        }
        checksums.push(parse_line(line).ok_or_else(|| {
            Error::invalid(format!(
                "{FILE_NAME}:{}: expected a SHA-256, two spaces and a name, not `{}`",
                index + 1,
                clip(line, 120)
            ))
            .hint("download that file again")
        })?);
    }
    Ok(checksums)
}

fn parse_line(line: &str) -> Option<Checksum> {
    let (digest, rest) = line.split_at_checked(64)?;
    let name = rest.strip_prefix("  ").or(rest.strip_prefix(" *"))?;
    let name = name.strip_prefix("./").unwrap_or(name);
    let is_valid = digest.bytes().all(|byte| byte.is_ascii_hexdigit()) && !name.is_empty();
    is_valid.then(|| Checksum { name: name.to_owned(), sha256: digest.to_ascii_lowercase() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forms_that_sha256sum_and_editors_write_read_alike() {
        let digest = "ab".repeat(32);
        let expected = vec![Checksum { name: "a b.tgz".to_owned(), sha256: digest.clone() }];
        for text in [
            format(&expected),
            format!("\u{feff}{digest}  a b.tgz\r\n\r\n"),
            format!("{} *./a b.tgz", digest.to_uppercase()),
        ] {
            assert_eq!(parse(text.as_bytes()).unwrap(), expected, "{text}");
        }
        for text in ["ab  a.tgz".to_owned(), format!("{digest}  "), "é".repeat(40)] {
            assert!(parse(text.as_bytes()).unwrap_err().message.starts_with("SHA256SUMS:1:"));
        }
    }
}
