//! Finds a pin's value at the [`Place`] that the policy names.

use std::sync::Arc;

use super::comments::VersionComment;
use super::document::{Document, Replacement, Spot, replaced};
use super::fetch::Fetch;
use super::format::Format;
use super::id_file::IdFile;
use super::survey::{Found, Survey};
use super::traced::Traced;
use super::{json, keys, text};
use crate::base::text::{clip, without_bom};
use crate::base::{Error, Result};
use crate::config::Place;
use crate::git::{Id, Snapshot};

const MATCH_LIMIT: usize = 10_000;

/// A pin's value, and all the bytes that its place has it in.
#[derive(Clone)]
pub struct Written {
    /// A commit id, a version, or the name of a tag or a branch.
    pub value: String,
    /// What a message points to.
    pub spot: Spot,
    pub values: Vec<Traced>,
    pub comments: Vec<VersionComment>,
    /// The CMake declarations, or the JSON object, that the value is a part of.
    pub fetches: Vec<Arc<Fetch>>,
    /// Whether git gets the value as it stands, so that a version can't stand for its tag.
    pub is_exact: bool,
}

impl Written {
    /// `None` when the snapshot has no such file, or no such entry.
    pub fn read(snapshot: &Snapshot, path: &str, place: &Place) -> Result<Option<Written>> {
        let Some(document) = Document::read(snapshot, path)? else { return Ok(None) };
        // The file is the list of pins, so an entry that it lacks is no fault.
        if let Place::Entry(_) = place {
            return document.find(place);
        }
        let Place::Cmake(name) = place else { return document.require(place).map(Some) };
        if Format::of(path) == Some(Format::Cmake) {
            return declared(Survey::of(snapshot).cmake()?, &document, name).map(Some);
        }
        document.require(place).map(Some)
    }

    fn at(spot: Spot, value: String) -> Written {
        Written {
            value,
            values: vec![Traced::written(spot.clone())],
            comments: Vec::from_iter(VersionComment::after(&spot, "")),
            spot,
            fetches: Vec::new(),
            is_exact: false,
        }
    }

    pub fn commit(&self) -> Option<Id> {
        Id::parse(&self.value)
    }

    /// Whether it stands in a file that runs, and not in one of settings.
    pub fn is_in_script(&self) -> bool {
        !matches!(Format::of(self.spot.path()), None | Some(Format::Text | Format::Json))
    }

    pub fn position(&self) -> String {
        self.spot.position()
    }

    /// The bytes that a new version changes, in whichever files they are.
    pub fn version_spots(&self) -> Vec<Spot> {
        self.values.iter().flat_map(Traced::version_spots).collect()
    }

    /// What its file fetches, if that is of no format that a [`Survey`] reads.
    pub fn unsurveyed_fetches(&self) -> Vec<Arc<Fetch>> {
        if Format::of(self.spot.path()).is_some() || !self.fetches.is_empty() {
            return Vec::new();
        }
        text::read(&self.spot.document).into_iter().map(Arc::new).collect()
    }
}

impl Document {
    /// `None` when nothing is written there. Several mentions must agree.
    pub fn find(self: &Arc<Self>, place: &Place) -> Result<Option<Written>> {
        let plain = |range: std::ops::Range<usize>| {
            Written::at(self.spot(range.clone()), self.text[range].to_owned())
        };
        let mentions = match place {
            Place::Line => Vec::from_iter(self.id_file(place).range()?.map(plain)),
            Place::Key(key) => keys::values(self, key)?.iter().cloned().map(plain).collect(),
            Place::Pattern(pattern) => {
                let body = without_bom(&self.text);
                let shift = self.text.len() - body.len();
                let groups = pattern.regex().captures_iter(body).filter_map(|found| found.get(1));
                // `.` and `[^"]` would take in the CR of a CRLF.
                let length = |it: &regex::Match<'_>| it.as_str().trim_end_matches('\r').len();
                let ranges = groups.map(|it| shift + it.start()..shift + it.start() + length(&it));
                ranges.take(MATCH_LIMIT + 1).map(plain).collect()
            }
            Place::Json(pointer) => in_json(json::strings_at(self, pointer)?),
            Place::Entry(place) => in_json(json::revisions_of(self, place)?),
            Place::Cmake(name) => {
                let mut inputs = super::inputs::Inputs::new(&|_| None);
                let fetches = super::cmake::read(self, &mut inputs);
                let found = Found::of(vec![(&self.path, Arc::new(inputs.finish(self, fetches)))]);
                return declared(&found, self, name).map(Some);
            }
        };
        if mentions.len() > MATCH_LIMIT {
            let path = &self.path;
            return Err(Error::invalid(format!("{path} has {place} over {MATCH_LIMIT} times")));
        }
        agreed(place, mentions)
    }

    pub fn require(self: &Arc<Self>, place: &Place) -> Result<Written> {
        let (fault, hint) = match (self.find(place)?, place) {
            (Some(written), _) => return Ok(written),
            (_, Place::Line) => ("names no commit".into(), "add a line with the id alone".into()),
            (_, Place::Key(key)) => ("names no commit".into(), format!("add a line `{key}=ID`")),
            (_, Place::Json(_)) => {
                (format!("has nothing at {place}"), "fix the file, or `json` in pins.toml".into())
            }
            _ => (
                format!("has no match of {place}"),
                "fix the file, or `pattern` in pins.toml".to_owned(),
            ),
        };
        Err(Error::refused(format!("{} {fault}", self.path)).hint(hint))
    }

    /// The file's text with `value` at `place`, and `more` replaced too. A missing line is added.
    pub fn with_value(
        self: &Arc<Self>,
        place: &Place,
        value: &str,
        mut more: Vec<Replacement>,
    ) -> Result<String> {
        if place.is_line() && self.find(place)?.is_none() {
            return self.id_file(place).with_value(value);
        }
        let written = self.require(place)?;
        for traced in &written.values {
            match traced.spot() {
                Some(spot) => more.push(spot.replaced_by(value)),
                // The value was empty.
                None => more.push(written.spot.replaced_by(value)),
            }
        }
        let edited = replaced(&more)?.pop();
        let reads_back = |it: &Arc<Document>| it.require(place).is_ok_and(|it| it.value == value);
        let edited = edited.filter(reads_back).ok_or_else(|| written.unfit_for(value))?;
        Ok(edited.text.clone())
    }

    fn id_file<'a>(&'a self, place: &'a Place) -> IdFile<'a> {
        let key = if let Place::Key(key) = place { Some(&**key) } else { None };
        IdFile { path: &self.path, text: &self.text, key }
    }
}

impl Written {
    pub fn unfit_for(&self, value: &str) -> Error {
        let position = self.position();
        let old = clip(&self.value, 60);
        Error::refused(format!(
            "{position}: `{value}` can't be written in the form that `{old}` has"
        ))
        .hint("name a tag of the same shape with --to, or edit the file by hand")
    }
}

fn in_json(strings: Vec<json::Member>) -> Vec<Written> {
    let written = |it: json::Member| Written {
        fetches: Vec::from_iter(it.object.map(Arc::new)),
        comments: Vec::new(),
        ..Written::at(it.spot, it.value)
    };
    strings.into_iter().map(written).collect()
}

/// Where `key` would be next to the value at `place`.
pub fn beside(place: &Place, key: &str) -> Option<Place> {
    match place {
        Place::Json(pointer) => Some(Place::Json(format!("{}/{key}", pointer.rsplit_once('/')?.0))),
        Place::Cmake(_) | Place::Entry(_) => None,
        _ => Some(Place::Key(key.to_owned())),
    }
}

/// What CMake fetches under a name that `document` declares. That may be declared first elsewhere.
fn declared(found: &Found, document: &Arc<Document>, name: &str) -> Result<Written> {
    let path = &document.path;
    if let Some(fault) = found.faults.iter().find(|it| it.document.path == *path) {
        return Err(fault.error.clone());
    }
    // A name that only a build can tell may stand in the policy as it is written.
    let is_written_so = |it: &&Arc<Fetch>| {
        it.statement.path() == path && it.statement.text().to_ascii_lowercase().contains(name)
    };
    let written_so = || found.fetches.iter().find(is_written_so).filter(|_| name.contains("${"));
    let title = if found.titled(name).is_empty() { written_so() } else { None };
    let titled = found.titled(&title.map_or(name.to_owned(), |it| it.title().to_lowercase()));
    let mut own: Vec<&Arc<Fetch>> =
        titled.iter().filter(|it| it.statement.path() == path).collect();
    // The declaration may have gone to another file of the project.
    if own.is_empty() {
        let is_declared = |it: &&Arc<Fetch>| {
            it.name.is_some() && found.are_in_one_project(path, it.statement.path())
        };
        own.extend(titled.iter().filter(is_declared));
    }
    // A `file(DOWNLOAD)` goes by its repository's name only if no declaration has that.
    if own.iter().any(|it| it.name.is_some()) {
        own.retain(|it| it.name.is_some());
    }
    let is_in_force = |fetch: &&Arc<Fetch>| {
        own.iter().any(|it| match &it.overridden_by {
            Some(winner) => fetch.overridden_by.is_none() && winner.overlaps(&fetch.statement),
            None => Arc::ptr_eq(it, fetch),
        })
    };
    let mut in_force: Vec<&Arc<Fetch>> = titled.iter().filter(is_in_force).collect();
    // Another branch may take the archive from a mirror, which moves as any other mention does.
    if in_force.iter().any(|it| it.repository.is_some()) {
        in_force.retain(|it| it.repository.is_some() || it.addresses.is_empty());
    }
    let mut mentions = Vec::new();
    for fetch in in_force {
        let (None, Some(revision)) = (&fetch.fault, &fetch.revision) else {
            let why = fetch.fault.as_deref().unwrap_or("it has no GIT_TAG, so it pins nothing");
            let position = fetch.statement.position();
            return Err(Error::invalid(format!("{position}: {}: {why}", fetch.title())).hint(
                "write the value there, or pin the line that has it with `url` and `pattern`",
            ));
        };
        mentions.push(Written {
            value: revision.text.clone(),
            spot: revision.version_spots().pop().unwrap_or(fetch.statement.clone()),
            values: vec![revision.clone()],
            comments: fetch.comments.clone(),
            fetches: vec![Arc::clone(fetch)],
            is_exact: fetch.is_exact,
        });
    }
    agreed(&Place::Cmake(name.to_owned()), mentions)?.ok_or_else(|| {
        let here = found.fetches.iter().filter(|it| it.statement.path() == path);
        let known = Vec::from_iter(here.map(|it| it.title())).join(", ");
        let known = clip(if known.is_empty() { "none" } else { &known }, 300);
        Error::refused(format!("{path} declares no download named `{name}`"))
            .hint(format!("fix `cmake` in pins.toml; the file declares: {known}"))
    })
}

fn agreed(place: &Place, mut mentions: Vec<Written>) -> Result<Option<Written>> {
    mentions.sort_by_key(|it| it.spot.range.start);
    let mut mentions = mentions.into_iter();
    let Some(mut first) = mentions.next() else { return Ok(None) };
    for other in mentions {
        if other.value != first.value {
            let there = if other.spot.path() == first.spot.path() {
                format!("on line {}", other.spot.line())
            } else {
                format!("at {}", other.position())
            };
            let hint = match place {
                Place::Entry(_) => {
                    "make them the same, or name the entries by another member with `key` in `each`"
                }
                _ => "make them the same, or pin each with a `pattern` that matches only it",
            };
            return Err(Error::refused(format!(
                "{}: {place} is `{}` on line {}, but `{}` {there}",
                first.spot.path(),
                clip(&first.value, 60),
                first.spot.line(),
                clip(&other.value, 60)
            ))
            .hint(hint));
        }
        first.values.extend(other.values);
        first.comments.extend(other.comments);
        first.fetches.extend(other.fetches);
    }
    Ok(Some(first))
}
