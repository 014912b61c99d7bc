//! Reads cpio archives, and finds the compressed one in an RPM package.

use std::io::{self, BufRead, Read};

use super::{Member, MemberKind, Visit, link_in};

const LAST_NAME: &[u8] = b"TRAILER!!!";
const NAME_LIMIT: u64 = 1 << 16;

struct Header {
    length: u64,
    mode: u64,
    name_length: u64,
    size: u64,
    alignment: u64,
}

pub(super) fn each_member(mut input: impl BufRead, visit: Visit<'_>) -> io::Result<()> {
    loop {
        let header = Header::read(&mut input)?;
        if header.name_length > NAME_LIMIT {
            return Err(damaged("cpio"));
        }
        let mut path = bytes(&mut input, header.name_length)?;
        path.pop();
        if path == LAST_NAME {
            return ensure_only_padding(input);
        }
        skip(&mut input, padding(header.length + header.name_length, header.alignment))?;
        let mut content = input.by_ref().take(header.size);
        let kind = match header.mode & 0o170_000 {
            0o100_000 => MemberKind::of_file((header.mode & 0o777) as u32),
            0o040_000 => MemberKind::Folder,
            0o120_000 => link_in(&mut content)?,
            _ => MemberKind::Special,
        };
        visit(Member { path, kind, size: Some(header.size) }, &mut content)?;
        let unread = content.limit();
        skip(&mut input, unread + padding(header.size, header.alignment))?;
    }
}

impl Header {
    fn read(input: &mut impl Read) -> io::Result<Header> {
        let (length, radix, alignment, [mode, name_length, size]) = match &bytes(input, 6)?[..] {
            b"070701" | b"070702" => (110, 16, 4, [8..16, 88..96, 48..56]),
            b"070707" => (76, 8, 1, [12..18, 53..59, 59..70]),
            _ => return Err(damaged("cpio")),
        };
        let fields = bytes(input, length - 6)?;
        let number = |range: std::ops::Range<usize>| {
            let digits = String::from_utf8_lossy(&fields[range]);
            u64::from_str_radix(&digits, radix).map_err(|_| damaged("cpio"))
        };
        Ok(Header {
            length,
            mode: number(mode)?,
            name_length: number(name_length)?,
            size: number(size)?,
            alignment,
        })
    }
}

/// What follows a package's lead, its signature and its header.
pub(super) fn payload_of_rpm<R: Read>(mut input: R) -> io::Result<R> {
    skip(&mut input, 96)?;
    for alignment in [8, 1] {
        let start = bytes(&mut input, 16)?;
        let &[[0x8e, 0xad, 0xe8, 1], _, count, size] = start.as_chunks().0 else {
            return Err(damaged("RPM"));
        };
        let length =
            16 * u64::from(u32::from_be_bytes(count)) + u64::from(u32::from_be_bytes(size));
        skip(&mut input, length + padding(length, alignment))?;
    }
    Ok(input)
}

fn ensure_only_padding(input: impl BufRead) -> io::Result<()> {
    for byte in input.bytes() {
        if byte? != 0 {
            return Err(io::Error::other("something follows the end of the cpio archive"));
        }
    }
    Ok(())
}

fn padding(length: u64, alignment: u64) -> u64 {
    length.next_multiple_of(alignment) - length
}

fn bytes(input: &mut impl Read, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn skip(input: &mut impl Read, length: u64) -> io::Result<()> {
    let skipped = io::copy(&mut input.take(length), &mut io::sink())?;
    if skipped == length { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

fn damaged(format: &str) -> io::Error {
    io::Error::other(format!("a header of the {format} archive is damaged"))
}
