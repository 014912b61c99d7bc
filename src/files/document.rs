//! A file that has pins in it: finds the value at a [`Place`], and replaces bytes.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::sync::{Arc, Mutex, OnceLock};

use super::cmake::{self, Declaration};
use super::id_file::IdFile;
use super::json::{self, Pointers};
use super::version_comment::VersionComment;
use super::written::{Replacement, Unreadable, Written};
use crate::base::mutex::lock;
use crate::base::text::{clip, line_at, without_bom};
use crate::base::{Error, Result, disk};
use crate::config::Place;
use crate::git::{Id, Repo, Snapshot};

const SIZE_LIMIT: usize = 16 << 20;
/// How many parsed files are kept, since one file may have hundreds of pins.
const REMEMBERED: usize = 32;

/// The text of one file, parsed when it is first asked for a value.
pub struct Document {
    pub path: String,
    pub text: String,
    json: OnceLock<Result<Pointers>>,
    cmake: OnceLock<Result<Vec<Declaration>>>,
}

impl Document {
    pub fn new(path: &str, text: String) -> Document {
        Document { path: path.to_owned(), text, json: OnceLock::new(), cmake: OnceLock::new() }
    }

    /// `None` when the snapshot has no such file.
    pub fn read(snapshot: &Snapshot, path: &str) -> Result<Option<Arc<Document>>> {
        let text = || Ok(snapshot.read(path)?.unwrap_or_default());
        snapshot.entry(path)?.map(|entry| Document::remembered(path, entry.id, text)).transpose()
    }

    pub fn of_blob(repo: &Repo, path: &str, blob: Id) -> Result<Arc<Document>> {
        Document::remembered(path, blob, || disk::decode(path, repo.blob(blob)?))
    }

    fn remembered(
        path: &str,
        blob: Id,
        text: impl Fn() -> Result<String>,
    ) -> Result<Arc<Document>> {
        static RECENT: Mutex<VecDeque<(Id, Arc<Document>)>> = Mutex::new(VecDeque::new());
        let mut recent = lock(&RECENT);
        if let Some((_, known)) = recent.iter().find(|(id, it)| *id == blob && it.path == path) {
            return Ok(Arc::clone(known));
        }
        let document = Arc::new(Document::new(path, text()?));
        recent.push_front((blob, Arc::clone(&document)));
        recent.truncate(REMEMBERED);
        Ok(document)
    }

    pub fn line_of(&self, offset: usize) -> usize {
        line_at(&self.text, offset)
    }

    /// "path:line".
    pub fn position(&self, offset: usize) -> String {
        format!("{}:{}", self.path, self.line_of(offset))
    }

    /// `None` when nothing is written there. Several mentions must agree.
    pub fn find(&self, place: &Place) -> Result<Option<Written>> {
        if self.text.len() > SIZE_LIMIT {
            return Err(Error::invalid(format!("{} is over the limit of 16 MiB", self.path)));
        }
        let commented = |range: std::ops::Range<usize>| {
            let comments = Vec::from_iter(VersionComment::after(&self.text, range.end, ""));
            Written { comments, ..Written::at(range.clone(), &self.text[range]) }
        };
        let mut mentions = match place {
            Place::Line | Place::Key(_) => {
                Vec::from_iter(self.id_file(place).range()?.map(commented))
            }
            Place::Pattern(pattern) => {
                let body = without_bom(&self.text);
                let shift = self.text.len() - body.len();
                let groups = pattern.regex().captures_iter(body).filter_map(|found| found.get(1));
                // `.` and `[^"]` would take in the CR of a CRLF.
                let length = |it: &regex::Match<'_>| it.as_str().trim_end_matches('\r').len();
                groups
                    .map(|it| commented(shift + it.start()..shift + it.start() + length(&it)))
                    .collect()
            }
            Place::Json(pointer) => self.strings_at(pointer)?,
            Place::Cmake(name) => self.declared_as(name)?,
        }
        .into_iter();
        let Some(mut first) = mentions.next() else { return Ok(None) };
        for other in mentions {
            if other.value != first.value {
                return Err(self.disagreement(place, &first, &other));
            }
            first.absorb(other);
        }
        Ok(Some(first))
    }

    pub fn require(&self, place: &Place) -> Result<Written> {
        let path = &self.path;
        let (fault, hint) = match (self.find(place)?, place) {
            (Some(written), _) => return Ok(written),
            (_, Place::Line) => ("names no commit".into(), "add a line with the id alone".into()),
            (_, Place::Key(key)) => ("names no commit".into(), format!("add a line `{key}=ID`")),
            (_, Place::Pattern(_)) => (
                format!("has no match of {place}"),
                "fix the file, or `pattern` in pins.toml".into(),
            ),
            (_, Place::Json(_)) => {
                (format!("has nothing at {place}"), "fix the file, or `json` in pins.toml".into())
            }
            (_, Place::Cmake(name)) => {
                let known = self.declared_names()?.join(", ");
                let hint = format!(
                    "fix `cmake` in pins.toml; the file declares: {}",
                    clip(if known.is_empty() { "none" } else { &known }, 300)
                );
                (format!("declares no download named `{name}`"), hint)
            }
        };
        Err(Error::refused(format!("{path} {fault}")).hint(hint))
    }

    /// The file with other bytes in some ranges. One that lies inside another is left out.
    pub fn replaced(&self, mut replacements: Vec<Replacement>) -> Document {
        replacements.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        let mut text = String::new();
        let mut done = 0;
        for (range, new) in replacements {
            if done <= range.start {
                text += &self.text[done..range.start];
                text += &new;
                done = range.end;
            }
        }
        Document::new(&self.path, text + &self.text[done..])
    }

    /// The file with `value` at `place`, and `more` replaced too. A missing line is added.
    pub fn with_value(
        &self,
        place: &Place,
        value: &str,
        more: Vec<Replacement>,
    ) -> Result<Document> {
        if place.is_line() && self.find(place)?.is_none() {
            return Ok(Document::new(&self.path, self.id_file(place).with_value(value)?));
        }
        let written = self.require(place)?;
        let edited = written.replacements(value).map(|own| self.replaced([own, more].concat()));
        let reads_back = |it: &Document| it.require(place).is_ok_and(|it| it.value == value);
        edited.filter(reads_back).ok_or_else(|| {
            let position = self.position(written.offset);
            let old = clip(&written.value, 60);
            Error::refused(format!(
                "{position}: `{value}` can't be written in the form that `{old}` has"
            ))
            .hint("name a tag of the same shape with --to, or edit the file by hand")
        })
    }

    /// Where `key` would be next to the value at `place`.
    pub fn beside(place: &Place, key: &str) -> Option<Place> {
        match place {
            Place::Json(pointer) => {
                Some(Place::Json(format!("{}/{key}", pointer.rsplit_once('/')?.0)))
            }
            Place::Cmake(_) => None,
            _ => Some(Place::Key(key.to_owned())),
        }
    }

    /// What is written beside the value and says where a build gets it from, each with its key.
    pub fn origins(&self, place: &Place) -> BTreeSet<(&'static str, String)> {
        let find = |place: &Place| self.find(place).ok().flatten();
        let beside = |key| Some((key, find(&Document::beside(place, key)?)?.value));
        match place {
            Place::Cmake(_) => find(place)
                .into_iter()
                .flat_map(|it| it.origins)
                .map(|it| ("address", it))
                .collect(),
            _ => ["repo", "url"].into_iter().filter_map(beside).collect(),
        }
    }

    /// The dependencies that it declares as a CMake file, each once.
    pub fn declared_names(&self) -> Result<Vec<&str>> {
        if !cmake::may_declare(&self.text) {
            return Ok(Vec::new());
        }
        let mut seen = HashSet::new();
        let names = self.declarations()?.iter().map(|it| &*it.name);
        Ok(names.filter(|name| seen.insert(name.to_ascii_lowercase())).collect())
    }

    /// The declarations, by name and position, that fetch something else in `edited`.
    pub fn downloads_changed_in(&self, edited: &Document) -> Vec<(&str, String)> {
        let after = edited.declarations().unwrap_or_default();
        let differs = |old: &&Declaration| {
            !after.iter().any(|new| new.name == old.name && new.fetched == old.fetched)
        };
        let changed = self.declarations().unwrap_or_default().iter().filter(differs);
        changed.map(|it| (&*it.name, self.position(it.offset))).collect()
    }

    fn id_file<'a>(&'a self, place: &'a Place) -> IdFile<'a> {
        let key = if let Place::Key(key) = place { Some(&**key) } else { None };
        IdFile { path: &self.path, text: &self.text, key }
    }

    fn strings_at(&self, pointer: &str) -> Result<Vec<Written>> {
        let pointers = self.json.get_or_init(|| json::pointers(&self.path, &self.text));
        let string = |range: &std::ops::Range<usize>| {
            let value: String = serde_json::from_str(&self.text[range.clone()]).map_err(|_| {
                Error::refused(format!(
                    "{}: `{pointer}` is not a string",
                    self.position(range.start)
                ))
                .hint("point `json` in pins.toml at the commit or the tag itself")
            })?;
            Ok(Written::at(range.start + 1..range.end - 1, &value))
        };
        pointers
            .as_ref()
            .map_err(Error::clone)?
            .get(pointer)
            .into_iter()
            .flatten()
            .map(string)
            .collect()
    }

    fn declarations(&self) -> Result<&[Declaration]> {
        let parse = || {
            cmake::declarations(&self.text).map_err(|Unreadable { offset, why }| {
                Error::invalid(format!("{}: {why}", self.position(offset))).hint("fix that line")
            })
        };
        self.cmake.get_or_init(parse).as_deref().map_err(Error::clone)
    }

    fn declared_as(&self, name: &str) -> Result<Vec<Written>> {
        let mut found = Vec::new();
        for declaration in
            self.declarations()?.iter().filter(|it| it.name.eq_ignore_ascii_case(name))
        {
            found.extend(declaration.written.clone().map_err(|Unreadable { offset, why }| {
                Error::invalid(format!("{}: {}: {why}", self.position(offset), clip(name, 60)))
                    .hint("write the value there, or pin the line that has it with `url` and `pattern`")
            })?);
        }
        Ok(found)
    }

    fn disagreement(&self, place: &Place, one: &Written, other: &Written) -> Error {
        if other.offset < one.offset {
            return self.disagreement(place, other, one);
        }
        let first = self.line_of(one.offset);
        let second = self.line_of(other.offset);
        let one = clip(&one.value, 60);
        let other = clip(&other.value, 60);
        Error::refused(format!(
            "{}: {place} is `{one}` on line {first}, but `{other}` on line {second}",
            self.path
        ))
        .hint("make them the same, or pin each with a `pattern` that matches only it")
    }
}
