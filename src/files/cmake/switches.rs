//! The options of a dependency that stay off, and the branches that a build therefore skips.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::syntax::{self, Call};
use crate::base::text::own_regex;
use crate::files::document::Document;

const FALSE: [&str; 5] = ["OFF", "FALSE", "NO", "N", "0"];
/// Commands set the variables that end so, without naming them.
const RESULTS: [&str; 5] = ["_FOUND", "_POPULATED", "_ADDED", "_DIR", "_VERSION"];

static NAME: LazyLock<Regex> =
    LazyLock::new(|| own_regex(r#"(?-u)(?:-D)?(\w+)((?::BOOL)?["=: \t]+(?i:OFF|FALSE|NO|0)\b)?"#));

/// The words of a file, except where they are turned off. Any of them may turn an option on.
pub fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let found = NAME.captures_iter(text).filter(|it| it.get(2).is_none());
    found.filter_map(|it| Some(it.get(1)?.as_str()))
}

/// What the project tests and never turns on. That is its options which default to off, and the
/// undeclared variables that are named like its options.
pub(super) fn off_by_default(documents: &[Arc<Document>]) -> HashSet<String> {
    let mut tested = HashSet::new();
    let mut options = HashSet::new();
    let mut maybe_set = HashSet::new();
    for document in documents {
        for call in syntax::calls_of(document).iter().flat_map(|calls| calls.iter()) {
            let words = words_of(document, call);
            let is_off =
                |at: usize| words.get(at).is_none_or(|it| FALSE.contains(&&*it.to_uppercase()));
            match &*call.name {
                "if" | "elseif" | "else" | "endif" => tested.extend(words),
                "option" if !words.is_empty() => {
                    options.insert(words[0]);
                    if !is_off(2) {
                        maybe_set.insert(words[0]);
                    }
                }
                "set" if is_off(1) => {}
                "mark_as_advanced" | "message" => {}
                _ => maybe_set.extend(words),
            }
        }
    }
    let prefix_of = |name: &str| Some(name.split_once('_')?.0.to_owned());
    let mut prefixes: HashSet<String> = options.iter().filter_map(|it| prefix_of(it)).collect();
    prefixes.remove("CMAKE");
    let is_switch = |name: &&str| {
        let is_like_one = prefix_of(name).is_some_and(|prefix| prefixes.contains(&prefix))
            && !RESULTS.iter().any(|end| name.ends_with(end));
        (options.contains(name) || is_like_one) && !maybe_set.contains(name)
    };
    tested.into_iter().filter(is_switch).map(String::from).collect()
}

/// How an `if` comes out when these variables are off. `None` if that isn't enough to tell.
pub(super) fn decide(off: &HashSet<String>, document: &Document, call: &Call) -> Option<bool> {
    if off.is_empty() {
        return None;
    }
    let words = words_of(document, call);
    // The arguments lack their parentheses, which change the answer only together with a NOT.
    let has_groups = document.text[call.offset..call.end].matches('(').count() > 1;
    if has_groups && words.contains(&"NOT") {
        return None;
    }
    let is_off = |word: &str| {
        off.contains(word.strip_prefix("${").and_then(|it| it.strip_suffix('}')).unwrap_or(word))
    };
    if let ["NOT", name] = words[..] {
        return is_off(name).then_some(true);
    }
    let is_false = |term: &[&str]| matches!(term, [name] if is_off(name));
    let mut alternatives = words.split(|word| *word == "OR");
    alternatives.all(|terms| terms.split(|word| *word == "AND").any(is_false)).then_some(false)
}

pub(super) fn words_of<'a>(document: &'a Document, call: &Call) -> Vec<&'a str> {
    call.arguments.iter().map(|argument| &document.text[argument.range.clone()]).collect()
}
