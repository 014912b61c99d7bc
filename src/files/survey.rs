//! All that the files of one snapshot fetch.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, OnceLock};

use super::document::{Document, SIZE_LIMIT};
use super::fetch::Fetch;
use super::format::Format;
use super::inputs::{Fault, Inputs, Open, Reading};
use super::traces::Traces;
use super::{cmake, json, script, text};
use crate::base::mutex::lock;
use crate::base::{Error, Result};
use crate::git::{Id, Snapshot};

const KEPT_SURVEYS: usize = 8;
const KEPT_READINGS: usize = 3;

/// By the path that they start from. A bump of one pin leaves nearly all of them true.
static READINGS: Mutex<BTreeMap<String, VecDeque<Arc<Reading>>>> = Mutex::new(BTreeMap::new());

/// The fetches of a snapshot. CMake's are read apart, since a pin's value may need only them.
pub struct Survey {
    snapshot: Snapshot,
    cmake: OnceLock<Result<Found>>,
    others: OnceLock<Result<Found>>,
}

/// What some files fetch, in the order in which a build meets it.
#[derive(Default)]
pub(super) struct Found {
    pub fetches: Vec<Arc<Fetch>>,
    pub faults: Vec<Fault>,
    /// The files that no other includes and that fetch something, each with its reading.
    tops: Vec<(String, Arc<Reading>)>,
    readings: Vec<Arc<Reading>>,
    /// By [`Fetch::title`], in lower case.
    by_title: HashMap<String, Vec<Arc<Fetch>>>,
}

impl Survey {
    pub fn of(snapshot: &Snapshot) -> Arc<Survey> {
        static KEPT: Mutex<VecDeque<Arc<Survey>>> = Mutex::new(VecDeque::new());
        let mut kept = lock(&KEPT);
        let known = kept.iter().position(|it| it.snapshot.is_copy_of(snapshot));
        let survey = known.and_then(|at| kept.remove(at)).unwrap_or_else(|| {
            let snapshot = snapshot.clone();
            Arc::new(Survey { snapshot, cmake: OnceLock::new(), others: OnceLock::new() })
        });
        kept.push_front(Arc::clone(&survey));
        kept.truncate(KEPT_SURVEYS);
        survey
    }

    pub fn fetches(&self) -> Result<impl Iterator<Item = &Arc<Fetch>> + Clone> {
        Ok(self.cmake()?.fetches.iter().chain(&self.others()?.fetches))
    }

    pub fn faults(&self) -> Result<impl Iterator<Item = &Fault>> {
        Ok(self.cmake()?.faults.iter().chain(&self.others()?.faults))
    }

    pub fn traces(&self) -> Result<impl Iterator<Item = &Traces>> {
        Ok(self.cmake()?.readings.iter().chain(&self.others()?.readings).map(|it| &it.traces))
    }

    pub(super) fn cmake(&self) -> Result<&Found> {
        self.cmake.get_or_init(|| self.read_cmake()).as_ref().map_err(Error::clone)
    }

    fn others(&self) -> Result<&Found> {
        self.others.get_or_init(|| self.read_others()).as_ref().map_err(Error::clone)
    }

    fn paths(&self, is_wanted: impl Fn(Format) -> bool) -> Vec<&str> {
        let files = self.snapshot.entries().filter(|(_, entry)| entry.mode.is_file());
        let paths = files.map(|(path, _)| path).filter(|it| self.snapshot.conflict(it).is_none());
        paths.filter(|path| Format::of(path).is_some_and(&is_wanted)).collect()
    }

    fn read_cmake(&self) -> Result<Found> {
        let mut paths = self.paths(|format| format == Format::Cmake);
        // A project is read from its top, so that its folders and modules see its variables.
        paths.sort_by_cached_key(|it| (!it.ends_with("CMakeLists.txt"), it.matches('/').count()));
        let mut is_loaded = false;
        let mut included = HashSet::new();
        let mut readings = Vec::new();
        for &path in &paths {
            if included.contains(path) {
                continue;
            }
            let reading = match self.kept_reading(path) {
                Some(reading) => reading,
                None => {
                    if !is_loaded {
                        Document::preload(&self.snapshot, &paths)?;
                        is_loaded = true;
                    }
                    let Some((blob, document)) = self.open(path) else { continue };
                    self.read_file(blob, &document)
                }
            };
            included.extend(reading.included.iter().cloned());
            readings.push((path, reading));
        }
        Ok(Found::of(readings))
    }

    fn read_others(&self) -> Result<Found> {
        let paths = self.paths(|format| format != Format::Cmake);
        let mut readings: HashMap<&str, Arc<Reading>> =
            paths.iter().filter_map(|&path| Some((path, self.kept_reading(path)?))).collect();
        let unread: Vec<&str> =
            paths.iter().copied().filter(|path| !readings.contains_key(path)).collect();
        self.snapshot.each_file(&unread, SIZE_LIMIT, |path, blob, bytes| {
            let is_binary = bytes.iter().take(8000).any(|&byte| byte == 0);
            let document = Document::of_utf16(path, bytes)
                .unwrap_or_else(|| Document::of_bytes(path, if is_binary { &[] } else { bytes }));
            readings.insert(path, self.read_file(blob, &document));
        })?;
        let mut readings: Vec<(&str, Arc<Reading>)> =
            paths.iter().filter_map(|&path| Some((path, readings.remove(path)?))).collect();
        let configurations = Vec::from_iter(readings.iter().flat_map(|(_, it)| &it.configurations));
        let mut configured = Vec::new();
        if !configurations.is_empty() {
            for (path, plain) in &self.cmake()?.tops {
                let reading = cmake::configured(path, plain, &configurations, &|it| self.open(it));
                configured.push((&**path, Arc::new(reading)));
            }
        }
        readings.extend(configured);
        Ok(Found::of(readings))
    }

    fn open(&self, path: &str) -> Option<(Id, Arc<Document>)> {
        let document = Document::read_any_encoding(&self.snapshot, path).ok()??;
        Some((self.blob_at(path)?, document))
    }

    fn blob_at(&self, path: &str) -> Option<Id> {
        let entry = self.snapshot.entry(path).ok()??;
        entry.mode.is_file().then_some(entry.id)
    }

    fn kept_reading(&self, path: &str) -> Option<Arc<Reading>> {
        let holds =
            |it: &&Arc<Reading>| it.asked.iter().all(|(path, blob)| self.blob_at(path) == *blob);
        lock(&READINGS).get(path)?.iter().find(holds).cloned()
    }

    fn read_file(&self, blob: Id, document: &Arc<Document>) -> Arc<Reading> {
        let mut reading = read(document, &|path| self.open(path));
        reading.asked.push((document.path.clone(), Some(blob)));
        let reading = Arc::new(reading);
        let mut kept = lock(&READINGS);
        let versions = kept.entry(document.path.clone()).or_default();
        versions.push_front(Arc::clone(&reading));
        versions.truncate(KEPT_READINGS);
        reading
    }
}

/// Reads a file by its format, or as plain text if it has none.
pub(super) fn read(document: &Arc<Document>, open: Open<'_>) -> Reading {
    let mut inputs = Inputs::new(open);
    let format = match Format::of(&document.path) {
        Some(Format::Text) | None if script::has_shebang(&document.text) => Format::Shell,
        format => format.unwrap_or(Format::Text),
    };
    let mut fetches = match format {
        Format::Cmake => cmake::read(document, &mut inputs),
        Format::Json => json::read(document, &mut inputs),
        Format::Text => text::read(document),
        script => script::read(document, script, &mut inputs),
    };
    // Whatever a parser can't follow, an address that stands in the file still names its pin.
    let is_unread = inputs.reading.faults.iter().any(|it| it.document.path == document.path);
    if is_unread || !matches!(format, Format::Cmake | Format::Json | Format::Text) {
        let is_known = |spot| fetches.iter().any(|known| known.uses(spot));
        let mut rest = text::downloads(document);
        rest.retain(|it| it.repository.is_some() && it.fault.is_none());
        let rest = rest.iter().filter(|it| !it.addresses[0].spots().any(is_known));
        let rest: Vec<Fetch> = rest.cloned().collect();
        fetches.extend(rest);
    }
    inputs.reading.configurations = cmake::configurations_in(document);
    let Reading { asked, traces, .. } = &mut inputs.reading;
    let opened = asked.iter().filter(|(path, blob)| blob.is_some() && *path != document.path);
    let opened: BTreeSet<&str> = opened.map(|(path, _)| &**path).collect();
    let opened = opened.into_iter().filter_map(|path| Some(open(path)?.1));
    for file in opened.chain([Arc::clone(document)]) {
        traces.add_hashes_of(&file);
        // Only a CMake file that is included gets no reading of its own.
        if file.path == document.path || Format::of(&file.path) == Some(Format::Cmake) {
            traces.add_lines_of(&file, &fetches);
        }
    }
    inputs.finish(document, fetches)
}

impl Found {
    /// A file that another includes counts only as that one reads it.
    pub fn of(readings: Vec<(&str, Arc<Reading>)>) -> Found {
        let mut included = HashSet::new();
        // From the last, so that of two files that include each other, one still counts.
        for (path, reading) in readings.iter().rev() {
            if !included.contains(path) {
                included
                    .extend(reading.included.iter().map(String::as_str).filter(|it| it != path));
            }
        }
        let all = readings.iter().map(|(_, reading)| Arc::clone(reading));
        let mut found = Found { readings: all.collect(), ..Found::default() };
        let mut seen = HashSet::new();
        for (path, reading) in readings.iter().filter(|(path, _)| !included.contains(path)) {
            if !reading.fetches.is_empty() {
                found.tops.push((path.to_string(), Arc::clone(reading)));
            }
            for fault in &reading.faults {
                if found.faults.iter().all(|known| known.error.message != fault.error.message) {
                    found.faults.push(fault.clone());
                }
            }
            for fetch in &reading.fetches {
                let address = fetch.addresses.first().map(|it| &it.text);
                let source = fetch.revision.iter().flat_map(|it| it.spots()).last();
                let source = source.map(|spot| (spot.path(), spot.range.start));
                let place = (fetch.statement.path(), fetch.statement.range.start, source);
                let hash = fetch.hash.as_ref().map(|it| &it.text);
                let what = (&fetch.name, &fetch.repository, fetch.revision_text(), address, hash);
                if seen.insert((place, what)) {
                    let title = fetch.name.clone().unwrap_or_else(|| fetch.title());
                    found.by_title.entry(title.to_lowercase()).or_default().push(Arc::clone(fetch));
                    found.fetches.push(Arc::clone(fetch));
                }
            }
        }
        found
    }

    /// Whether the two files run as parts of one project.
    pub fn are_in_one_project(&self, one: &str, other: &str) -> bool {
        self.tops.iter().any(|(top, reading)| {
            [one, other]
                .iter()
                .all(|path| top == path || reading.included.iter().any(|it| it == path))
        })
    }

    /// `title` is in lower case.
    pub fn titled(&self, title: &str) -> &[Arc<Fetch>] {
        self.by_title.get(title).map_or(&[], Vec::as_slice)
    }
}
