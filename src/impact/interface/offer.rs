//! The options and targets that upstream's CMake files offer.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::calls::{self, Call, Variables, is_name, may_spell, truth};
use crate::base::Result;
use crate::git::Id;
use crate::impact::tree::Tree;

const TOP_FILE: &str = "CMakeLists.txt";
const RETIRING_WORDS: [&str; 5] = ["depr", "obsolete", "removed", "no longer", "renamed"];

/// What happens to a build that sets a deprecated option.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Deprecation {
    Warns,
    Fails,
}

#[derive(Clone)]
pub(super) struct Declared {
    /// `None` unless it is `ON`, `OFF` or a plain word, and the same in each declaration.
    pub default: Option<String>,
    pub file: String,
}

#[derive(Clone)]
pub(super) struct Target {
    pub is_program: bool,
    pub file: String,
    /// Those of a program.
    pub sources: Vec<String>,
}

/// Of one file, or of a whole tree. A name may still have a `${VARIABLE}` in it.
#[derive(Default)]
pub(super) struct Offer {
    pub options: BTreeMap<String, Declared>,
    pub deprecated: HashMap<String, Deprecation>,
    /// The variables whose values it asks for.
    pub read: HashSet<String>,
    pub targets: BTreeMap<String, Target>,
    /// The targets that have an `OUTPUT_NAME`, by that name.
    pub outputs: BTreeMap<String, String>,
    /// Names that may be options or targets in a way that we don't follow, each with the commands
    /// that are given it.
    pub mentioned: HashMap<String, HashSet<String>>,
    /// For a target, or a folder that is added: the variables that the `if`s around it need.
    pub conditions: HashMap<String, Vec<String>>,
    variables: Variables,
}

/// Parses each blob once, however many trees have it.
#[derive(Default)]
pub(super) struct Offers(RefCell<HashMap<(String, Id), Rc<Offer>>>);

pub(super) fn cmake_files(tree: &Tree) -> impl Iterator<Item = (&str, Id)> {
    let is_cmake = |path: &str| path.ends_with(".cmake") || path.ends_with(TOP_FILE);
    tree.files.iter().map(|(path, blob)| (&**path, *blob)).filter(move |(path, _)| is_cmake(path))
}

impl Offers {
    pub fn at(&self, tree: &Tree) -> Result<Offer> {
        let mut parsed = self.0.borrow_mut();
        let keys = Vec::from_iter(cmake_files(tree).map(|(path, blob)| (path.to_owned(), blob)));
        let unread = Vec::from_iter(keys.iter().filter(|key| !parsed.contains_key(key)));
        let texts = tree.texts(&Vec::from_iter(unread.iter().map(|(path, _)| &**path)))?;
        for (key, text) in unread.into_iter().zip(texts) {
            parsed.insert(key.clone(), Rc::new(Offer::of_file(&key.0, text.as_deref())));
        }
        let top = keys.iter().find(|(path, _)| path == TOP_FILE).and_then(|key| parsed.get(key));
        let variables = top.map(|it| it.variables.clone()).unwrap_or_default();
        let mut whole = Offer::default();
        for file in keys.iter().filter_map(|key| parsed.get(key)) {
            whole.take(file, &variables);
        }
        Ok(whole)
    }
}

impl Offer {
    /// `text` is `None` for a file that is too large to read.
    pub fn of_file(path: &str, text: Option<&str>) -> Offer {
        let mut offer = Offer::default();
        let Some((calls, variables)) = text.and_then(calls::read) else {
            // It may declare anything, so nothing that it spells is gone, and nothing is sure.
            let words =
                text.unwrap_or_default().split(|c: char| c.is_whitespace() || "(){}\"".contains(c));
            offer.mention(words, "");
            if text.is_none() {
                offer.declare("${UNREAD}", None, path);
                let target =
                    Target { is_program: false, file: path.to_owned(), sources: Vec::new() };
                offer.targets.insert("${UNREAD}".to_owned(), target);
            }
            return offer;
        };
        offer.variables = variables;
        let mut open = Vec::new();
        for (at, call) in calls.iter().enumerate() {
            offer.note(call, path);
            offer.note_conditions(call, path, &mut open);
            if call.is_condition() {
                offer.deprecated.extend(deprecated_by_block(call, &calls[at + 1..]));
            }
        }
        offer
    }

    fn note(&mut self, call: &Call, path: &str) {
        self.read.extend(call.reads().map(str::to_owned));
        let words = || call.filled.iter().map(|word| word.text.as_str());
        if RETIRING_WORDS.iter().any(|word| call.name.contains(word)) {
            let mut names = words().filter(|it| is_name(it) && !is_message_mode(it));
            self.deprecated.extend(names.next().map(|it| (it.to_owned(), deprecation_by(call))));
        } else if call.is_option()
            || call.name == "set" && call.has("CACHE") && !call.has("INTERNAL")
        {
            for name in &call.subjects {
                self.declare(name, default_in(call), path);
            }
        } else if call.makes_target() {
            let is_program = call.name.contains("executable") || call.name.contains("binary");
            let names = call.subjects.iter().cloned();
            // Bazel's style is `f(NAME x …)`.
            let names = names.filter_map(|it| {
                if it == "NAME" { words().nth(1).map(str::to_owned) } else { Some(it) }
            });
            let sources = words().skip(1).filter(|it| is_program && it.contains('.'));
            let sources = sources.map(|source| beside(path, source)).collect();
            let target = Target { is_program, file: path.to_owned(), sources };
            self.targets.extend(names.map(|it| (it, target.clone())));
        } else if call.name.starts_with("target_") || call.name == "set_target_properties" {
            let output = words().skip_while(|it| !it.ends_with("OUTPUT_NAME")).nth(1);
            self.outputs.extend(output.map(str::to_owned).zip(call.subjects.first().cloned()));
            self.mention(call.subjects.iter().map(String::as_str), &call.name);
        } else if !is_built_in(&call.name) {
            self.mention(words(), &call.name);
        }
    }

    /// `open` has the variables that each `if` around the call needs.
    fn note_conditions(&mut self, call: &Call, path: &str, open: &mut Vec<Vec<String>>) {
        match &*call.name {
            "if" if call.has("NOT") || call.has("OR") => open.push(Vec::new()),
            "if" => open.push(call.reads().map(str::to_owned).collect()),
            "else" | "elseif" => open.last_mut().into_iter().for_each(Vec::clear),
            "endif" => drop(open.pop()),
            "add_subdirectory" => {
                let folders = call.subjects.iter().map(|it| beside(path, it) + "/");
                self.conditions.extend(folders.map(|it| (it, open.concat())));
            }
            _ if call.makes_target() => {
                self.conditions.extend(call.subjects.iter().map(|it| (it.clone(), open.concat())));
            }
            _ => {}
        }
    }

    /// The options without which a target isn't made.
    pub fn options_for(&self, name: &str) -> impl Iterator<Item = &String> {
        let file = self.targets.get(name).map_or("", |target| &target.file);
        let folders = file.match_indices('/').map(|(at, _)| &file[..=at]);
        let conditions =
            Vec::from_iter(folders.chain([name]).filter_map(|it| self.conditions.get(it)));
        conditions.into_iter().flatten().filter(|it| self.options.contains_key(*it))
    }

    fn mention<'a>(&mut self, names: impl Iterator<Item = &'a str>, command: &str) {
        for name in names {
            self.mentioned.entry(name.to_owned()).or_default().insert(command.to_owned());
        }
    }

    /// Whether some command is given `name` that wasn't in `old`, and so may be what makes it now.
    pub fn has_new_mention(&self, name: &str, old: &Offer) -> bool {
        let is_new = |command| old.mentioned.get(name).is_none_or(|it| !it.contains(command));
        self.mentioned.get(name).is_some_and(|commands| commands.iter().any(is_new))
    }

    fn declare(&mut self, name: &str, default: Option<String>, file: &str) {
        let new = || Declared { default: default.clone(), file: file.to_owned() };
        let declared = self.options.entry(name.to_owned()).or_insert_with(new);
        declared.default = default.filter(|it| declared.default.as_ref() == Some(it));
    }

    /// `variables` are those of the top file, which the others inherit.
    fn take(&mut self, file: &Offer, variables: &Variables) {
        for (name, declared) in &file.options {
            for name in variables.fill(name) {
                self.declare(&name, declared.default.clone(), &declared.file);
            }
        }
        for (name, target) in &file.targets {
            self.targets.extend(variables.fill(name).into_iter().map(|it| (it, target.clone())));
        }
        self.outputs.extend(file.outputs.clone());
        self.conditions.extend(file.conditions.clone());
        self.deprecated.extend(file.deprecated.clone());
        self.read.extend(file.read.iter().cloned());
        for (name, commands) in &file.mentioned {
            self.mentioned.entry(name.clone()).or_default().extend(commands.iter().cloned());
        }
    }
}

/// Whether `new` has gained a name with a variable in it that could stand for `name`.
pub(super) fn may_hide<T>(
    old: &BTreeMap<String, T>,
    new: &BTreeMap<String, T>,
    name: &str,
) -> bool {
    new.keys().any(|it| it.contains("${") && !old.contains_key(it) && may_spell(it, name))
}

pub(super) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The path in the tree of a `source` that the CMake file `file` names.
fn beside(file: &str, source: &str) -> String {
    let mut parts = Vec::from_iter(folder_of(file).split('/').filter(|it| !it.is_empty()));
    for part in source.split('/') {
        match part {
            "." | "${CMAKE_CURRENT_SOURCE_DIR}" | "${CMAKE_CURRENT_LIST_DIR}" => {}
            "${PROJECT_SOURCE_DIR}" | "${CMAKE_SOURCE_DIR}" => parts.clear(),
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

fn default_in(call: &Call) -> Option<String> {
    let place = if call.name == "set" { 1 } else { 2 };
    let Some(written) = call.written.get(place) else {
        return (call.name == "option").then(|| "OFF".to_owned());
    };
    let mut values = call.filled.iter().filter(|it| it.offset == written.offset);
    let value = values.next().filter(|_| values.next().is_none())?;
    let is_boolean = call.name != "set" || call.has("BOOL");
    // Numbers, versions and paths change all the time, and say nothing of what is built.
    let is_word = !value.text.is_empty() && value.text.chars().all(|c| c.is_ascii_alphabetic());
    let default = match truth(&value.text) {
        Some(is_on) if is_boolean || is_word => {
            if is_on {
                "ON"
            } else {
                "OFF"
            }
        }
        None if is_word && call.has("STRING") && !call.has("FORCE") => &value.text,
        _ => return None,
    };
    // A variable's value may come from another file, or from a branch that isn't taken.
    (!written.text.contains("${")).then(|| default.to_owned())
}

/// `if(OLD) message(WARNING "OLD is deprecated") … endif()`.
fn deprecated_by_block(condition: &Call, rest: &[Call]) -> Option<(String, Deprecation)> {
    let is_inside = |call: &&Call| !call.is_condition() && !matches!(&*call.name, "else" | "endif");
    let message = rest.iter().take_while(is_inside).find(|call| call.name == "message")?;
    let text = Vec::from_iter(message.written.iter().map(|word| word.text.as_str())).join(" ");
    let lower = text.to_lowercase();
    if !RETIRING_WORDS.iter().any(|word| lower.contains(word)) {
        return None;
    }
    // A comparison deprecates one value, and not the option.
    if condition.written.iter().any(|it| it.text.contains("EQUAL") || it.text == "MATCHES") {
        return None;
    }
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let name = words.find(|word| word.contains('_') && condition.reads().any(|it| it == *word))?;
    Some((name.to_owned(), deprecation_by(message)))
}

fn deprecation_by(call: &Call) -> Deprecation {
    match call.has("FATAL_ERROR") || call.has("SEND_ERROR") {
        true => Deprecation::Fails,
        false => Deprecation::Warns,
    }
}

fn is_message_mode(word: &str) -> bool {
    "FATAL_ERROR SEND_ERROR WARNING AUTHOR_WARNING DEPRECATION NOTICE STATUS"
        .split(' ')
        .any(|it| it == word)
}

/// The commands of CMake's own in which a bare word proves no option and no target.
fn is_built_in(name: &str) -> bool {
    const NAMES: &str = "add_compile_definitions add_compile_options add_custom_command \
        add_definitions add_dependencies add_subdirectory add_test else elseif endif file \
        find_library find_package find_path find_program foreach function get_filename_component \
        if include include_directories install list macro mark_as_advanced message project set \
        set_property source_group string unset";
    NAMES.split(' ').any(|it| it == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offer(text: &str) -> Offer {
        Offer::of_file(TOP_FILE, Some(text))
    }

    #[test]
    fn a_default_is_known_only_if_it_is_one_constant() {
        let offer = offer(
            "option(A \"\" ON)\noption(B \"\")\noption(C \"\" ${X})\nset(D no CACHE BOOL \"\")\n\
             option(E \"\" ON)\noption(E \"\" OFF)\nset(F 1 CACHE STRING \"\")",
        );
        let defaults = Vec::from_iter(offer.options.values().map(|it| it.default.as_deref()));
        assert_eq!(defaults, [Some("ON"), Some("OFF"), None, Some("OFF"), None, None]);
    }

    #[test]
    fn a_deprecation_names_the_old_option_only() {
        let offer = offer(
            "my_option_depr(FATAL_ERROR A_OLD A_NEW)\n\
             if(B_OLD AND NOT B_NEW)\nmessage(WARNING \"B_OLD is deprecated: use B_NEW\")\nendif()\n\
             if(C_MODE STREQUAL x)\nmessage(WARNING \"C_MODE=x is deprecated\")\nendif()",
        );
        let found = BTreeMap::from_iter(offer.deprecated.iter().map(|(name, how)| (&**name, *how)));
        assert_eq!(found, [("A_OLD", Deprecation::Fails), ("B_OLD", Deprecation::Warns)].into());
    }

    #[test]
    fn targets_are_named_through_variables_and_functions() {
        let offer = offer(
            "project(p)\nset(T a)\nadd_library(${T} x.c)\nset(T b)\nadd_executable(${T} x.c)\n\
             add_library(${PROJECT_NAME}::a ALIAS a)\nmy_add_library(c)\nadd_library(z IMPORTED)",
        );
        assert_eq!(Vec::from_iter(offer.targets.keys()), ["a", "b", "c", "p::a"]);
    }
}
