//! What the CMake files of any tree fetch and read, whether or not it is the user's repository.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::project;
use super::switches::{self, words_of};
use super::syntax::{self, Call};
use crate::base::{Error, Result};
use crate::files::document::{Document, SIZE_LIMIT};
use crate::files::fetch::Fetch;
use crate::files::format::Format;
use crate::files::inputs::{Inputs, folder_of};
use crate::git::Id;

const TOP_FILE: &str = "CMakeLists.txt";
/// Commands whose arguments name files and folders that must exist.
const NEEDING_FILES: &str = "add_library add_executable target_sources configure_file \
    include_directories target_include_directories install";

/// Gives a file's content, unless it is absent or over the limit that it is given.
type ReadFile<'a> = &'a dyn Fn(&str, usize) -> Result<Option<Vec<u8>>>;

/// How much of a tree's CMake counts.
#[derive(Clone, Copy)]
pub enum Extent<'a> {
    /// Every file and every branch.
    Whole,
    /// What its top file reaches, while the options that aren't `named` keep their defaults.
    Defaults { named: &'a HashSet<String> },
}

/// What was found in one tree.
#[derive(Default)]
pub struct CmakeTree {
    /// In the order in which a build meets them.
    pub fetches: Vec<Arc<Fetch>>,
    /// The files that don't parse, and that may fetch something.
    pub faults: Vec<Error>,
    /// The paths that the build reads, as far as they are spelled out.
    pub needed: BTreeSet<String>,
}

impl CmakeTree {
    pub fn read(paths: &[&str], read: ReadFile<'_>, extent: Extent<'_>) -> Result<CmakeTree> {
        let opened: RefCell<HashMap<String, Result<Option<Arc<Document>>>>> = RefCell::default();
        let open = |path: &str| {
            let load = || Ok(read(path, SIZE_LIMIT)?.map(|it| Document::of_bytes(path, &it)));
            let document = opened.borrow_mut().entry(path.to_owned()).or_insert_with(load).clone();
            Some((Id::ZERO, document.ok()??))
        };
        let mut paths = paths.to_vec();
        paths.retain(|path| Format::of(path) == Some(Format::Cmake));
        paths.sort_by_key(|it| (!it.ends_with(TOP_FILE), it.matches('/').count()));
        let mut tops: Vec<Arc<Document>> =
            paths.iter().filter_map(|it| Some(open(it)?.1)).collect();
        let mut off = HashSet::new();
        if let Extent::Defaults { named } = extent {
            off = switches::off_by_default(&tops);
            off.retain(|name| !named.contains(name));
            off.insert("PROJECT_IS_TOP_LEVEL".to_owned());
            let depth = |document: &Document| document.path.matches('/').count();
            let least = tops.first().map_or(0, |it| depth(it)).min(2);
            tops.retain(|it| it.path.ends_with(TOP_FILE) && depth(it) == least);
        }
        let mut tree = CmakeTree::default();
        let mut reached = BTreeSet::new();
        let mut readings = Vec::new();
        for top in tops {
            if reached.contains(&top.path) {
                continue;
            }
            let mut inputs = Inputs::new(&open);
            let fetches = project::read_without(&top, &mut inputs, &off);
            let reading = inputs.finish(&top, fetches);
            reached.extend(reading.included.iter().filter(|it| **it != top.path).cloned());
            readings.push((top, reading));
        }
        for (top, reading) in readings {
            tree.needed
                .extend(reading.asked.into_iter().filter_map(|(path, it)| it.and(Some(path))));
            // A module may have been read by itself before the file that includes it.
            if reached.insert(top.path.clone()) {
                tree.fetches.extend(reading.fetches);
            }
            let faults = reading.faults.into_iter().filter(|it| may_fetch(&it.document));
            tree.faults.extend(faults.map(|fault| fault.error));
        }
        for (_, document) in reached.iter().filter_map(|path| open(path)) {
            tree.needed.extend(paths_named_in(&document));
        }
        tree.needed.extend(reached);
        opened.into_inner().into_values().try_for_each(|it| it.map(drop))?;
        Ok(tree)
    }
}

/// The name that a top file gives its project, if that is spelled out.
pub fn project_name(text: &str) -> Option<&str> {
    let call = syntax::cmake_calls(text)?.into_iter().find(|call| call.name == "project")?;
    Some(&text[call.arguments.first()?.range.clone()]).filter(|name| !name.contains('$'))
}

/// A template is no CMake until its placeholders are filled in.
fn may_fetch(document: &Document) -> bool {
    let text = document.text.to_ascii_lowercase();
    let declares = ["fetchcontent_declare", "cpmaddpackage"].iter().any(|it| text.contains(it));
    declares && !document.path.ends_with(".in")
}

fn paths_named_in(document: &Document) -> Vec<String> {
    let calls = syntax::calls_of(document).iter().flat_map(|calls| calls.iter());
    let calls = calls.filter(|call| NEEDING_FILES.split_whitespace().any(|it| it == call.name));
    let folder = folder_of(&document.path);
    let mut paths = Vec::new();
    for word in calls.flat_map(|call| words_after_target(document, call)) {
        // A variable before the path may stand for this folder or for the top one.
        let rest = word.rsplit_once("}/").map_or(word, |(_, rest)| rest).trim_matches(['>', '/']);
        paths.push(rest.to_owned());
        paths.push(format!("{folder}/{rest}"));
    }
    paths
}

/// A target may have the name of a folder.
fn words_after_target<'a>(document: &'a Document, call: &Call) -> impl Iterator<Item = &'a str> {
    let has_target = call.name.starts_with("add_") || call.name.starts_with("target_");
    words_of(document, call).into_iter().skip(usize::from(has_target))
}
