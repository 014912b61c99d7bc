//! A download, verified and unpacked as CMake would.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::base::digest::Algorithm;
use crate::base::{Error, Result};
use crate::forge::download;
use crate::git::{Transport, Url, path_text};
use crate::release::containers::{Budget, Format, Member, MemberKind};

/// A file that a build downloads.
#[derive(Clone)]
pub struct Download {
    /// The first, and then its mirrors.
    pub addresses: Vec<String>,
    /// As CMake spells it: `SHA256=…`.
    pub hash: Option<String>,
    pub is_extracted: bool,
}

/// The files of a download. They lie end to end in one file, so that their names touch no disk.
pub struct Unpacked {
    store: PathBuf,
    members: BTreeMap<String, Stored>,
    /// Of the download itself.
    pub sha256: String,
    /// Set if the download is kept as it came, as its only member.
    pub file_name: Option<String>,
}

#[derive(Clone)]
struct Stored {
    kind: MemberKind,
    offset: u64,
    size: u64,
}

impl Download {
    /// `folder` is an empty one that outlives the result.
    pub fn fetch(&self, transport: &Transport, folder: &Path) -> Result<Unpacked> {
        let packed = folder.join("packed");
        let mut saved = self.save(transport, &self.addresses[0], &packed);
        for mirror in &self.addresses[1..] {
            saved = saved.or_else(|first| self.save(transport, mirror, &packed).map_err(|_| first));
        }
        let sha256 = saved?;
        let size = packed.metadata().map_err(|cause| Error::io("read", &packed, cause))?.len();
        let store = folder.join("unpacked");
        if self.is_extracted
            && let Some(members) = unpack(&packed, &store, Budget::for_file_of(size)?)?
        {
            let members = without_top_folder(members);
            return Ok(Unpacked { store, members, sha256, file_name: None });
        }
        let path = self.addresses[0].split(['?', '#']).next().unwrap_or_default();
        let name = plain_name(path.rsplit('/').next().unwrap_or_default());
        let whole = Stored { kind: MemberKind::File, offset: 0, size };
        let members = BTreeMap::from([(name.clone(), whole)]);
        Ok(Unpacked { store: packed, members, sha256, file_name: Some(name) })
    }

    /// Returns its SHA-256.
    fn save(&self, transport: &Transport, address: &str, path: &Path) -> Result<String> {
        let written = self.hash.as_deref().map(parse_hash).transpose()?;
        let mut algorithms = Vec::from_iter(Algorithm::named("SHA256"));
        algorithms.extend(written.map(|(algorithm, _)| algorithm));
        let digests = download::save(transport, address, path, &algorithms)?;
        if let (Some((algorithm, written)), Some(real)) = (written, digests.last())
            && !real.eq_ignore_ascii_case(written)
        {
            let name = algorithm.name();
            let fault = format!("{} has the {name} hash {real}, not {written}", shown(address));
            return Err(Error::refused(fault).hint("find out which is right before you correct it"));
        }
        Ok(digests[0].clone())
    }
}

fn parse_hash(text: &str) -> Result<(Algorithm, &str)> {
    let parsed = text.split_once('=').and_then(|(name, hex)| Some((Algorithm::named(name)?, hex)));
    parsed.ok_or_else(|| {
        Error::invalid(format!("`{text}` is no hash that CMake knows")).hint("write it as SHA256=…")
    })
}

/// Without any password.
pub fn shown(address: &str) -> String {
    address.parse::<Url>().map_or_else(|_| address.to_owned(), |url| url.to_string())
}

/// A name that is safe as one part of a path, on any system and in CMake.
pub fn plain_name(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._+-".contains(c);
    let name: String = name.chars().map(|c| if is_plain(c) { c } else { '-' }).take(100).collect();
    match name.trim_start_matches(['.', '-']) {
        "" => "source".to_owned(),
        rest => rest.to_owned(),
    }
}

/// `None` for a file that is neither a tar nor a zip.
fn unpack(
    packed: &Path,
    store: &Path,
    mut budget: Budget,
) -> Result<Option<BTreeMap<String, Stored>>> {
    let mut members: BTreeMap<String, Stored> = BTreeMap::new();
    let mut run = || {
        let mut file = File::open(packed)?;
        let Some(format) = Format::of(&mut file)? else { return Ok(false) };
        let mut out = BufWriter::new(File::create(store)?);
        let mut offset = 0;
        let is_archive = format.unpack(&mut file, &mut |member, content| {
            let size = budget.copy(member.size, content, &mut out)?;
            let stored = match member.kind {
                MemberKind::HardLink(first) => members.get(&normal_path(&first)).cloned(),
                MemberKind::Special => None,
                kind => Some(Stored { kind, offset, size }),
            };
            offset += size;
            let path = normal_path(&member.path);
            if !path.is_empty() && !path.split('/').any(|part| part.eq_ignore_ascii_case(".git")) {
                members.extend(stored.map(|stored| (path, stored)));
            }
            Ok(())
        })?;
        out.flush().map(|()| is_archive)
    };
    let is_archive = run().map_err(|cause: io::Error| {
        cause.downcast().unwrap_or_else(|cause| {
            Error::invalid(format!("cannot unpack the download: {cause}")).hint("check its address")
        })
    })?;
    let is_outside = |path: &&String| path.split('/').any(|part| part == "..");
    if let Some(path) = members.keys().find(is_outside) {
        return Err(Error::refused(format!("the download has {path}, which leaves its folder"))
            .hint("fetch the source by git, or from an address that has a sound archive"));
    }
    Ok(is_archive.then_some(members))
}

fn normal_path(path: &[u8]) -> String {
    let text = path_text(path);
    Vec::from_iter(text.split('/').filter(|part| !["", "."].contains(part))).join("/")
}

/// CMake takes the content of an archive's only folder.
fn without_top_folder(members: BTreeMap<String, Stored>) -> BTreeMap<String, Stored> {
    let first = members.keys().next().and_then(|path| path.split('/').next());
    let top = format!("{}/", first.unwrap_or_default());
    let is_inside = |(path, stored): (&String, &Stored)| {
        path.starts_with(&top) || stored.kind == MemberKind::Folder && format!("{path}/") == top
    };
    if !members.iter().all(is_inside) {
        return members;
    }
    let inner = |(path, stored): (String, Stored)| Some((path.strip_prefix(&top)?.into(), stored));
    members.into_iter().filter_map(inner).collect()
}

impl Unpacked {
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.members.keys().map(String::as_str)
    }

    /// `None` unless there is a regular file of at most `limit` bytes.
    pub fn read(&self, path: &str, limit: usize) -> io::Result<Option<Vec<u8>>> {
        let is_wanted = |it: &&Stored| it.kind.is_file() && it.size <= limit as u64;
        let Some(stored) = self.members.get(path).filter(is_wanted) else { return Ok(None) };
        let mut bytes = Vec::new();
        content_of(&File::open(&self.store)?, stored)?.read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    pub fn each_member(
        &self,
        visit: &mut dyn FnMut(Member, &mut dyn Read) -> io::Result<()>,
    ) -> io::Result<()> {
        let store = File::open(&self.store)?;
        for (path, stored) in &self.members {
            let path = crate::git::real_path(path).into_encoded_bytes();
            let member = Member { path, kind: stored.kind.clone(), size: Some(stored.size) };
            visit(member, &mut content_of(&store, stored)?)?;
        }
        Ok(())
    }
}

fn content_of<'a>(mut store: &'a File, stored: &Stored) -> io::Result<io::Take<&'a File>> {
    store.seek(SeekFrom::Start(stored.offset))?;
    Ok(store.take(stored.size))
}
