//! Reads a file from its start in ranges that double, since a header's length is unknown.

use std::io::{self, Read};

use super::gguf::HEADER_LIMIT;
use crate::forge::hub::Range;
use crate::pins::contents::Contents;
use crate::pins::listed::RealFile;

const FIRST_WINDOW: u64 = 4 << 20;

pub(super) struct Windows<'a> {
    contents: &'a Contents<'a>,
    name: &'a str,
    file: &'a RealFile,
    position: u64,
    current: Box<dyn Read + 'a>,
}

impl<'a> Windows<'a> {
    pub fn new(contents: &'a Contents<'a>, name: &'a str, file: &'a RealFile) -> Windows<'a> {
        Windows { contents, name, file, position: 0, current: Box::new(io::empty()) }
    }
}

impl Read for Windows<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut length = self.current.read(buffer)?;
        let end = (2 * self.position).clamp(FIRST_WINDOW, HEADER_LIMIT).min(self.file.size);
        if length == 0 && self.position < end {
            let range = Range { start: self.position, end: Some(end) };
            let mut part =
                self.contents.fetch(self.name, self.file, range).map_err(io::Error::other)?;
            let known = self.position.checked_sub(part.start);
            let known = known.ok_or_else(|| io::Error::other("the server sent another range"))?;
            io::copy(&mut part.bytes.by_ref().take(known), &mut io::sink())?;
            self.current = part.bytes;
            length = self.current.read(buffer)?;
        }
        self.position += length as u64;
        Ok(length)
    }
}
