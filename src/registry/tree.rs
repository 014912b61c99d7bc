//! Reads one pinned llama.cpp tree from the cache.

use std::collections::HashMap;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::converter::{Converter, ENTRY_SCRIPT, PACKAGE};
use super::python::{self, Module};
use super::runtime::{MAPPING_FILE, NAMES_FILE, Runtime};
use crate::base::{Error, Result, disk};
use crate::git::{Id, Remote};

const CONSTANTS_FILE: &str = "gguf-py/gguf/constants.py";
const FILE_SIZE_LIMIT: usize = 4 << 20;

pub struct Tree {
    pub converter: Converter,
    pub runtime: Runtime,
}

impl Tree {
    pub fn read(remote: &Remote, commit: Id) -> Result<Tree> {
        let mut sources = sources(remote, commit)?;
        let mut take = |path: &str| sources.shift_remove(path).ok_or_else(|| missing(path));
        let names = take(NAMES_FILE)?;
        let mapping = take(MAPPING_FILE).unwrap_or_default();
        let runtime =
            Runtime::read(&String::from_utf8_lossy(&names), &String::from_utf8_lossy(&mapping))?;

        let mut modules = scan_all(sources)?;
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
        Ok(Tree { converter, runtime })
    }
}

fn missing(path: &str) -> Error {
    Error::invalid(format!("{path} is missing"))
}

/// The wanted files, by name.
fn sources(remote: &Remote, commit: Id) -> Result<IndexMap<String, Vec<u8>>> {
    remote.need_commit(commit)?;
    remote.need_trees(&[commit])?;
    let mut files = remote
        .objects()?
        .files(commit, |folder| [PACKAGE, "gguf-py", "gguf-py/gguf", "src"].contains(&folder))?;
    files.retain(|(path, _)| {
        [ENTRY_SCRIPT, CONSTANTS_FILE, NAMES_FILE, MAPPING_FILE].contains(&&**path)
            || path
                .strip_prefix(PACKAGE)
                .is_some_and(|rest| rest.starts_with('/') && rest.ends_with(".py"))
    });
    remote.need_objects(&files.iter().map(|&(_, id)| id).collect::<Vec<Id>>())?;
    let objects = remote.objects()?;
    let read = |(path, id): (String, Id)| match objects.size(id)? {
        ..=FILE_SIZE_LIMIT => Ok((path, objects.blob(id)?)),
        _ => Err(Error::invalid(format!("{path} is over the limit of 4 MiB for a source file"))),
    };
    files.into_iter().map(read).collect()
}

fn scan_all(sources: IndexMap<String, Vec<u8>>) -> Result<IndexMap<String, Module>> {
    let scan = |(path, bytes): (String, Vec<u8>)| {
        let module = python::scan(&path, &disk::decode(&path, bytes)?)?;
        Ok((path, module))
    };
    let pool = rayon::ThreadPoolBuilder::new().stack_size(python::STACK_SIZE).build();
    let pool = pool.map_err(|cause| Error::system(format!("cannot start a thread: {cause}")))?;
    let sources: Vec<_> = sources.into_iter().collect();
    let scanned: Vec<Result<_>> =
        pool.install(|| sources.into_par_iter().with_max_len(1).map(scan).collect());
    scanned.into_iter().collect()
}
