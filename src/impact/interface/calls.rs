//! The calls of one CMake file, with the variables that the file itself sets filled in.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::base::text::own_regex;
use crate::files::cmake_calls;

/// A longer value is a list of sources, and one that doubles itself would fill the memory.
const VALUE_LIMIT: usize = 2000;

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| own_regex(r"\$\{([A-Za-z0-9_]+)\}"));

#[derive(Clone)]
pub(super) struct Word {
    pub text: String,
    pub offset: usize,
}

pub(super) struct Call {
    /// In lower case.
    pub name: String,
    pub written: Vec<Word>,
    /// With lists split. A variable that is set in a branch gives a word for each value.
    pub filled: Vec<Word>,
    /// The values that the first argument may have.
    pub subjects: Vec<String>,
}

#[derive(Clone, Default)]
pub(super) struct Variables(HashMap<String, Vec<String>>);

impl Variables {
    /// Every text that `written` may stand for. A variable that isn't known stays as it is.
    pub fn fill(&self, written: &str) -> Vec<String> {
        if !written.contains("${") {
            return vec![written.to_owned()];
        }
        let values = |found: &Captures<'_>| self.0.get(&found[1]);
        let most =
            REFERENCE.captures_iter(written).filter_map(|it| values(&it)).map(Vec::len).max();
        let filled = (0..most.unwrap_or(1)).map(|at| {
            let value = |found: &Captures<'_>| {
                let value = values(found).and_then(|all| all.get(at).or(all.last()));
                value.map_or(&found[0], String::as_str).to_owned()
            };
            REFERENCE.replace_all(written, value).into_owned()
        });
        filled.collect()
    }

    fn set(&mut self, name: &str, words: &[Word], is_certain: bool) {
        let words = words.iter().map(|it| it.text.as_str());
        let words = words.take_while(|it| !matches!(*it, "CACHE" | "PARENT_SCOPE"));
        let values = self.0.entry(name.to_owned()).or_default();
        if is_certain {
            values.clear();
        }
        for word in words {
            let size: usize = values.iter().map(|it| it.len() + 1).sum();
            if size + word.len() < VALUE_LIMIT && !values.iter().any(|it| it == word) {
                values.push(word.to_owned());
            }
        }
    }
}

/// The calls, and the variables at the end. `None` if the file doesn't parse.
pub(super) fn read(text: &str) -> Option<(Vec<Call>, Variables)> {
    let mut variables = Variables::default();
    let mut depth = 0_usize;
    let mut calls = Vec::new();
    for call in cmake_calls(text)? {
        let mut written = Vec::new();
        let mut filled = Vec::new();
        for argument in &call.arguments {
            let offset = argument.range.start;
            let text = &text[argument.range.clone()];
            written.push(Word { text: text.to_owned(), offset });
            for value in variables.fill(text) {
                filled.extend(value.split(';').map(|it| Word { text: it.to_owned(), offset }));
            }
        }
        let first = written.first().map(|it| it.offset);
        let (subjects, rest) =
            filled.split_at(filled.partition_point(|it| Some(it.offset) == first));
        let subjects = Vec::from_iter(subjects.iter().map(|it| it.text.clone()));
        match (call.name.as_str(), &subjects[..], rest) {
            ("if", ..) => depth += 1,
            ("endif", ..) => depth = depth.saturating_sub(1),
            ("set", [name], _) => variables.set(name, rest, depth == 0),
            ("project", [_], _) => variables.set("PROJECT_NAME", &filled[..1], true),
            ("list", [verb], [name, items @ ..]) if verb == "APPEND" => {
                variables.set(&name.text, items, false);
            }
            ("foreach", [name], _)
                if !rest.iter().any(|it| it.text == "IN" || it.text == "RANGE") =>
            {
                variables.set(name, rest, true);
            }
            _ => {}
        }
        calls.push(Call { name: call.name, written, filled, subjects });
    }
    Some((calls, variables))
}

impl Call {
    pub fn has(&self, keyword: &str) -> bool {
        self.written.iter().any(|word| word.text == keyword)
    }

    pub fn is_condition(&self) -> bool {
        matches!(&*self.name, "if" | "elseif" | "while")
    }

    /// Whether it is `option`, or a project's own function of that kind.
    pub fn is_option(&self) -> bool {
        self.name.ends_with("option") || self.name.starts_with("option")
    }

    /// Whether it makes the target that it names first, by itself or as a project's own function.
    pub fn makes_target(&self) -> bool {
        let has_any = |parts: &[&str]| self.name.split('_').any(|it| parts.contains(&it));
        let makes = has_any(&["library", "executable", "binary"]) && !has_any(&["find", "check"]);
        (makes || has_any(&["add"]) && has_any(&["target", "lib", "tool"])) && !self.has("IMPORTED")
    }

    /// The variables whose values it asks for.
    pub fn reads(&self) -> impl Iterator<Item = &str> {
        let words = || self.written.iter().map(|word| word.text.as_str());
        let referred =
            words().filter(|it| it.contains("${")).flat_map(|it| REFERENCE.find_iter(it));
        let referred = referred.map(|it| &it.as_str()[2..it.len() - 1]);
        referred.chain(words().filter(|it| self.is_condition() && is_name(it)))
    }
}

pub(super) fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// `None` for what is no constant of CMake's.
pub(super) fn truth(value: &str) -> Option<bool> {
    match &*value.trim_matches(['"', '\'']).to_ascii_uppercase() {
        "ON" | "TRUE" | "YES" | "Y" | "1" => Some(true),
        "OFF" | "FALSE" | "NO" | "N" | "0" => Some(false),
        _ => None,
    }
}

/// Whether some values of the variables in `template` would make `name` of it.
pub(super) fn may_spell(template: &str, name: &str) -> bool {
    let parts = Vec::from_iter(REFERENCE.split(template).map(regex::escape));
    Regex::new(&format!("^{}$", parts.join(".*"))).is_ok_and(|it| it.is_match(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_words(text: &str) -> Vec<String> {
        read(text).unwrap().0.pop().unwrap().filled.into_iter().map(|it| it.text).collect()
    }

    #[test]
    fn a_variable_has_its_last_value_or_that_of_any_branch() {
        assert_eq!(last_words("set(T a)\nset(T b)\nf(${T}-x ${U})"), ["b-x", "${U}"]);
        assert_eq!(last_words("set(T a)\nif(X)\nset(T b)\nendif()\nf(${T})"), ["a", "b"]);
        assert_eq!(last_words("set(L a b)\nlist(APPEND L c)\nf(${L})"), ["a", "b", "c"]);
    }

    #[test]
    fn a_value_that_doubles_itself_stays_small() {
        let text = format!("set(A x)\n{}f(${{A}})", "set(A ${A}${A})\n".repeat(100));
        assert!(last_words(&text).concat().len() < VALUE_LIMIT);
    }
}
