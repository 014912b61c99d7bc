//! The text of one file, places in it, and the replacing of its bytes.

use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use indexmap::IndexMap;

use crate::base::mutex::lock;
use crate::base::text::line_at;
use crate::base::{Error, Result, disk};
use crate::git::{Id, Snapshot};

pub(super) const SIZE_LIMIT: usize = 16 << 20;
/// How many versions of a file are kept: those of a base, a head, and a plan on top.
const KEPT_VERSIONS: usize = 3;

type Versions = VecDeque<(Id, Arc<Document>)>;

/// One file may have hundreds of pins, so it is read and parsed once for all of them.
static KEPT: Mutex<BTreeMap<String, Versions>> = Mutex::new(BTreeMap::new());

/// The text of one file.
pub struct Document {
    pub path: String,
    pub text: String,
    /// Set if the file isn't UTF-8. Such a file can be searched, but not written back.
    encoding_fault: Option<Error>,
    /// What each format has made of the text.
    parsed: [OnceLock<Box<dyn Any + Send + Sync>>; 3],
}

/// A format that keeps its own view of a document.
#[derive(Clone, Copy)]
pub(super) enum Parser {
    Cmake,
    Json,
    Keys,
}

/// Some bytes of a file.
#[derive(Clone)]
pub struct Spot {
    pub document: Arc<Document>,
    pub range: Range<usize>,
}

/// Bytes of a file, and the text that is to take their place.
#[derive(Clone)]
pub struct Replacement {
    pub spot: Spot,
    pub text: String,
}

impl Document {
    pub fn new(path: &str, text: String) -> Arc<Document> {
        let path = path.to_owned();
        Arc::new(Document { path, text, encoding_fault: None, parsed: Default::default() })
    }

    pub fn of_bytes(path: &str, bytes: &[u8]) -> Arc<Document> {
        let (text, encoding_fault) = match disk::decode(path, bytes.to_vec()) {
            Ok(text) => (text, None),
            Err(fault) => (String::from_utf8_lossy(bytes).into_owned(), Some(fault)),
        };
        let path = path.to_owned();
        Arc::new(Document { path, text, encoding_fault, parsed: Default::default() })
    }

    /// Windows saves scripts so. `None` for any other encoding.
    pub(super) fn of_utf16(path: &str, bytes: &[u8]) -> Option<Arc<Document>> {
        let unit = match bytes {
            [0xff, 0xfe, ..] => u16::from_le_bytes,
            [0xfe, 0xff, ..] => u16::from_be_bytes,
            _ => return None,
        };
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        let text = String::from_utf16_lossy(&units);
        let encoding_fault = Some(disk::decode(path, bytes.to_vec()).err()?);
        let path = path.to_owned();
        Some(Arc::new(Document { path, text, encoding_fault, parsed: Default::default() }))
    }

    /// `None` when the snapshot has no such file.
    pub fn read(snapshot: &Snapshot, path: &str) -> Result<Option<Arc<Document>>> {
        let document = Document::read_any_encoding(snapshot, path)?;
        if let Some(document) = &document {
            document.ensure_editable()?;
        }
        Ok(document)
    }

    pub fn read_any_encoding(snapshot: &Snapshot, path: &str) -> Result<Option<Arc<Document>>> {
        let Some(entry) = snapshot.entry(path)? else { return Ok(None) };
        // The lock is held while git runs, so that pins of one file don't all read it at once.
        let mut kept = lock(&KEPT);
        if let Some(known) = kept.get(path).and_then(|versions| version(versions, entry.id)) {
            return Ok(Some(known));
        }
        let bytes = snapshot.read_bytes(path)?.unwrap_or_default();
        if bytes.len() > SIZE_LIMIT {
            return Err(Error::invalid(format!("{path} is over the limit of 16 MiB")));
        }
        let document = Document::of_bytes(path, &bytes);
        keep(kept.entry(path.to_owned()).or_default(), entry.id, &document);
        Ok(Some(document))
    }

    /// Reads these files with a few calls of git, so that later reads need none.
    pub(super) fn preload(snapshot: &Snapshot, paths: &[&str]) -> Result<()> {
        let mut kept = lock(&KEPT);
        let blob_of = |path: &str| Some(snapshot.entry(path).ok()??.id);
        let is_kept = |path: &str| Some(version(kept.get(path)?, blob_of(path)?).is_some());
        let wanted: Vec<&str> =
            paths.iter().copied().filter(|path| is_kept(path) != Some(true)).collect();
        snapshot.each_file(&wanted, SIZE_LIMIT, |path, blob, bytes| {
            keep(kept.entry(path.to_owned()).or_default(), blob, &Document::of_bytes(path, bytes));
        })
    }

    pub fn ensure_editable(&self) -> Result<()> {
        self.encoding_fault.clone().map_or(Ok(()), Err)
    }

    /// What `parse` makes of the text. It runs once for each parser.
    pub(super) fn parsed<T: Any + Send + Sync>(
        &self,
        parser: Parser,
        parse: impl FnOnce() -> T,
    ) -> &T {
        let parsed = self.parsed[parser as usize].get_or_init(|| Box::new(parse()));
        parsed.downcast_ref().expect("a parser always makes the same type")
    }

    pub fn spot(self: &Arc<Self>, range: Range<usize>) -> Spot {
        Spot { document: Arc::clone(self), range }
    }

    /// "path:line".
    pub fn position(&self, offset: usize) -> String {
        format!("{}:{}", self.path, line_at(&self.text, offset))
    }

    /// The whole lines that have these bytes, without the last line end.
    pub fn lines_around(&self, range: &Range<usize>) -> Range<usize> {
        let start = self.text[..range.start].rfind('\n').map_or(0, |at| at + 1);
        let end = self.text[range.end..].find('\n').map_or(self.text.len(), |at| range.end + at);
        start..end
    }
}

fn version(versions: &Versions, blob: Id) -> Option<Arc<Document>> {
    versions.iter().find(|(id, _)| *id == blob).map(|(_, document)| Arc::clone(document))
}

fn keep(versions: &mut Versions, blob: Id, document: &Arc<Document>) {
    versions.push_front((blob, Arc::clone(document)));
    versions.truncate(KEPT_VERSIONS);
}

impl Spot {
    pub fn text(&self) -> &str {
        &self.document.text[self.range.clone()]
    }

    pub fn path(&self) -> &str {
        &self.document.path
    }

    pub fn line(&self) -> usize {
        line_at(&self.document.text, self.range.start)
    }

    pub fn position(&self) -> String {
        self.document.position(self.range.start)
    }

    pub fn overlaps(&self, other: &Spot) -> bool {
        self.range.start < other.range.end
            && other.range.start < self.range.end
            && self.path() == other.path()
    }

    pub fn replaced_by(&self, text: impl Into<String>) -> Replacement {
        Replacement { spot: self.clone(), text: text.into() }
    }
}

/// Each file that the replacements touch, with them made. Of two that overlap, the first counts.
pub fn replaced(replacements: &[Replacement]) -> Result<Vec<Arc<Document>>> {
    let mut by_path: IndexMap<&str, Vec<&Replacement>> = IndexMap::new();
    for replacement in replacements {
        let accepted = by_path.entry(replacement.spot.path()).or_default();
        let clashes = |other: &&Replacement| {
            other.spot.range == replacement.spot.range || other.spot.overlaps(&replacement.spot)
        };
        if !accepted.iter().any(clashes) {
            accepted.push(replacement);
        }
    }
    let mut documents = Vec::new();
    for mut accepted in by_path.into_values() {
        accepted.sort_by_key(|it| (it.spot.range.start, it.spot.range.end));
        let old = &accepted[0].spot.document;
        let about = || format!("{} can't be rewritten", accepted[0].spot.position());
        old.ensure_editable().map_err(|error| error.about(about()))?;
        let mut text = String::new();
        let mut done = 0;
        for replacement in &accepted {
            text += &old.text[done..replacement.spot.range.start];
            text += &replacement.text;
            done = replacement.spot.range.end;
        }
        documents.push(Document::new(&old.path, text + &old.text[done..]));
    }
    Ok(documents)
}
