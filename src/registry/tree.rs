//! Reads one pinned llama.cpp tree from the cache.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::converter::{Converter, ENTRY_SCRIPT, PACKAGE};
use super::python::{self, Module};
use super::python_parser::STACK_SIZE;
use super::runtime::{MAPPING_FILE, NAMES_FILE, Runtime};
use crate::base::{Error, Result, disk, parallel};
use crate::git::{Id, Remote};

const CONSTANTS_FILE: &str = "gguf-py/gguf/constants.py";
const FILE_SIZE_LIMIT: usize = 4 << 20;

/// The converter and the runtime of one llama.cpp commit.
pub struct ParsedTree {
    pub commit: Id,
    pub converter: Converter,
    pub runtime: Runtime,
}

impl ParsedTree {
    pub fn read(remote: &Remote, commit: Id) -> Result<ParsedTree> {
        let Sources { mut modules, tables } = Sources::read(remote, commit)?;
        let names = tables.get(NAMES_FILE).ok_or_else(|| missing(NAMES_FILE))?;
        let runtime = Runtime::read(names, tables.get(MAPPING_FILE).map_or("", |text| text))?;

        let constants =
            modules.shift_remove(CONSTANTS_FILE).ok_or_else(|| missing(CONSTANTS_FILE))?;
        let arch_names: HashMap<String, String> =
            constants.arch_names.into_iter().flatten().collect();
        if arch_names.is_empty() {
            return Err(Error::invalid(format!(
                "{CONSTANTS_FILE}: MODEL_ARCH_NAMES is missing or empty"
            )));
        }
        modules.move_index(
            modules.get_index_of(ENTRY_SCRIPT).ok_or_else(|| missing(ENTRY_SCRIPT))?,
            0,
        );
        let converter = Converter::read(&modules, &arch_names);
        if converter.rows.is_empty() {
            return Err(Error::invalid(format!(
                "{ENTRY_SCRIPT} and {PACKAGE}/ register no text model"
            )));
        }
        Ok(ParsedTree { commit, converter, runtime })
    }
}

fn missing(path: &str) -> Error {
    Error::invalid(format!("{path} is missing"))
}

/// The wanted files in order of name, fetched if need be.
fn wanted_files(remote: &Remote, commit: Id) -> Result<Vec<(String, Id)>> {
    remote.fetch_content_of(commit)?;
    remote.fetch_trees(&[commit])?;
    let mut files = remote
        .objects()?
        .files(commit, |folder| [PACKAGE, "gguf-py", "gguf-py/gguf", "src"].contains(&folder))?;
    files.retain(|(path, _)| {
        [ENTRY_SCRIPT, CONSTANTS_FILE, NAMES_FILE, MAPPING_FILE].contains(&&**path)
            || path
                .strip_prefix(PACKAGE)
                .is_some_and(|rest| rest.starts_with('/') && rest.ends_with(".py"))
    });
    remote.require_objects(&files.iter().map(|&(_, id)| id).collect::<Vec<Id>>())?;
    Ok(files)
}

#[derive(Default)]
struct Sources {
    modules: IndexMap<String, Module>,
    /// The text of each C++ file.
    tables: HashMap<String, String>,
}

enum Source {
    Python(Module),
    Table(String),
}

impl Sources {
    /// One thread at a time reads the cache, while the others parse what it has read.
    fn read(remote: &Remote, commit: Id) -> Result<Sources> {
        let files = wanted_files(remote, commit)?;
        let objects = remote.objects()?;
        let load = move |path: &str, id| match objects.size(id)? {
            ..=FILE_SIZE_LIMIT => objects.blob(id),
            _ => {
                Err(Error::invalid(format!("{path} is over the limit of 4 MiB for a source file")))
            }
        };
        let scan = |path: &str, bytes: Vec<u8>| match path {
            NAMES_FILE | MAPPING_FILE => Ok(Source::Table(String::from_utf8_lossy(&bytes).into())),
            CONSTANTS_FILE => {
                python::scan_table(path, &disk::decode(path, bytes)?, "MODEL_ARCH_NAMES")
                    .map(Source::Python)
            }
            _ => python::scan(path, &disk::decode(path, bytes)?).map(Source::Python),
        };
        let loaded = files.into_iter().map(move |(path, id)| (load(&path, id), path));
        let mut scanned = parallel::map_with_stack(loaded, STACK_SIZE, |(bytes, path)| {
            let source = bytes.and_then(|it| scan(&path, it));
            (path, source)
        })?;
        scanned.sort_by(|(a, _), (b, _)| a.cmp(b));
        let mut sources = Sources::default();
        for (path, source) in scanned {
            match source? {
                Source::Python(module) => {
                    sources.modules.insert(path, module);
                }
                Source::Table(text) => {
                    sources.tables.insert(path, text);
                }
            }
        }
        Ok(sources)
    }
}
