//! The files that a reader opens, and what it found in them.

use std::sync::Arc;

use super::cmake::Configuration;
use super::document::Document;
use super::fetch::Fetch;
use super::traces::Traces;
use crate::base::Error;
use crate::git::Id;

/// More than any build has, and few enough to keep in memory.
pub(super) const FETCH_LIMIT: usize = 20_000;

/// Opens a file by its path in the repository, and says which blob it is.
pub(super) type Open<'a> = &'a dyn Fn(&str) -> Option<(Id, Arc<Document>)>;

/// A file that can't be understood.
#[derive(Clone)]
pub struct Fault {
    pub document: Arc<Document>,
    pub error: Error,
}

/// What one file fetches, together with those that it includes.
#[derive(Default)]
pub(super) struct Reading {
    pub fetches: Vec<Arc<Fetch>>,
    pub faults: Vec<Fault>,
    /// What the file itself sets for CMake.
    pub configurations: Vec<Configuration>,
    pub traces: Traces,
    /// The files that ran as a part of it, and so need no reading of their own.
    pub included: Vec<String>,
    /// Each path that was asked for, and what was there. It holds wherever these are the same.
    pub asked: Vec<(String, Option<Id>)>,
}

/// A reading under way.
pub(super) struct Inputs<'a> {
    open: Open<'a>,
    pub reading: Reading,
}

impl<'a> Inputs<'a> {
    pub fn new(open: Open<'a>) -> Inputs<'a> {
        Inputs { open, reading: Reading::default() }
    }

    /// The file at `path` as seen from `folder`, if the repository has it.
    pub fn open(&mut self, folder: &str, path: &str) -> Option<Arc<Document>> {
        let mut parts = Vec::new();
        for part in folder.split('/').chain(path.split('/')) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                name => parts.push(name),
            }
        }
        let path = parts.join("/");
        let found = (self.open)(&path);
        self.reading.asked.push((path, found.as_ref().map(|(blob, _)| *blob)));
        found.map(|(_, document)| document)
    }

    pub fn fail(&mut self, document: &Arc<Document>, offset: usize, why: &str) {
        let error = Error::invalid(format!("{}: {why}", document.position(offset)));
        let document = Arc::clone(document);
        self.reading.faults.push(Fault { document, error: error.hint("fix that line") });
    }

    pub fn finish(mut self, document: &Arc<Document>, mut fetches: Vec<Fetch>) -> Reading {
        if let Some(first_over) = fetches.get(FETCH_LIMIT) {
            let offset = first_over.statement.range.start.min(document.text.len());
            self.fail(document, offset, &format!("it fetches over {FETCH_LIMIT} things"));
            fetches.clear();
        }
        Reading { fetches: fetches.into_iter().map(Arc::new).collect(), ..self.reading }
    }
}

pub(super) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}
