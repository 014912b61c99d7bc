//! Gives a file new content without harm to what its name stands for.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use super::folders::create_dir;
use crate::base::{Error, Result};

/// Writes a file's content to the stream that it is given. It may be called twice.
type Content<'a> = &'a dyn Fn(&mut BufWriter<&mut dyn Write>) -> io::Result<()>;

/// Replaces the file in one step, keeping its permissions, so that no reader sees half of it.
///
/// A symbolic link stays, and its target is replaced. Other hard links keep the old content, as
/// they do when git writes a file.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    write_streamed(path, &|out| out.write_all(content.as_ref()))
}

/// The same, for content that is better not held in memory.
pub(super) fn write_streamed(path: &Path, content: Content<'_>) -> Result<()> {
    let target = match path.is_symlink() {
        // A link to nothing is refused: `Repo::file` can't vouch for where it leads.
        true => path.canonicalize().map_err(|cause| {
            Error::io("follow the symbolic link", path, cause)
                .hint("create the file that it names, or remove the link")
        })?,
        false => path.to_owned(),
    };
    let folder = target.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
    create_dir(folder)?;
    let old = fs::metadata(&target).ok();
    let overwrite = || {
        let mut bytes = Vec::new();
        send(content, &mut bytes).and_then(|()| in_place(&target, &bytes))
    };
    let written = match &old {
        Some(old) if !old.is_file() => overwrite(),
        _ => match by_rename(folder, &target, old.as_ref(), content) {
            Err(cause) if old.is_some() && forbids_rename(&cause) => overwrite(),
            other => other,
        },
    };
    written.map_err(|cause| Error::io("write", path, cause))
}

/// Writes to a path that the user gave, as a shell's `>` does: through a link of either kind, a
/// FIFO or a device.
pub fn write_through(path: &Path, content: &[u8]) -> Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if !found.is_file() || found.nlink() > 1 => {
            in_place(path, content).map_err(|cause| Error::io("write", path, cause))
        }
        _ => write(path, content),
    }
}

fn send(content: Content<'_>, to: &mut dyn Write) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, to);
    content(&mut out).and_then(|()| out.flush())
}

fn by_rename(
    folder: &Path,
    path: &Path,
    old: Option<&Metadata>,
    content: Content<'_>,
) -> io::Result<()> {
    let readable = fs::Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(folder)?;
    send(content, &mut file)?;
    if let Some(old) = old {
        // Only root may give a file away, and only a member may give it to a group.
        let _ = fchown(&file, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(&file, None, Some(old.gid())));
        file.as_file().set_permissions(old.permissions())?;
    }
    file.persist(path)?;
    Ok(())
}

/// A read-only or sticky folder, or a file that is mounted into a container.
fn forbids_rename(cause: &io::Error) -> bool {
    use ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    matches!(cause.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy)
}

fn in_place(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
    let old = file.metadata()?;
    if !old.is_file() {
        return file.write_all(content);
    }
    // The file grows first, so that a full disk leaves the old content whole.
    let (head, tail) = content.split_at(old.len().min(content.len() as u64) as usize);
    file.write_all_at(tail, old.len()).inspect_err(|_| drop(file.set_len(old.len())))?;
    file.write_all(head)?;
    file.set_len(content.len() as u64)
}
