//! What stands beside a pin's value and may describe a file of it, as far as no remote is needed.

use std::sync::Arc;

use super::fields::{Field, MEMBER_LIMIT, Record};
use super::lists::files_in;
use super::{ListedFile, RecordedDigest};
use crate::base::Result;
use crate::config::Place;
use crate::files::{Digest, Document, Node, Spot, Survey, Written};
use crate::git::Snapshot;
use crate::pins::Pin;

/// A digest, or an item of a list, whose file isn't known yet.
pub(super) struct Candidate {
    /// What stands with it and may be its file's name, the likeliest first.
    pub names: Vec<String>,
    /// What it goes by on both sides of a change.
    pub label: String,
    pub standing: Standing,
    pub file: ListedFile,
}

/// How plainly the file says that a candidate is the pin's.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    /// It is in a list of files.
    Listed,
    /// Its name has the stem of the pin's own.
    Namesake,
    Nearby,
    /// It has digests, and too many members to read.
    Unread,
}

/// Collects the candidates of one pin.
struct Reader<'a> {
    written: &'a Written,
    own: Vec<Spot>,
    found: Vec<Candidate>,
}

impl Pin {
    /// `declared` has what `each.files` lists, which is left out.
    pub(super) fn candidates_beside(
        &self,
        snapshot: &Snapshot,
        written: &Written,
        declared: &[ListedFile],
    ) -> Result<Vec<Candidate>> {
        let mut reader = Reader { written, own: written.version_spots(), found: Vec::new() };
        let document = &written.spot.document;
        match self.location.place() {
            Some(Place::Entry(_)) => {
                self.entries_in(snapshot)?.iter().for_each(|entry| reader.read_json("", entry));
            }
            Some(Place::Json(pointer)) => reader.read_json("", &surroundings(document, pointer)?),
            _ => match Node::root(document) {
                Ok(root) => reader.read_json("", &root),
                Err(_) => reader.read_text(document),
            },
        }
        let mut found = reader.found;
        let is_declared = |it: &Candidate| {
            let digests = declared.iter().flat_map(|file| &file.digests).map(|it| &it.spot);
            let mut spots = declared.iter().map(|file| &file.spot).chain(digests);
            spots.any(|spot| spot.overlaps(&it.file.spot))
        };
        found.retain(|it| it.standing == Standing::Unread || !is_declared(it));
        if found.iter().any(|it| !it.file.digests.is_empty()) {
            // A download has a hash of its own, unless it takes a file of this very revision.
            let survey = Survey::of(snapshot);
            let own_files = format!("/resolve/{}/", written.value);
            let mut others = Vec::from_iter(survey.fetches()?);
            others.retain(|it| !it.addresses.iter().any(|it| it.text.contains(&own_files)));
            let hashes = others.iter().flat_map(|it| &it.hash).flat_map(|it| it.spots());
            let hashes = Vec::from_iter(hashes.filter(|it| it.path() == document.path));
            let is_taken = |it: &RecordedDigest| hashes.iter().any(|hash| hash.overlaps(&it.spot));
            found.retain(|it| !it.file.digests.iter().any(is_taken));
        }
        Ok(found)
    }
}

/// The largest value around `pointer` that has no second member of that name.
fn surroundings(document: &Arc<Document>, pointer: &str) -> Result<Node> {
    let root = Node::root(document)?;
    let (mut parent, key) = pointer.rsplit_once('/').unwrap_or_default();
    let member = format!("\"{key}\"");
    while let Some((outer, _)) = parent.rsplit_once('/')
        && root.get(outer).is_some_and(|it| it.spot.text().matches(&member).nth(1).is_none())
    {
        parent = outer;
    }
    Ok(root.get(parent).unwrap_or(root))
}

pub(super) fn is_list_of_files(key: &str) -> bool {
    key.to_ascii_lowercase().ends_with("files")
}

impl Reader<'_> {
    fn is_own(&self, spot: &Spot) -> bool {
        self.own.iter().any(|own| own.overlaps(spot))
    }

    fn is_other_commit(&self, field: &Field) -> bool {
        field.is_commit() && field.value.text() != self.written.value
    }

    fn leave_unread(&mut self, label: &str, spot: &Spot) {
        if !Digest::lookalikes(spot).is_empty() {
            self.found.push(Candidate {
                names: Vec::new(),
                label: label.to_owned(),
                standing: Standing::Unread,
                file: ListedFile::named("", spot),
            });
        }
    }

    fn read_json(&mut self, key: &str, node: &Node) {
        if node.member_count() > MEMBER_LIMIT {
            return self.leave_unread(key, &node.spot);
        }
        let record = Record::of_object(node);
        if !self.is_own(&node.spot) && record.0.iter().any(|it| self.is_other_commit(it)) {
            return;
        }
        if is_list_of_files(key)
            && let Ok(files) = files_in(node)
            && files.iter().all(|file| !self.is_own(&file.spot))
        {
            self.found.extend(files.into_iter().map(|file| Candidate {
                names: vec![file.name.clone()],
                label: key.to_owned(),
                standing: Standing::Listed,
                file,
            }));
            return;
        }
        self.read_record(&record, Some(key));
        for field in &record.0 {
            if let Some(inner) = field.node.as_ref().filter(|it| it.is_object() || it.is_array()) {
                self.read_json(&field.key, inner);
            }
        }
    }

    fn read_text(&mut self, document: &Arc<Document>) {
        let hashes = Digest::lookalikes_in(document);
        let records = Record::all_in_text(document);
        let fields = || records.iter().flat_map(|record| &record.0);
        if fields().count() >= MEMBER_LIMIT {
            self.leave_unread("", &document.spot(0..document.text.len()));
        }
        let own_key = fields().find(|it| self.is_own(&it.value)).map(|it| it.key.clone());
        for record in &records {
            let is_twin = |it: &Field| Some(&it.key) == own_key.as_ref() && !self.is_own(&it.value);
            if !record.0.iter().any(is_twin) {
                self.read_record(record, None);
            }
        }
        for hash in hashes.iter().filter(|hash| hash.text().len() > 40) {
            if fields().any(|field| field.value.overlaps(hash)) {
                continue;
            }
            // A line for `sha256sum -c` has the name after the digest.
            let line = document.lines_around(&hash.range);
            let after = document.text[hash.range.end..line.end].split_whitespace().next();
            let name = after.map(|word| word.trim_matches(['*', '"', '\'']));
            let mut file = ListedFile::named("", hash);
            file.digests.push(RecordedDigest::read(hash, "", None));
            self.found.push(Candidate {
                names: Vec::from_iter(name.map(str::to_owned)),
                label: document.text[line.start..hash.range.start].trim().to_owned(),
                standing: Standing::Nearby,
                file,
            });
        }
    }

    /// `title` is the key of a JSON object, which may be a file's name.
    fn read_record(&mut self, record: &Record, title: Option<&str>) {
        let own = record.0.iter().find(|it| self.is_own(&it.value));
        let own_stem = own.and_then(Field::revision_stem);
        let is_rival = |it: &&Field| {
            let has_same_word = own
                .zip(own_stem)
                .is_some_and(|(own, stem)| it.plain_key.ends_with(&own.plain_key[stem.len()..]));
            !self.is_own(&it.value) && (it.is_commit() || has_same_word)
        };
        let rivals =
            Vec::from_iter(record.0.iter().filter(is_rival).filter_map(Field::revision_stem));
        let mut stems = Vec::new();
        for field in record.0.iter().filter(|it| !it.is_template()) {
            let shared =
                |stem: &str| if field.plain_key.starts_with(stem) { stem.len() } else { 0 };
            let is_anothers = rivals.iter().any(|it| shared(it) > own_stem.map_or(0, shared));
            if is_anothers || self.is_own(&field.value) {
                continue;
            }
            let stem = field.digest_stem();
            let mut names = Vec::new();
            let mut file = ListedFile::named("", &field.value);
            match stem {
                Some(stem) if stems.contains(&stem) => continue,
                Some(stem) => {
                    stems.push(stem);
                    names = record.names(stem);
                    names.extend(title.filter(|_| stem.is_empty()).map(str::to_owned));
                    file = record.file(stem, "", &field.value);
                }
                None if field.value.text().len() > 40 && field.has_digest() => {
                    names.push(field.key.clone());
                    file.digests.push(RecordedDigest::read(&field.value, "", None));
                }
                None => continue,
            }
            // A script may work a digest out, or have a word of its own under such a name.
            if title.is_none() && !field.has_digest() {
                continue;
            }
            let is_namesake = stem.is_some() && stem == own_stem;
            let standing = if is_namesake { Standing::Namesake } else { Standing::Nearby };
            self.found.push(Candidate { names, label: field.key.clone(), standing, file });
        }
    }
}
