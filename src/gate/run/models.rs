//! The models that a cell reads, and whether they are those that the repository names.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::pinned_models::{Likeness, PinnedModels};
use crate::base::file_digest::FileHash;
use crate::base::{Error, Result, disk};
use crate::config::GateConfig;
use crate::gate::digest_of;

/// The models that a cell reads.
#[derive(Default, PartialEq, Serialize)]
pub struct Models {
    /// SHA-256, by path in the models folder.
    pub digests: IndexMap<String, String>,
    /// Stands for the whole folder, where a command may pick from it. Hashing that could take hours.
    listing: Option<String>,
}

impl Models {
    /// Each of `references` is the rest of an argument, after `{models}`.
    pub fn read(
        cache_root: &Path,
        gate: &GateConfig,
        pinned: &PinnedModels<'_>,
        folder: Option<&Path>,
        references: &[String],
    ) -> Result<Models> {
        let mut models = Models::default();
        for reference in references {
            let name = reference.strip_prefix('/').map_or("", |rest| name_in(folder, rest));
            let Some(folder) = folder else {
                let what =
                    if name.is_empty() { "command".to_owned() } else { format!("model {name}") };
                return Err(Error::invalid(format!("the {what} needs --models DIR")));
            };
            let names = named_by(Some(folder), reference);
            if names.is_empty() {
                models.listing = Some(listing_of(folder)?);
                ensure_as_pinned(cache_root, gate, pinned, folder, "")?;
            }
            for name in names {
                let digest = verified_digest(cache_root, gate, folder, &name)?;
                ensure_as_pinned(cache_root, gate, pinned, folder, &name)?;
                models.digests.insert(name, digest);
            }
        }
        Ok(models)
    }
}

/// The files that `reference` stands for. None, if it leaves the choice to the command.
pub fn named_by(folder: Option<&Path>, reference: &str) -> Vec<String> {
    let name = reference.strip_prefix('/').map_or("", |rest| name_in(folder, rest));
    let is_pattern = name.contains(['*', '?', '$', '[', '{'])
        && !folder.is_some_and(|it| it.join(name).exists());
    match name.is_empty() || is_pattern {
        true => Vec::new(),
        false => std::iter::once(name.to_owned()).chain(shards_of(name)).collect(),
    }
}

/// Reads a model only if pins.toml or a pin gives its digest.
pub fn ensure_right(
    cache_root: &Path,
    gate: &GateConfig,
    pinned: &PinnedModels<'_>,
    folder: &Path,
    name: &str,
) -> Result<()> {
    if !folder.join(name).exists() || gate.models.get(name).is_some_and(|it| it.sha256.is_some()) {
        verified_digest(cache_root, gate, folder, name)?;
    }
    ensure_as_pinned(cache_root, gate, pinned, folder, name)
}

/// `name` is a file, or a folder that stands for all its files.
fn ensure_as_pinned(
    cache_root: &Path,
    gate: &GateConfig,
    pinned: &PinnedModels<'_>,
    folder: &Path,
    name: &str,
) -> Result<()> {
    let entries = walkdir::WalkDir::new(folder.join(name)).follow_links(true).sort_by_file_name();
    for entry in entries.into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let Some(name) = entry.path().strip_prefix(folder).ok().and_then(Path::to_str) else {
            continue;
        };
        // A digest of its own says that a namesake elsewhere is another model.
        let has_digest = gate.models.get(name).is_some_and(|it| it.sha256.is_some());
        let least = if has_digest { Likeness::SamePath } else { Likeness::SameName };
        pinned.ensure_right(cache_root, folder, name, least)?;
    }
    Ok(())
}

/// Changes whenever a file in `folder` does. One that can't be read is no input.
fn listing_of(folder: &Path) -> Result<String> {
    if !folder.is_dir() {
        return Err(Error::invalid("the --models folder doesn't exist"));
    }
    let entries =
        walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    digest_of(
        &files
            .map(|it| (it.path().display().to_string(), disk::version_of(it.path())))
            .collect::<Vec<_>>(),
    )
}

/// The longest start of `text` that names a model, since a list or a line of shell may go on.
fn name_in<'a>(folder: Option<&Path>, text: &'a str) -> &'a str {
    let ends = text.match_indices(|c: char| c.is_whitespace() || ",;:'\"|&<>()".contains(c));
    let names: Vec<&str> = ends.map(|(at, _)| &text[..at]).chain([text]).collect();
    let exists = |name: &&&str| folder.is_some_and(|folder| folder.join(name).exists());
    names.iter().rfind(exists).unwrap_or(&names[0])
}

/// llama.cpp is given `big-00001-of-00003.gguf`, and finds the other two by itself.
fn shards_of(name: &str) -> Vec<String> {
    static SHARD: LazyLock<Regex> =
        LazyLock::new(|| crate::base::text::own_regex(r"^(.*)-\d{5}-of-(\d{5})(\.\w+)$"));
    let Some((_, [stem, count, extension])) = SHARD.captures(name).map(|it| it.extract()) else {
        return Vec::new();
    };
    let numbers = 1..=count.parse().unwrap_or(0);
    numbers.map(|number| format!("{stem}-{number:05}-of-{count}{extension}")).collect()
}

/// The digest of a model, which must be the declared one if there is one.
fn verified_digest(
    cache_root: &Path,
    gate: &GateConfig,
    folder: &Path,
    name: &str,
) -> Result<String> {
    let path = folder.join(name);
    if !path.exists() {
        return Err(Error::invalid(format!("the model {name} is not in the models folder")));
    }
    let digest =
        if path.is_dir() { of_folder(cache_root, &path)? } else { of_file(cache_root, &path)? };
    match gate.models.get(name).and_then(|model| model.sha256.as_ref()) {
        Some(declared) if !declared.eq_ignore_ascii_case(&digest) => Err(Error::invalid(format!(
            "the model {name} has the sha256 {digest}, not the one in pins.toml"
        ))),
        _ => Ok(digest),
    }
}

/// The digest of what `sha256sum` prints for its files, in order of name.
fn of_folder(cache_root: &Path, folder: &Path) -> Result<String> {
    let mut hash = Sha256::new();
    for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|cause| Error::io("read", folder, cause))?;
        if let (true, Ok(name)) = (entry.file_type().is_file(), entry.path().strip_prefix(folder)) {
            let digest = of_file(cache_root, entry.path())?;
            hash.update(
                [digest.as_bytes(), b"  ", name.as_os_str().as_encoded_bytes(), b"\n"].concat(),
            );
        }
    }
    Ok(hex::encode(hash.finalize()))
}

pub(super) fn of_file(cache_root: &Path, path: &Path) -> Result<String> {
    FileHash::sha256().of_file(cache_root, path)
}

/// The architecture that a GGUF file names, which converters put at its very start.
pub fn gguf_architecture(path: &Path) -> Option<String> {
    const KEY_AND_STRING_TYPE: &[u8] = b"general.architecture\x08\0\0\0";
    let mut start = Vec::new();
    File::open(path).ok()?.take(4096).read_to_end(&mut start).ok()?;
    let at = start
        .windows(KEY_AND_STRING_TYPE.len())
        .position(|window| window == KEY_AND_STRING_TYPE)?;
    let (length, value) = start[at + KEY_AND_STRING_TYPE.len()..].split_first_chunk()?;
    String::from_utf8(value.get(..usize::try_from(u64::from_le_bytes(*length)).ok()?)?.to_vec())
        .ok()
}
