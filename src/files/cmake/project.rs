//! Follows a project's commands through its folders, modules and functions.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::assignments::Assignments;
use super::declaration::{self, Declaration};
use super::functions::{Function, Functions};
use super::programs::{self, Line};
use super::switches::{self, words_of};
use super::syntax::{self, Call, Unreadable};
use super::words::{self, Word, items_of};
use crate::files::conditions::Path;
use crate::files::document::{Document, Spot};
use crate::files::fetch::Fetch;
use crate::files::inputs::{FETCH_LIMIT, Inputs, folder_of};
use crate::files::traced::Traced;
use crate::files::variables::{Test, Value};

/// Stands for the repository's root, whose place on the disk only a build knows.
const TOP: &str = "{top}";
const STEP_LIMIT: usize = 2_000_000;
const NESTING_LIMIT: usize = 40;
/// A function this short is followed for the variables that it sets.
const SHORT_BODY: usize = 20;

/// Commands that change no variable that they name.
const READERS: &str = "message mark_as_advanced set_property find_package option while include_guard \
    fetchcontent_makeavailable fetchcontent_getproperties cmake_print_variables";

pub(in crate::files) fn read(document: &Arc<Document>, inputs: &mut Inputs<'_>) -> Vec<Fetch> {
    read_with(document, inputs, &[])
}

/// With these variables in the cache from the start.
pub(super) fn read_with(
    document: &Arc<Document>,
    inputs: &mut Inputs<'_>,
    settings: &[(String, Traced)],
) -> Vec<Fetch> {
    read_project(document, inputs, settings, &HashSet::new())
}

/// Without the branches that need one of the variables in `off`.
pub(super) fn read_without(
    document: &Arc<Document>,
    inputs: &mut Inputs<'_>,
    off: &HashSet<String>,
) -> Vec<Fetch> {
    read_project(document, inputs, &[], off)
}

fn read_project(
    document: &Arc<Document>,
    inputs: &mut Inputs<'_>,
    settings: &[(String, Traced)],
    off: &HashSet<String>,
) -> Vec<Fetch> {
    let mut project = Project {
        inputs,
        off,
        state: Assignments::default(),
        functions: Functions::default(),
        uncalled: Vec::new(),
        called: HashSet::new(),
        stack: Vec::new(),
        caller: None,
        trying: None,
        declared: HashMap::new(),
        fetches: Vec::new(),
        lines: Vec::new(),
        steps: 0,
    };
    for (name, value) in settings {
        project.state.preset(name, value);
    }
    // A module that nothing is known to include is most likely the top project's.
    let is_project = document.path.ends_with("CMakeLists.txt");
    let folder = if is_project { folder_of(&document.path) } else { "" };
    project.set_folders(&["CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR"], folder);
    if let Err(why) = project.run_folder(document, folder) {
        project.inputs.fail(document, 0, &why);
        return Vec::new();
    }
    let Project { fetches, lines, called, .. } = project;
    let counts =
        |tried_in: &Option<String>| tried_in.as_ref().is_none_or(|it| !called.contains(it));
    let fetches = fetches.into_iter().filter(|(tried_in, _)| counts(tried_in)).map(|(_, it)| it);
    let lines = lines.into_iter().filter(|(tried_in, _)| counts(tried_in)).map(|(_, it)| it);
    fetches.chain(programs::fetches(&Vec::from_iter(lines))).collect()
}

/// Why the reading stopped: it has passed a limit.
type Followed = Result<(), String>;

struct Project<'a, 'b> {
    inputs: &'a mut Inputs<'b>,
    off: &'a HashSet<String>,
    state: Assignments,
    functions: Functions,
    /// The functions that the open folders have defined.
    uncalled: Vec<String>,
    called: HashSet<String>,
    /// The files and functions that are being read.
    stack: Vec<String>,
    /// The outermost call of a function that is being read.
    caller: Option<Spot>,
    /// The function that is being read although nothing has called it.
    trying: Option<String>,
    /// By name, the declarations that count unless an earlier one does.
    declared: HashMap<String, Vec<(Path, Spot)>>,
    /// Each with the value of `trying` at the time.
    fetches: Vec<(Option<String>, Fetch)>,
    lines: Vec<(Option<String>, Line)>,
    steps: usize,
}

impl Project<'_, '_> {
    fn run_folder(&mut self, document: &Arc<Document>, folder: &str) -> Followed {
        self.set_folders(&["CMAKE_CURRENT_SOURCE_DIR"], folder);
        let outer = self.uncalled.len();
        self.run_file(document)?;
        // A function may be called in a way that we can't follow, so what it fetches counts too.
        for name in self.uncalled.split_off(outer) {
            if !self.called.contains(&name) && self.functions.may_fetch(&name) {
                let earlier = self.trying.replace(name.clone());
                self.state.variables.open_block(Test::default());
                self.call(&name, None)?;
                self.state.variables.close_block();
                self.trying = earlier;
            }
        }
        Ok(())
    }

    fn run_file(&mut self, document: &Arc<Document>) -> Followed {
        if self.stack.contains(&document.path) || self.stack.len() > NESTING_LIMIT {
            return Ok(());
        }
        let calls = match syntax::calls_of(document) {
            Ok(calls) => Arc::clone(calls),
            Err(Unreadable { offset, why }) => {
                self.inputs.fail(document, *offset, why);
                return Ok(());
            }
        };
        let outer = self.state.variables.lookup("CMAKE_CURRENT_LIST_DIR");
        self.set_folders(&["CMAKE_CURRENT_LIST_DIR"], folder_of(&document.path));
        self.stack.push(document.path.clone());
        self.run(document, &calls, 0..calls.len())?;
        self.stack.pop();
        self.state.variables.assign("CMAKE_CURRENT_LIST_DIR", outer.unwrap_or_default());
        Ok(())
    }

    fn run(
        &mut self,
        document: &Arc<Document>,
        calls: &Arc<[Call]>,
        range: Range<usize>,
    ) -> Followed {
        let outer_blocks = self.state.variables.open_blocks();
        let mut at = range.start;
        while at < range.end {
            let call = &calls[at];
            self.steps += 1;
            if self.steps > STEP_LIMIT || self.fetches.len() > FETCH_LIMIT {
                return Err(format!(
                    "it runs over {STEP_LIMIT} commands, or has over {FETCH_LIMIT} downloads"
                ));
            }
            self.state.variables.passed_limit().map_or(Ok(()), Err)?;
            if matches!(&*call.name, "function" | "macro") {
                let function = Function::defined_at(document, calls, at);
                at = function.body.end;
                if !is_package_manager(&document.path) {
                    self.uncalled.push(function.name.clone());
                    self.functions.define(function);
                }
            } else if !self.follow_block(document, call, outer_blocks)
                && !self.state.variables.is_skipping()
            {
                self.follow(document, call)?;
            }
            at += 1;
        }
        while self.state.variables.open_blocks() > outer_blocks {
            self.state.variables.close_block();
        }
        Ok(())
    }

    /// Returns false for a command that neither opens, goes on with, nor closes a block.
    fn follow_block(&mut self, document: &Arc<Document>, call: &Call, outer_blocks: usize) -> bool {
        let off = self.off;
        let test = |state: &Assignments| {
            let test = state.test(&words_of(document, call));
            Test { known: test.known.or_else(|| switches::decide(off, document, call)), ..test }
        };
        let state = &mut self.state;
        let is_open = state.variables.open_blocks() > outer_blocks;
        match &*call.name {
            "if" => state.variables.open_block(test(state)),
            "while" => state.variables.open_block(Test::default()),
            "foreach" => state.foreach(&words::of(document, call, &state.variables)),
            "elseif" if is_open => state.variables.next_branch(test(state)),
            "else" if is_open => state.variables.else_branch(),
            "endif" | "endwhile" | "endforeach" if is_open => state.variables.close_block(),
            _ => return false,
        }
        true
    }

    fn follow(&mut self, document: &Arc<Document>, call: &Call) -> Followed {
        let name = &*call.name;
        let expand = |state: &Assignments| words::of(document, call, &state.variables);
        if programs::may_fetch(document, call) && !is_package_manager(&document.path) {
            for line in programs::lines_of(&expand(&self.state)) {
                self.state.variables.spend(line.weight());
                self.lines.push((self.trying.clone(), line));
            }
        }
        if declaration::is_fetch(document, call) {
            let words = expand(&self.state);
            self.called.insert(name.to_owned());
            self.declare(document, call, words);
            return Ok(());
        }
        let is_followed = match name {
            "set" => {
                self.state.set(&expand(&self.state));
                true
            }
            "string" => self.state.string(&expand(&self.state)),
            "list" => self.state.list(&expand(&self.state)),
            "file" => self.read_file(&expand(&self.state)),
            "cmake_parse_arguments" => {
                self.state.parse_arguments(&expand(&self.state));
                true
            }
            "project" => {
                self.start_project(&expand(&self.state));
                true
            }
            "include" | "cpmusepackagelock" => return self.include(&expand(&self.state)),
            "add_subdirectory" => return self.add_subdirectory(&expand(&self.state)),
            _ if self.is_worth_following(name) => {
                let words = expand(&self.state);
                self.called.insert(name.to_owned());
                let outer = self.caller.clone();
                self.caller.get_or_insert(document.spot(call.offset..call.end));
                self.call(name, Some(&words))?;
                self.caller = outer;
                true
            }
            _ => READERS.split(' ').any(|reader| reader == name),
        };
        if !is_followed {
            let outputs = self.functions.get(name).into_iter().flat_map(Function::outputs);
            for word in words_of(document, call).into_iter().chain(outputs) {
                if self.state.variables.assignment_count(word) > 0 {
                    self.state.forget(word, name);
                }
            }
        }
        Ok(())
    }

    fn is_worth_following(&mut self, name: &str) -> bool {
        let Some(function) = self.functions.get(name) else { return false };
        let sets_outputs = function.body.len() <= SHORT_BODY && function.outputs().next().is_some();
        sets_outputs && self.caller.is_none() || self.functions.may_fetch(name)
    }

    /// With no `arguments`, its parameters are unknown.
    fn call(&mut self, name: &str, arguments: Option<&[Word]>) -> Followed {
        let Some(function) = self.functions.get(name).cloned() else { return Ok(()) };
        if self.stack.contains(&function.name) || self.stack.len() > NESTING_LIMIT {
            return Ok(());
        }
        let has_scope = !function.is_macro || arguments.is_none();
        let variables = &mut self.state.variables;
        if has_scope {
            variables.open_scope();
        }
        for (index, parameter) in function.parameters.iter().enumerate() {
            let why = format!("`${{{parameter}}}` is passed to a function");
            let given = arguments.and_then(|words| words.get(index)).map(|it| it.values.clone());
            variables.assign(parameter, given.unwrap_or_else(|| Value::unknown(parameter, &why)));
        }
        if let Some(words) = arguments {
            let rest = words.get(function.parameters.len()..).unwrap_or_default();
            variables.assign("ARGV", words::join(words, ";"));
            variables.assign("ARGN", words::join(rest, ";"));
            for (index, word) in words.iter().enumerate().take(8) {
                variables.assign(&format!("ARGV{index}"), word.values.clone());
            }
        }
        self.stack.push(function.name);
        self.run(&function.document, &function.calls, function.body)?;
        self.stack.pop();
        if has_scope {
            self.state.variables.close_scope();
        }
        Ok(())
    }

    fn declare(&mut self, document: &Arc<Document>, call: &Call, words: Vec<Word>) {
        if is_package_manager(&document.path) && call.name != "file" {
            return;
        }
        let own = document.spot(call.offset..call.end);
        // A wrapper declares many dependencies, each where it is called with that one's name.
        let caller = self.caller.clone().filter(|caller| {
            let mut given = words.iter().flat_map(|word| &word.values);
            given.any(|value| value.traced.overlaps(caller))
        });
        let statement = caller.unwrap_or(own.clone());
        let whole = Declaration { command: &call.name, own, statement, words };
        whole.for_each_name(|declaration| self.record(declaration));
    }

    fn record(&mut self, declaration: Declaration<'_>) {
        let keeps_first =
            declaration::keeps_first(declaration.command) && !declaration.has_unknown_name();
        let variables = &mut self.state.variables;
        for mut fetch in declaration.fetches() {
            let addresses = fetch.addresses.iter().chain(&fetch.hash).chain(&fetch.revision);
            variables.spend(addresses.map(Traced::weight).sum());
            if let Some(declared) = &mut fetch.declared {
                declared.is_called = self.trying.is_none();
            }
            let name = fetch.name.as_ref().filter(|_| keeps_first);
            if let Some(name) = name.filter(|_| self.trying.is_none()) {
                let earlier = self.declared.entry(name.to_ascii_lowercase()).or_default();
                let first = earlier.iter().find(|(path, _)| variables.has_passed(path));
                match first.map(|(_, statement)| statement) {
                    Some(first) if first.overlaps(&fetch.statement) => {}
                    Some(first) => fetch.overridden_by = Some(first.clone()),
                    None => earlier.push((variables.path(), fetch.statement.clone())),
                }
            }
            self.fetches.push((self.trying.clone(), fetch));
        }
    }

    fn read_file(&mut self, words: &[Word]) -> bool {
        let [verb, path, name, ..] = words else { return false };
        if !matches!(verb.text(), "READ" | "STRINGS") || words.iter().any(|it| it.text() == "REGEX")
        {
            return false;
        }
        let file = path.only().and_then(|path| self.open(&path.text));
        self.state.read_file(name.text(), file);
        true
    }

    fn start_project(&mut self, words: &[Word]) {
        let variables = &mut self.state.variables;
        let folder = variables.lookup("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default();
        if let Some(name) = words.first() {
            variables.assign("PROJECT_NAME", Value::only(Traced::implied(name.text())));
            variables.assign_globally(&format!("{}_SOURCE_DIR", name.text()), folder.clone());
        }
        variables.assign("PROJECT_SOURCE_DIR", folder);
    }

    fn include(&mut self, words: &[Word]) -> Followed {
        let Some(word) = words.first() else { return Ok(()) };
        for value in &word.values {
            let name = &value.traced.text;
            let lists = self.state.variables.lookup("CMAKE_MODULE_PATH").unwrap_or_default();
            let folders = lists.iter().flat_map(|list| items_of(&list.traced));
            let modules = folders.map(|folder| format!("{}/{name}.cmake", folder.text));
            let Some(file) = modules.chain([name.clone()]).find_map(|path| self.open(&path)) else {
                continue;
            };
            let is_repeat = self.inputs.reading.included.contains(&file.path);
            if is_repeat && file.text.contains("include_guard") {
                continue;
            }
            self.inputs.reading.included.push(file.path.clone());
            let known = Some(true).filter(|_| word.values.len() == 1);
            self.state.variables.open_block(Test { known, ..Test::default() });
            self.run_file(&file)?;
            self.state.variables.close_block();
        }
        Ok(())
    }

    fn add_subdirectory(&mut self, words: &[Word]) -> Followed {
        for value in words.first().map_or(&[][..], |word| &word.values) {
            let Some(file) = self.open(&format!("{}/CMakeLists.txt", value.traced.text)) else {
                continue;
            };
            self.inputs.reading.included.push(file.path.clone());
            self.state.variables.open_scope();
            self.run_folder(&file, folder_of(&file.path))?;
            self.state.variables.close_scope();
        }
        Ok(())
    }

    fn open(&mut self, path: &str) -> Option<Arc<Document>> {
        if let Some(from_top) = path.strip_prefix(TOP) {
            return self.inputs.open("", from_top);
        }
        if path.starts_with('/') || path.contains('{') {
            return None;
        }
        let current = self.state.variables.lookup("CMAKE_CURRENT_SOURCE_DIR")?.pop()?;
        self.inputs.open(current.traced.text.strip_prefix(TOP)?, path)
    }

    fn set_folders(&mut self, names: &[&str], folder: &str) {
        let mut path = Traced::unknown("top", "it is a folder of this repository");
        if !folder.is_empty() {
            path.push(&Traced::implied(&format!("/{folder}")));
        }
        for name in names {
            self.state.variables.assign(name, Value::only(path.clone()));
        }
    }
}

/// Their own code declares whatever it is handed.
fn is_package_manager(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).trim_end_matches(".in").to_ascii_lowercase();
    ["cpm.cmake", "fetchcontent.cmake", "externalproject.cmake"].contains(&&*name)
        || name.starts_with("cpm_")
}
