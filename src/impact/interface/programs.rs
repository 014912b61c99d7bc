//! Upstream's programs, and the files in which each may parse its flags.

use std::collections::HashMap;
use std::sync::Arc;

use super::offer::{Offer, folder_of};
use crate::files::Document;
use crate::impact::probe::Subject;

const SOURCES: [&str; 10] = ["c", "cc", "cpp", "cxx", "h", "hpp", "py", "sh", "rs", "go"];
/// A file with one of these words in its name may parse the arguments of several programs.
const PARSERS: &str = "arg args argparse arguments cli cmdline common flags options opts params";

/// How near a file is to a program, the nearest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Nearness {
    Own,
    SharedParser,
    BesideSource,
}

struct Program {
    sources: Vec<String>,
    /// That of the CMake file which makes it.
    folder: Option<String>,
}

/// By name.
pub(super) struct Programs(HashMap<String, Program>);

impl Programs {
    pub fn of(subject: &Subject<'_>, offer: &Offer, callers: &[Arc<Document>]) -> Programs {
        let paths = || subject.old.files.keys();
        let mut programs = HashMap::new();
        for path in paths().filter(|path| is_script(path)) {
            let script = Program { sources: vec![path.clone()], folder: None };
            programs.insert(name_of(path).to_owned(), script);
        }
        // A `build.sh` in our script is our own, if we have one.
        for path in subject.ours.paths() {
            programs.remove(name_of(path));
        }
        let names = offer.targets.keys().map(|name| (name, name)).chain(&offer.outputs);
        for (name, target) in names {
            if let Some(target) = offer.targets.get(target).filter(|it| it.is_program) {
                let folder = Some(folder_of(&target.file).to_owned());
                programs.insert(name.clone(), Program { sources: target.sources.clone(), folder });
            }
        }
        // Whatever builds it, a program that we run from the pin's folder is named after its source.
        let is_inside = |word: &&str| folder_of(word).split('/').any(|it| it == subject.folder());
        let words = callers.iter().flat_map(|it| it.text.split(is_separator)).filter(is_inside);
        for name in words.map(name_of).filter(|name| !name.is_empty() && !name.contains('.')) {
            if !programs.contains_key(name) {
                let sources = Vec::from_iter(paths().filter(|it| is_source_of(it, name)).cloned());
                let program = (!sources.is_empty()).then_some(Program { sources, folder: None });
                programs.extend(program.map(|it| (name.to_owned(), it)));
            }
        }
        Programs(programs)
    }

    /// A plain word such as `server` counts only at the end of a path to a program.
    pub fn named_by(&self, word: &str) -> Option<&str> {
        let name = word.rsplit(['/', '\\']).next()?.trim_end_matches(".exe");
        let (name, _) = self.0.get_key_value(name)?;
        let is_output = |part: &str| part.starts_with("build") || part.ends_with(['}', ')']);
        let is_path = word.starts_with("./")
            || word.contains("bin/")
            || folder_of(word).split('/').any(is_output);
        (is_path || name.contains(['-', '_', '.'])).then_some(name)
    }

    /// `None` for a file that has nothing to do with it.
    pub fn nearness(&self, name: &str, path: &str) -> Option<Nearness> {
        let Program { sources, folder } = self.0.get(name).filter(|_| is_source(path))?;
        if sources.iter().any(|it| it == path) || folder.as_deref() == Some(folder_of(path)) {
            Some(Nearness::Own)
        } else if is_source(name) {
            None
        } else if is_parser(path) {
            Some(Nearness::SharedParser)
        } else {
            let is_beside = sources.iter().any(|it| folder_of(it) == folder_of(path));
            (is_beside && !is_script(path)).then_some(Nearness::BesideSource)
        }
    }
}

pub(super) fn is_separator(c: char) -> bool {
    c.is_whitespace() || "\"'".contains(c)
}

pub(super) fn is_source(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| SOURCES.contains(&extension))
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_script(path: &str) -> bool {
    path.ends_with(".py") || path.ends_with(".sh")
}

/// `server.c` and `server/main.c` are the sources of `server`, and of `lib-server`.
fn is_source_of(path: &str, program: &str) -> bool {
    let stem = name_of(path).split('.').next().unwrap_or_default();
    let stem = if stem == "main" && program != stem { name_of(folder_of(path)) } else { stem };
    let prefix = program.strip_suffix(stem).filter(|_| !stem.is_empty());
    let is_named = prefix.is_some_and(|it| it.is_empty() || it.ends_with(['-', '_']));
    is_named && is_source(path) && !is_script(path)
}

fn is_parser(path: &str) -> bool {
    let mut words = name_of(path).split(['-', '_', '.']);
    !is_script(path)
        && !path.contains("test")
        && words.any(|word| PARSERS.split(' ').any(|it| it == word))
}
