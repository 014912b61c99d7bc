//! What the commands that set variables do, as far as a version or an address needs it.

use std::collections::HashSet;
use std::sync::Arc;

use regex::RegexBuilder;

use super::words::{self, Word, items_of};
use crate::files::document::Document;
use crate::files::json;
use crate::files::traced::Traced;
use crate::files::variables::{Test, Value, Variables, joined, mapped};

/// The variables of a project, with those of its cache.
#[derive(Default)]
pub(super) struct Assignments {
    pub variables: Variables,
    cached: HashSet<String>,
}

impl Assignments {
    pub fn set(&mut self, words: &[Word]) {
        let Some((name, rest)) = words.split_first() else { return };
        let name = name.text();
        let end = rest.iter().position(|word| matches!(word.text(), "CACHE" | "PARENT_SCOPE"));
        let values = words::join(&rest[..end.unwrap_or(rest.len())], ";");
        let variables = &mut self.variables;
        match end.map(|at| rest[at].text()) {
            None => variables.assign(name, values),
            Some("PARENT_SCOPE") => variables.assign_in_parent(name, values),
            Some(_) => {
                let is_forced = rest.iter().any(|it| matches!(it.text(), "FORCE" | "INTERNAL"));
                let is_first = self.cached.insert(name.to_owned());
                if is_forced || !variables.is_surely_set(name) {
                    variables.assign_globally(name, values);
                } else if is_first {
                    // Whether it replaces a plain variable depends on the policy CMP0126.
                    variables.open_block(Test::default());
                    variables.assign_globally(name, values);
                    variables.close_block();
                }
            }
        }
    }

    /// As `-D` does, before the project runs.
    pub fn preset(&mut self, name: &str, value: &Traced) {
        self.cached.insert(name.to_owned());
        self.variables.assign_globally(name, Value::only(value.clone()));
    }

    /// Returns false for a form that it doesn't know.
    pub fn string(&mut self, words: &[Word]) -> bool {
        let texts: Vec<&str> = words.iter().map(Word::text).collect();
        let input = |from: usize| words::join(&words[from..], "");
        let (name, values) = match texts[..] {
            ["STRIP", _, name] => (name, mapped(&words[1].values, |it| it.part(it.text.trim()))),
            ["TOLOWER", _, name] => {
                (name, mapped(&words[1].values, |it| recased(it, str::to_ascii_lowercase)))
            }
            ["TOUPPER", _, name] => {
                (name, mapped(&words[1].values, |it| recased(it, str::to_ascii_uppercase)))
            }
            ["CONCAT", name, ..] => (name, input(2)),
            ["APPEND", name, ..] => (name, joined(&self.value_or_empty(name), &input(2))),
            ["REPLACE", from, to, name, ..] => {
                (name, mapped(&input(4), |it| it.with_replaced(from, to)))
            }
            ["REGEX", "MATCH", pattern, name, ..] => {
                let Some(regex) = compile(pattern) else { return false };
                let part = |it: &Traced, group| {
                    let found = regex.captures(&it.text).and_then(|found| found.get(group));
                    it.slice(found.map_or(0..0, |found| found.range()))
                };
                self.variables.assign("CMAKE_MATCH_1", mapped(&input(4), |it| part(it, 1)));
                (name, mapped(&input(4), |it| part(it, 0)))
            }
            ["REGEX", "REPLACE", pattern, to, name, ..] if to == r"\1" || !to.contains('\\') => {
                let Some(regex) = compile(pattern) else { return false };
                (name, mapped(&input(5), |it| regex_replaced(it, &regex, to)))
            }
            ["JSON", name, "GET", _, ref keys @ ..] => {
                let Some(file) = words[3].only().and_then(Traced::spot) else { return false };
                let pointer: String = keys.iter().map(|key| format!("/{key}")).collect();
                let found = json::strings_at(&file.document, &pointer).ok();
                let Some(member) = found.and_then(|mut all| all.pop()) else { return false };
                (name, Value::only(Traced::written(member.spot)))
            }
            _ => return false,
        };
        self.variables.assign(name, values);
        true
    }

    pub fn list(&mut self, words: &[Word]) -> bool {
        let texts: Vec<&str> = words.iter().map(Word::text).collect();
        match texts[..] {
            ["APPEND" | "PREPEND" | "INSERT", name, ..] => {
                let old = Word { values: self.value_or_empty(name), ..words[1].clone() };
                let all = match texts[0] {
                    "APPEND" => [&[old], &words[2..]].concat(),
                    "PREPEND" => [&words[2..], &[old]].concat(),
                    _ => [words.get(3..).unwrap_or_default(), &[old]].concat(),
                };
                let values = words::join(&all, ";");
                let values = mapped(&values, |it| it.part(it.text.trim_matches(';')));
                self.variables.assign(name, values);
            }
            ["GET", list, index, name] => {
                let Ok(index) = index.parse() else { return false };
                let Some(lists) = self.variables.lookup(list) else { return false };
                let item = |list: &Traced| match list.why_unknown() {
                    Some(why) => Traced::unknown(name, why),
                    None => items_of(list).nth(index).unwrap_or_default(),
                };
                self.variables.assign(name, mapped(&lists, item));
            }
            _ => return false,
        }
        true
    }

    /// For `file(READ)` and `file(STRINGS)`. A version file's line end is no part of its value.
    pub fn read_file(&mut self, name: &str, file: Option<Arc<Document>>) {
        let Some(file) = file.filter(|file| file.text.len() < 1 << 15) else {
            return self.forget(name, "file");
        };
        let whole = Traced::written(file.spot(0..file.text.len()));
        let value = whole.part(whole.text.trim_start_matches('\u{feff}').trim());
        self.variables.assign(name, Value::only(value));
    }

    /// Opens the loop's block, and gives its variable every value that it will have.
    pub fn foreach(&mut self, words: &[Word]) {
        self.variables.open_block(Test::default());
        let Some((name, rest)) = words.split_first() else { return };
        let mut are_lists = false;
        let mut items = Vec::new();
        for word in rest {
            let values = match word.text() {
                "IN" => continue,
                "LISTS" | "ITEMS" => {
                    are_lists = word.text() == "LISTS";
                    continue;
                }
                "RANGE" | "ZIP_LISTS" => None,
                list if are_lists => self.variables.lookup(list),
                _ => Some(word.values.clone()),
            };
            let Some(values) = values else { return self.forget(name.text(), "foreach") };
            for Value { traced, when } in &values {
                items.extend(items_of(traced).map(|traced| Value { traced, when: when.clone() }));
            }
        }
        self.variables.assign_each(name.text(), items);
    }

    /// `cmake_parse_arguments(PREFIX options one_value many_values arguments…)`.
    pub fn parse_arguments(&mut self, words: &[Word]) {
        let is_argv = words.first().is_some_and(|word| word.text() == "PARSE_ARGV");
        let words = words.get(if is_argv { 2 } else { 0 }..).unwrap_or_default();
        let [prefix, options, single, multiple, given @ ..] = words else { return };
        let arguments: Vec<Word> = if is_argv {
            let all = self.value_or_empty("ARGV");
            let items = all.iter().take(1).flat_map(|it| items_of(&it.traced));
            items.map(|item| Word { values: Value::only(item), ..prefix.clone() }).collect()
        } else {
            given.to_vec()
        };
        let keywords: Vec<&str> =
            [options, single, multiple].iter().flat_map(|it| it.text().split(';')).collect();
        for keyword in keywords.iter().filter(|keyword| !keyword.is_empty()) {
            let name = format!("{}_{keyword}", prefix.text());
            let Some(at) = arguments.iter().position(|word| word.text() == *keyword) else {
                self.forget(&name, "cmake_parse_arguments");
                continue;
            };
            let rest = &arguments[at + 1..];
            let count = rest.iter().take_while(|word| !keywords.contains(&word.text())).count();
            self.variables.assign(&name, words::join(&rest[..count], ";"));
        }
    }

    /// For a variable that `command` may have changed.
    pub fn forget(&mut self, name: &str, command: &str) {
        let why = format!("`${{{name}}}` depends on {command}()");
        self.variables.assign(name, Value::unknown(name, &why));
    }

    /// `texts` are the condition's words as they are written.
    pub fn test(&self, texts: &[&str]) -> Test {
        let variables = &self.variables;
        let is_set = |name: &str| {
            let values = variables.lookup(name).unwrap_or_default();
            let is_true = |it: &Value| {
                it.traced.why_unknown().is_none() && it.traced.text.contains(['.', '/'])
            };
            variables.is_surely_set(name) && values.iter().all(is_true)
        };
        let known = match texts {
            ["0" | "FALSE" | "OFF"] => Some(false),
            ["1" | "TRUE" | "ON"] => Some(true),
            // A default, which counts unless the project has set the variable.
            ["NOT", "DEFINED", name] if variables.is_surely_set(name) => Some(false),
            ["NOT", name] if is_set(name) => Some(false),
            _ => None,
        };
        let asks = |word: &&str| ["EXISTS", "DEFINED", "TARGET", "IS_DIRECTORY"].contains(word);
        let is_repeatable = !texts.iter().any(|word| asks(word) || word.contains('$'));
        // A variable that is set between two tests may make them differ.
        let stamped = texts.iter().map(|it| format!("{it}#{}", variables.assignment_count(it)));
        Test {
            key: is_repeatable.then(|| stamped.collect()),
            is_override: texts.iter().any(asks) && texts.first() != Some(&"NOT")
                || texts.iter().any(|word| word.contains("ENV{")),
            known,
        }
    }

    fn value_or_empty(&self, name: &str) -> Vec<Value> {
        self.variables.lookup(name).unwrap_or_else(|| Value::only(Traced::default()))
    }
}

/// What keeps its case is still traced to its file.
fn recased(input: &Traced, change: fn(&str) -> String) -> Traced {
    if input.why_unknown().is_some() {
        return input.clone();
    }
    let changed = change(&input.text);
    let is_kept: Vec<bool> =
        input.text.bytes().zip(changed.bytes()).map(|(old, new)| old == new).collect();
    let mut result = Traced::default();
    for run in is_kept.chunk_by(|one, other| one == other) {
        let range = result.text.len()..result.text.len() + run.len();
        result.push(&if run[0] { input.slice(range) } else { Traced::implied(&changed[range]) });
    }
    result
}

fn compile(pattern: &str) -> Option<regex::Regex> {
    RegexBuilder::new(pattern).dot_matches_new_line(true).size_limit(1 << 20).build().ok()
}

/// `to` is plain text, or `\1`.
fn regex_replaced(input: &Traced, regex: &regex::Regex, to: &str) -> Traced {
    if let Some(why) = input.why_unknown() {
        return Traced::unknown("", why);
    }
    let mut result = Traced::default();
    let mut done = 0;
    for found in regex.captures_iter(&input.text).take(100) {
        result.push(&input.slice(done..found.get_match().start()));
        match to {
            r"\1" => result.push(&input.slice(found.get(1).map_or(0..0, |it| it.range()))),
            _ => result.push(&Traced::implied(to)),
        }
        done = found.get_match().end();
    }
    result.push(&input.slice(done..input.text.len()));
    result
}
