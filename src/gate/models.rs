//! Model digests. A model is tens of GB, so its digest is kept until the file changes.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::base::{Error, Result, disk, progress};
use crate::config::GateConfig;

/// The digest of a model, which must be the declared one if there is one.
pub fn verified_digest(
    cache_root: &Path,
    gate: &GateConfig,
    folder: Option<&Path>,
    name: &str,
) -> Result<String> {
    let folder =
        folder.ok_or_else(|| Error::invalid(format!("the model {name} needs --models DIR")))?;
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
            hash.update(format!("{}  {}\n", of_file(cache_root, entry.path())?, name.display()));
        }
    }
    Ok(hex::encode(hash.finalize()))
}

pub(super) fn of_file(cache_root: &Path, path: &Path) -> Result<String> {
    let failed = |cause| Error::io("read", path, cause);
    let mut file = File::open(path).map_err(failed)?;
    let found = file.metadata().map_err(failed)?;
    // The change time can't be set back, as the modification time can.
    let stamp =
        format!("{} {} {}.{} ", found.len(), found.ino(), found.ctime(), found.ctime_nsec());
    let memo = cache_root
        .join("digests")
        .join(hex::encode(Sha256::digest(path.as_os_str().as_encoded_bytes())));
    if let Some(digest) = disk::read(&memo)
        .ok()
        .flatten()
        .and_then(|text| Some(text.strip_prefix(&stamp)?.to_owned()))
    {
        return Ok(digest);
    }
    progress::trace(&format!("hashing {}", path.display()));
    let task = progress::task(&format!("hashing {}", path.display()));
    let (mut hash, mut buffer, mut done) = (Sha256::new(), vec![0; 1 << 20], 0);
    while let length @ 1.. = file.read(&mut buffer).map_err(failed)? {
        hash.update(&buffer[..length]);
        done += length as u64;
        task.update(&format!("{}%", done * 100 / found.len().max(done)));
    }
    let digest = hex::encode(hash.finalize());
    disk::write(&memo, stamp + &digest)?;
    Ok(digest)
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
