//! Carries a program's output into its logs.
//!
//! It goes through us so that no secret reaches the disk, and so that a write which fails is seen:
//! a program that wrote to a full disk by itself could lose the very line that says FAIL.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::output::Logs;
use crate::base::mutex::lock;
use crate::base::secrets::Secrets;
use crate::base::{Error, Result, threads};

const CHUNK: usize = 64 << 10;
/// As much as a pipe can hold. One round reads no more, so a flood can't keep us from stopping.
const ROUND: usize = 1 << 20;
/// Room for the start of a URL, whose password is known only once its `@` has come.
const URL_ROOM: usize = 2 << 10;

/// Copies until it is dropped, and then copies what is left.
pub struct Capture {
    copier: Arc<Mutex<Copier>>,
    /// Closing it wakes the thread.
    _stop: PipeWriter,
}

/// The program's ends of the pipes.
pub struct Outputs {
    pub out: OwnedFd,
    pub err: OwnedFd,
}

struct Copier {
    streams: Vec<Stream>,
    secrets: Secrets,
    logs: Logs,
}

struct Stream {
    pipe: Arc<PipeReader>,
    is_open: bool,
    log: File,
    path: PathBuf,
    /// The start of a line, which may be the start of a secret.
    pending: Vec<u8>,
}

impl Capture {
    /// Creates the files of `logs`.
    pub fn start(logs: &Logs, secrets: Secrets) -> Result<(Capture, Outputs)> {
        let (out_stream, out) = Stream::open(&logs.out)?;
        let (err_stream, err) = Stream::open(&logs.err)?;
        let streams = vec![out_stream, err_stream];
        let copier = Arc::new(Mutex::new(Copier { streams, secrets, logs: logs.clone() }));
        let failed = |cause| Error::system(format!("cannot read a program's output: {cause}"));
        let (stopped, stop) = io::pipe().map_err(failed)?;
        let shared = Arc::clone(&copier);
        threads::spawn(move || copy_until(&stopped, &shared)).map_err(failed)?;
        Ok((Capture { copier, _stop: stop }, Outputs { out, err }))
    }

    /// Puts every whole line that the program has written so far in the logs.
    pub fn catch_up(&self) {
        lock(&self.copier).copy();
    }
}

impl Drop for Capture {
    /// It waits for no end of file, since a process that isn't ours may have kept a pipe.
    fn drop(&mut self) {
        let mut copier = lock(&self.copier);
        copier.copy();
        let Copier { streams, secrets, logs } = &mut *copier;
        for mut stream in streams.drain(..) {
            let written = stream.log.write_all(&secrets.mask_bytes(&stream.pending));
            logs.note_write(&stream.path, written);
        }
    }
}

fn copy_until(stopped: &PipeReader, copier: &Mutex<Copier>) {
    loop {
        let pipes: Vec<Arc<PipeReader>> = {
            let copier = lock(copier);
            copier.streams.iter().filter(|it| it.is_open).map(|it| Arc::clone(&it.pipe)).collect()
        };
        if pipes.is_empty() {
            return;
        }
        let watched = pipes.iter().map(|pipe| pipe.as_fd()).chain([stopped.as_fd()]);
        let mut watched: Vec<_> = watched.map(|it| PollFd::new(it, PollFlags::POLLIN)).collect();
        // A signal only ends the wait early.
        let _ = poll(&mut watched, PollTimeout::NONE);
        lock(copier).copy();
    }
}

impl Copier {
    fn copy(&mut self) {
        for stream in self.streams.iter_mut().filter(|it| it.is_open) {
            let copied = stream.copy(&self.secrets);
            self.logs.note_write(&stream.path, copied);
        }
    }
}

impl Stream {
    fn open(path: &Path) -> Result<(Stream, OwnedFd)> {
        let open = || {
            let log = File::options().append(true).create_new(true).open(path)?;
            let (reader, writer) = io::pipe()?;
            fcntl(&reader, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
            let pipe = Arc::new(reader);
            let stream =
                Stream { pipe, is_open: true, log, path: path.to_owned(), pending: Vec::new() };
            Ok::<_, io::Error>((stream, writer.into()))
        };
        open().map_err(|cause| Error::io("create", path, cause))
    }

    /// What can't be written is dropped, so that the program isn't left waiting.
    fn copy(&mut self, secrets: &Secrets) -> io::Result<()> {
        match (&*self.pipe).take(ROUND as u64).read_to_end(&mut self.pending) {
            Ok(length) => self.is_open = length == ROUND,
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => {}
            Err(cause) => {
                self.is_open = false;
                return Err(cause);
            }
        }
        self.log.write_all(&take_masked(&mut self.pending, secrets))
    }
}

/// Takes from `pending` all that no later byte can turn into a secret.
fn take_masked(pending: &mut Vec<u8>, secrets: &Secrets) -> Vec<u8> {
    let line_end = memchr::memrchr2(b'\n', b'\r', pending).map_or(0, |at| at + 1);
    let room = secrets.longest().max(URL_ROOM);
    if pending.len() - line_end <= CHUNK + room {
        let lines = secrets.mask_bytes(&pending[..line_end]).into_owned();
        pending.drain(..line_end);
        return lines;
    }
    // A line without end must not fill the memory.
    let mut masked = secrets.mask_bytes(pending).into_owned();
    *pending = masked.split_off(masked.len().saturating_sub(room));
    masked
}

/// Masks a file that a program wrote by itself, such as a JUnit report. It may be absent.
pub fn mask_file(path: &Path, secrets: &Secrets) -> Result<()> {
    let Ok(mut source) = File::open(path) else { return Ok(()) };
    let mut rewrite = || {
        let mut copy = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
        let mut pending = Vec::new();
        while (&mut source).take(ROUND as u64).read_to_end(&mut pending)? > 0 {
            copy.write_all(&take_masked(&mut pending, secrets))?;
        }
        copy.write_all(&secrets.mask_bytes(&pending))?;
        copy.persist(path).map(drop).map_err(io::Error::from)
    };
    rewrite().map_err(|cause| Error::io("write", path, cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_is_the_same_wherever_the_output_is_cut() {
        let secrets = Secrets::for_program([("A_TOKEN", "hunter2-hunter2")]);
        let pieces = ["hunter2-hunter2", "hunter2", " ftp://u:pw@host ", "\n", &"x".repeat(9000)];
        for seed in 0..40 {
            let mut random = fastrand::Rng::with_seed(seed);
            // Every other output is one line, which is longer than what is held back.
            let piece = |at: usize| if at == 3 && seed % 2 == 0 { "" } else { pieces[at] };
            let output: String = (0..150).map(|_| piece(random.usize(..5))).collect();
            let mut rest = output.as_bytes();
            let mut pending = Vec::new();
            let mut log = Vec::new();
            while !rest.is_empty() {
                let (chunk, later) = rest.split_at(random.usize(1..3000).min(rest.len()));
                pending.extend(chunk);
                log.extend(take_masked(&mut pending, &secrets));
                assert!(pending.len() <= CHUNK + URL_ROOM);
                rest = later;
            }
            log.extend(&*secrets.mask_bytes(&pending));
            assert!(log == *secrets.mask_bytes(output.as_bytes()), "seed {seed}");
        }
    }
}
