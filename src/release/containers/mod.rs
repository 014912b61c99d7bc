//! Opens archives and compressed files, which are told apart by their content.

mod budget;
mod cpio;
mod format;

use std::io::{self, BufReader, Read, Seek, SeekFrom};

pub use self::budget::Budget;
pub use self::format::Format;
use self::format::{Compression, Layout};

/// A `.tar.gz` is two layers. A wheel in a container image is four.
pub const LAYER_LIMIT: usize = 16;
/// A larger member waits on the disk.
pub const MEMORY_LIMIT: usize = 8 << 20;

/// One entry of a container.
pub struct Member {
    /// As the container spells it. The content of a compressed file has none.
    pub path: Vec<u8>,
    pub kind: MemberKind,
    /// As the container declares it, if it does.
    pub size: Option<u64>,
}

#[derive(Clone, PartialEq)]
pub enum MemberKind {
    File,
    Executable,
    Folder,
    Symlink(Vec<u8>),
    /// Another name for an earlier member.
    HardLink(Vec<u8>),
    /// A device or a pipe.
    Special,
}

impl MemberKind {
    fn of_file(mode: u32) -> MemberKind {
        if mode & 0o100 == 0 { MemberKind::File } else { MemberKind::Executable }
    }

    pub fn is_file(&self) -> bool {
        matches!(self, MemberKind::File | MemberKind::Executable)
    }
}

pub type Visit<'a> = &'a mut dyn FnMut(Member, &mut dyn Read) -> io::Result<()>;

/// Longer than any system allows the target of a link to be.
const LINK_LIMIT: u64 = 1 << 16;

impl Format {
    /// Opens one layer, so the only member of a `.tar.gz` is its tar.
    pub fn each_member(self, file: &mut (impl Read + Seek), visit: Visit<'_>) -> io::Result<()> {
        file.seek(SeekFrom::Start(self.offset))?;
        let file = BufReader::with_capacity(64 << 10, file);
        match self.layout {
            Layout::Compressed(compression) => {
                visit(unnamed_member(), &mut decoder(compression, file)?)
            }
            Layout::Tar => each_in_tar(file, visit),
            Layout::Zip => each_in_zip(file, visit),
            Layout::Ar => each_in_ar(file, visit),
            Layout::Cpio => cpio::each_member(file, visit),
            Layout::Rpm => visit(unnamed_member(), &mut cpio::payload_of_rpm(file)?),
            Layout::Closed(_) => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    /// Opens a zip or a tar, through its compression. Returns false for any other file.
    pub fn unpack(self, file: &mut (impl Read + Seek), visit: Visit<'_>) -> io::Result<bool> {
        match self.layout {
            Layout::Tar | Layout::Zip => self.each_member(file, visit)?,
            Layout::Compressed(compression) => {
                file.seek(SeekFrom::Start(self.offset))?;
                let mut content = decoder(compression, BufReader::new(file))?;
                let mut start = Vec::new();
                content.by_ref().take(512).read_to_end(&mut start)?;
                if !format::is_tar(&start) {
                    return Ok(false);
                }
                each_in_tar(start.chain(content), visit)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn unnamed_member() -> Member {
    Member { path: Vec::new(), kind: MemberKind::File, size: None }
}

fn decoder<'a>(
    compression: Compression,
    input: impl io::BufRead + 'a,
) -> io::Result<Box<dyn Read + 'a>> {
    Ok(match compression {
        Compression::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        Compression::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
        Compression::Xz => Box::new(lzma_rust2::XzReader::new(input, true)),
        Compression::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
    })
}

pub fn each_in_tar(input: impl Read, visit: Visit<'_>) -> io::Result<()> {
    use tar::EntryType;
    let mut archive = tar::Archive::new(input);
    // Another tar may have been appended.
    archive.set_ignore_zeros(true);
    for entry in archive.entries()? {
        let mut entry = entry?;
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        let path = entry.path_bytes().into_owned();
        let kind = match entry.header().entry_type() {
            EntryType::XGlobalHeader => continue,
            EntryType::Directory => MemberKind::Folder,
            EntryType::Symlink => MemberKind::Symlink(target),
            EntryType::Link => MemberKind::HardLink(target),
            EntryType::Char | EntryType::Block | EntryType::Fifo => MemberKind::Special,
            _ if path.ends_with(b"/") && entry.size() == 0 => MemberKind::Folder,
            _ => MemberKind::of_file(entry.header().mode()?),
        };
        visit(Member { path, kind, size: Some(entry.size()) }, &mut entry)?;
    }
    Ok(())
}

fn each_in_zip(input: impl Read + Seek, visit: Visit<'_>) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(input)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let kind = if entry.is_dir() {
            MemberKind::Folder
        } else if entry.is_symlink() {
            link_in(&mut entry)?
        } else {
            MemberKind::of_file(entry.unix_mode().unwrap_or(0))
        };
        let member = Member { path: entry.name_raw().to_vec(), kind, size: Some(entry.size()) };
        visit(member, &mut entry)?;
    }
    Ok(())
}

fn each_in_ar(input: impl Read, visit: Visit<'_>) -> io::Result<()> {
    let mut archive = ar::Archive::new(input);
    while let Some(entry) = archive.next_entry() {
        let mut entry = entry?;
        let path = entry.header().identifier().to_vec();
        let size = Some(entry.header().size());
        visit(Member { path, kind: MemberKind::File, size }, &mut entry)?;
    }
    Ok(())
}

/// For a format that stores a link's target as its content.
fn link_in(content: impl Read) -> io::Result<MemberKind> {
    let mut target = Vec::new();
    content.take(LINK_LIMIT).read_to_end(&mut target)?;
    Ok(MemberKind::Symlink(target))
}
