//! Reads a program's logs in bounded memory, however large they are and whatever bytes are in them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::excerpt;
pub use super::lines::each_line;
use super::lines::plain;
use crate::base::Error;
use crate::base::text::clip;

const TAIL_LIMIT: usize = 8 << 10;
const EXCERPT_LINES: usize = 24;
const WINDOW: u64 = 256 << 10;

/// A program's stdout and stderr.
#[derive(Clone, Debug)]
pub struct Logs {
    pub out: PathBuf,
    pub err: PathBuf,
    /// Those of the server that it was a client of, or the other way round.
    pub peer: Option<Box<Logs>>,
    /// Why some of the output is missing from them. Copies share it.
    lost_write: Arc<OnceLock<Error>>,
}

impl Logs {
    pub fn named(folder: &Path, name: &str) -> Logs {
        Logs {
            out: folder.join(format!("{name}.out")),
            err: folder.join(format!("{name}.err")),
            peer: None,
            lost_write: Arc::default(),
        }
    }

    pub(super) fn note_write(&self, path: &Path, written: io::Result<()>) {
        if let Err(cause) = written {
            self.lost_write.get_or_init(|| Error::io("write the log", path, cause));
        }
    }

    /// Logs with a gap prove nothing, either way.
    pub fn ensure_whole(&self) -> Result<(), Error> {
        match (self.lost_write.get(), &self.peer) {
            (Some(error), _) => Err(error.clone()),
            (None, Some(peer)) => peer.ensure_whole(),
            (None, None) => Ok(()),
        }
    }

    pub fn append(&self, text: &str) -> io::Result<()> {
        File::options().append(true).open(&self.err)?.write_all(text.as_bytes())
    }

    /// All of stdout, then all of stderr.
    pub fn both(&self) -> io::Result<impl BufRead + use<>> {
        Ok(open(&self.out)?.chain(&b"\n"[..]).chain(open(&self.err)?))
    }

    /// Its own output, then its peer's.
    pub fn all(&self) -> io::Result<Box<dyn BufRead>> {
        Ok(match &self.peer {
            Some(peer) => Box::new(self.both()?.chain(&b"\n"[..]).chain(peer.both()?)),
            None => Box::new(self.both()?),
        })
    }

    pub fn size(&self) -> u64 {
        [&self.out, &self.err].iter().filter_map(|path| Some(path.metadata().ok()?.len())).sum()
    }

    pub fn mention_any(&self, messages: &[&str]) -> io::Result<bool> {
        contains_any(self.all()?, messages)
    }

    /// The end of stdout, then that of stderr. Neither crowds the other out.
    pub fn tail(&self) -> String {
        let out = end_of(&self.out).unwrap_or_default();
        let err = end_of(&self.err).unwrap_or_default();
        let room = TAIL_LIMIT - 1;
        let err = last_bytes(&err, room - out.len().min(room / 2));
        let out = last_bytes(&out, room - err.len());
        let own = [out, err].join("\n").trim_matches('\n').to_owned();
        let peer = self.peer.as_ref().map(|peer| peer.tail()).unwrap_or_default();
        let peer = last_bytes(&peer, room.saturating_sub(own.len()).min(TAIL_LIMIT / 4));
        [peer, &own].join("\n").trim_matches('\n').to_owned()
    }

    /// The lines that failed and the very last, or else the end of the output. At most 8 KiB.
    pub fn excerpt(&self) -> String {
        let failed = self.all().and_then(|log| excerpt::failed_lines(log, EXCERPT_LINES));
        let mut lines = failed.unwrap_or_default();
        if lines.is_empty() {
            return self.tail();
        }
        let last = self.last_words().map(|line| clip(&line, 260));
        lines.extend(last.filter(|last| !lines.iter().any(|line| line.trim() == last)));
        let text = lines.join("\n");
        text[..text.floor_char_boundary(TAIL_LIMIT)].to_owned()
    }

    /// Enough of the excerpt for an error message. `None` if the program printed nothing.
    pub fn last_lines(&self) -> Option<String> {
        let excerpt = self.excerpt();
        let lines = Vec::from_iter(excerpt.lines().filter(|line| !line.trim().is_empty()));
        (!lines.is_empty()).then(|| lines[lines.len().saturating_sub(25)..].join("\n"))
    }

    /// Most often a program's reason for giving up.
    pub fn last_words(&self) -> Option<String> {
        [&self.err, &self.out]
            .into_iter()
            .find_map(|path| Some(end_of(path).ok()?.lines().next_back()?.trim().to_owned()))
    }
}

/// The file as long as it is now, so that a stray writer can't keep us reading.
pub fn open(path: &Path) -> io::Result<impl BufRead + use<>> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    Ok(BufReader::with_capacity(64 << 10, file.take(length)))
}

/// `None` when the stream is longer than `limit` bytes.
pub fn read_up_to(stream: impl Read, limit: usize) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    stream.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() <= limit).then(|| String::from_utf8_lossy(&bytes).into_owned()))
}

fn contains_any(mut stream: impl Read, messages: &[&str]) -> io::Result<bool> {
    // Windows overlap by the longest message, and by room for colour codes inside it.
    let overlap = messages.iter().map(|message| message.len()).max().unwrap_or(0) + 1024;
    let mut window = Vec::new();
    while (&mut stream).take(WINDOW).read_to_end(&mut window)? > 0 {
        let text = plain(&window);
        if messages.iter().any(|message| text.contains(message)) {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(overlap));
    }
    Ok(false)
}

fn end_of(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut bytes = Vec::new();
    // More than is shown, so that a colour code which the cut splits is dropped with the excess.
    let length = 4 * TAIL_LIMIT as u64;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(length)))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(plain(&bytes).trim_end().to_owned())
}

fn last_bytes(text: &str, limit: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(limit))..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_line_is_cut_and_the_next_is_read() {
        let stream =
            io::repeat(b'x').take(50 << 20).chain(&b"\n\x1b[31mbad \xff\x1b[0m\r\nend"[..]);
        let mut lines = Vec::new();
        each_line(BufReader::new(stream), |line| lines.push(line.to_owned())).unwrap();
        assert_eq!(lines, ["x".repeat(64 << 10), "bad \u{fffd}".into(), "end".into()]);
    }

    #[test]
    fn a_message_is_found_across_windows_and_colours() {
        for padding in WINDOW - 24..=WINDOW {
            let stream = || io::repeat(b'.').take(padding).chain(&b"op: \x1b[1;31mFAIL\x1b[0m"[..]);
            assert!(contains_any(stream(), &["op: FAIL"]).unwrap());
            assert!(!contains_any(stream(), &["op: fail"]).unwrap());
        }
    }

    #[test]
    fn the_tail_holds_the_end_of_both_streams_within_its_limit() {
        let folder = tempfile::tempdir().unwrap();
        let logs = Logs::named(folder.path(), "run");
        std::fs::write(&logs.out, [&[0xff; 90_000][..], b"\x1b[1mlast out\x1b[0m\n"].concat())
            .unwrap();
        std::fs::write(&logs.err, "é\n".repeat(90_000) + "last err\n").unwrap();
        let tail = logs.tail();
        assert!((8000..=8192).contains(&tail.len()), "{}", tail.len());
        assert!(tail.contains("\u{fffd}last out\n") && tail.ends_with("é\nlast err"));
        assert_eq!(logs.last_words().unwrap(), "last err");
    }
}
