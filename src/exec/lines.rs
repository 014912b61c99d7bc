//! Reads text by the line in bounded memory, whatever bytes are in it.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

const LINE_LIMIT: u64 = 64 << 10;

/// Visits each line, without colour codes or trailing space, and cut to 64 KiB.
pub fn each_line(mut stream: impl BufRead, mut visit: impl FnMut(&str)) -> io::Result<()> {
    let mut line = Vec::new();
    while (&mut stream).take(LINE_LIMIT).read_until(b'\n', &mut line)? > 0 {
        if line.last() != Some(&b'\n') {
            stream.skip_until(b'\n')?;
        }
        visit(plain(&line).trim_end());
        line.clear();
    }
    Ok(())
}

/// Without colour codes.
pub(super) fn plain(bytes: &[u8]) -> Cow<'_, str> {
    let text = String::from_utf8_lossy(bytes);
    match bytes.contains(&0x1b) {
        true => anstream::adapter::strip_str(&text).to_string().into(),
        false => text,
    }
}
