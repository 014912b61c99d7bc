//! Reads text by the line in bounded memory, whatever bytes are in it.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

const LINE_LIMIT: usize = 64 << 10;

/// Visits each line, without colour codes or trailing space, and cut to 64 KiB. A carriage return
/// ends a line too, since progress meters print no newline.
pub fn each_line(mut stream: impl BufRead, mut visit: impl FnMut(&str)) -> io::Result<()> {
    let mut text = Vec::new();
    loop {
        (&mut stream).take((LINE_LIMIT - text.len()) as u64).read_until(b'\n', &mut text)?;
        if text.is_empty() {
            return Ok(());
        }
        let mut rest = Vec::new();
        if text.len() == LINE_LIMIT && text.last() != Some(&b'\n') {
            match text.iter().rposition(|&byte| byte == b'\r') {
                Some(at) => rest = text.split_off(at + 1),
                None => drop(stream.skip_until(b'\n')?),
            }
        }
        plain(&text).trim_end().split('\r').for_each(|line| visit(line.trim_end()));
        text.clear();
        text.append(&mut rest);
    }
}

/// Without colour codes.
pub(super) fn plain(bytes: &[u8]) -> Cow<'_, str> {
    let text = String::from_utf8_lossy(bytes);
    match bytes.contains(&0x1b) {
        true => anstream::adapter::strip_str(&text).to_string().into(),
        false => text,
    }
}
