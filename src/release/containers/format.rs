//! Tells what kind of container a file is, from its bytes.

use std::io::{self, Read, Seek, SeekFrom};

use memchr::memmem;

/// Room for an installer's script, and for the place at which an ISO image names itself.
const START_LENGTH: u64 = 256 << 10;
/// A zip's last record, with the longest comment that it can have.
const END_LENGTH: u64 = 22 + 0xffff;

/// A kind of container, and where in its file it starts.
#[derive(Clone, Copy)]
pub struct Format {
    pub(super) layout: Layout,
    pub(super) offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layout {
    Compressed(Compression),
    Tar,
    Zip,
    Ar,
    Cpio,
    Rpm,
    /// One that we know by name, and have no reader for.
    Closed(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Compression {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

const SIGNATURES: [(usize, &[u8], Layout); 25] = [
    (0, b"\x1f\x8b\x08", Layout::Compressed(Compression::Gzip)),
    (0, b"\xfd7zXZ\0", Layout::Compressed(Compression::Xz)),
    (0, b"\x28\xb5\x2f\xfd", Layout::Compressed(Compression::Zstd)),
    // The parallel compressor starts with a frame that readers skip.
    (0, b"\x50\x2a\x4d\x18", Layout::Compressed(Compression::Zstd)),
    (4, b"1AY&SY", Layout::Compressed(Compression::Bzip2)),
    (0, b"PK\x03\x04", Layout::Zip),
    (0, b"!<arch>\n", Layout::Ar),
    (0, b"\xed\xab\xee\xdb", Layout::Rpm),
    (0, b"7z\xbc\xaf\x27\x1c", Layout::Closed("7z")),
    (0, b"Rar!\x1a\x07", Layout::Closed("RAR")),
    (0, b"hsqs", Layout::Closed("squashfs")),
    (8, b"AI\x02", Layout::Closed("AppImage")),
    (0, b"MSCF\0\0\0\0", Layout::Closed("cabinet")),
    (0, b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", Layout::Closed("MSI")),
    (0, b"xar!\0", Layout::Closed("xar")),
    (0, b"\x04\x22\x4d\x18", Layout::Closed("LZ4")),
    (0, b"LZIP\x01", Layout::Closed("lzip")),
    (0, b"\x5d\0\0\x80\0", Layout::Closed("LZMA")),
    (0, b"\x1f\x9d\x90", Layout::Closed("compress")),
    (0, b"PACK\0\0\0\x02", Layout::Closed("git pack")),
    (0, b"# v2 git bundle\n", Layout::Closed("git bundle")),
    (0, b"Salted__", Layout::Closed("encrypted")),
    (0, b"age-encryption.org/v1\n", Layout::Closed("encrypted")),
    (0, b"-----BEGIN PGP MESSAGE-----", Layout::Closed("encrypted")),
    (0x8001, b"CD001\x01", Layout::Closed("ISO")),
];

impl Format {
    /// The name of a format that we have no reader for.
    pub fn closed_name(self) -> Option<&'static str> {
        if let Layout::Closed(name) = self.layout { Some(name) } else { None }
    }

    /// `None` for a file that is no container.
    pub fn of(file: &mut (impl Read + Seek)) -> io::Result<Option<Format>> {
        let start = read_at(file, 0, START_LENGTH)?;
        if let Some(layout) = layout_of(&start) {
            return Ok(Some(Format { layout, offset: 0 }));
        }
        if let Some(payload) = after_script(&start) {
            return Ok(Some(payload));
        }
        let length = file.seek(SeekFrom::End(0))?;
        let end = read_at(file, length.saturating_sub(END_LENGTH), END_LENGTH)?;
        Ok(layout_by_end(&end).map(|layout| Format { layout, offset: 0 }))
    }
}

fn read_at(file: &mut (impl Read + Seek), offset: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn layout_of(start: &[u8]) -> Option<Layout> {
    // A tar starts with a name, and goes on with content. Either may look like a signature.
    if is_tar(start) {
        return Some(Layout::Tar);
    }
    if is_cpio(start) {
        return Some(Layout::Cpio);
    }
    let has = |at: usize, mark: &[u8]| start.get(at..).is_some_and(|it| it.starts_with(mark));
    SIGNATURES.iter().find(|(at, mark, _)| has(*at, mark)).map(|&(_, _, layout)| layout)
}

/// The oldest tars have no signature, so a right checksum counts too.
pub(super) fn is_tar(start: &[u8]) -> bool {
    let Some(block) = start.get(..512) else { return false };
    let header = tar::Header::from_byte_slice(block);
    let is_summed = |written: u32| {
        let mut copy = header.clone();
        copy.set_cksum();
        copy.cksum().is_ok_and(|sum| sum == written)
    };
    header.as_ustar().is_some() || header.as_gnu().is_some() || header.cksum().is_ok_and(is_summed)
}

fn is_cpio(start: &[u8]) -> bool {
    let has_mark = [b"070701", b"070702", b"070707"].iter().any(|it| start.starts_with(*it));
    has_mark && start.get(..76).is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit))
}

/// An installer is a script with an archive after one of its lines.
fn after_script(start: &[u8]) -> Option<Format> {
    if !start.starts_with(b"#!") {
        return None;
    }
    let text_length = memchr::memchr(0, start)?;
    memchr::memchr_iter(b'\n', &start[..text_length]).rev().take(8).find_map(|line_end| {
        let layout = layout_of(&start[line_end + 1..])?;
        Some(Format { layout, offset: line_end as u64 + 1 })
    })
}

/// A zip may follow a program, and a disk image of macOS names itself last.
fn layout_by_end(end: &[u8]) -> Option<Layout> {
    if end.len() >= 512 && end[end.len() - 512..].starts_with(b"koly\0\0\0\x04") {
        return Some(Layout::Closed("DMG"));
    }
    let record = &end[memmem::rfind(end, b"PK\x05\x06")?..];
    let comment_length = u16::from_le_bytes(*record.get(20..)?.first_chunk()?);
    (record.len() == 22 + usize::from(comment_length)).then_some(Layout::Zip)
}
