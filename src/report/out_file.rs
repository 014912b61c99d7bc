//! The file that `--out` names, which may be one of our own streams.

use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

/// One of this process's two outputs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    /// Opening `/dev/stdout` anew would overwrite what a redirected stream already has.
    pub fn at(path: &Path) -> Option<Stream> {
        // A terminal or /dev/null keeps no content, and has no reader that expects one format.
        let named = path.metadata().ok().filter(|it| !it.file_type().is_char_device())?;
        let is_named = |stream: &dyn AsFd| {
            let open = stream.as_fd().try_clone_to_owned().and_then(|it| File::from(it).metadata());
            open.is_ok_and(|open| (open.dev(), open.ino()) == (named.dev(), named.ino()))
        };
        match is_named(&std::io::stdout()) {
            true => Some(Stream::Stdout),
            false => is_named(&std::io::stderr()).then_some(Stream::Stderr),
        }
    }
}

/// Whether there is earlier content to read. Reading a FIFO or a terminal would wait for ever.
pub fn has_content(path: &Path) -> bool {
    path.is_file() && Stream::at(path).is_none()
}
