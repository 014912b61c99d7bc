//! Expands a command's arguments.

use std::ops::Range;
use std::sync::Arc;

use super::syntax::{Argument, Call, Quoting};
use crate::base::text::clip;
use crate::files::document::{Document, Spot};
use crate::files::traced::Traced;
use crate::files::variables::{Value, Variables, joined};

const NESTING_LIMIT: usize = 8;
/// A longer list is one of source files, and nothing that we need is in it.
const WORD_LIMIT: usize = 2000;

/// An argument as it is written, and all that it may expand to.
#[derive(Clone)]
pub(super) struct Word {
    pub raw: Spot,
    pub values: Vec<Value>,
}

impl Word {
    /// Its text, or that of its first value if it has several.
    pub fn text(&self) -> &str {
        self.values.first().map_or("", |value| &value.traced.text)
    }

    pub fn only(&self) -> Option<&Traced> {
        if let [only] = &self.values[..] { Some(&only.traced) } else { None }
    }

    pub fn is_keyword(&self) -> bool {
        let is_capital = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
        let text = self.text();
        text.len() > 2 && text.starts_with(char::is_alphabetic) && text.chars().all(is_capital)
    }
}

pub(super) fn of(document: &Arc<Document>, call: &Call, variables: &Variables) -> Vec<Word> {
    let mut words = Vec::new();
    let mut weight = 0;
    for argument in &call.arguments {
        let raw = document.spot(argument.range.clone());
        if words.len() > WORD_LIMIT || weight > 4 << 20 {
            words.push(Word { raw, values: Value::unknown("", "the command is too long") });
            break;
        }
        let values = expand_argument(document, argument, variables);
        weight += values.iter().map(|it| it.traced.weight()).sum::<usize>();
        match &values[..] {
            [only] if argument.quoting == Quoting::None => {
                for traced in items_of(&only.traced) {
                    let values = vec![Value { traced, when: only.when.clone() }];
                    words.push(Word { raw: raw.clone(), values });
                }
            }
            _ => words.push(Word { raw, values }),
        }
    }
    words
}

pub(super) fn items_of(list: &Traced) -> impl Iterator<Item = Traced> {
    list.text.split(';').filter(|item| !item.is_empty()).map(|item| list.part(item))
}

/// The words as one text, with `separator` between them.
pub(super) fn join(words: &[Word], separator: &str) -> Vec<Value> {
    let Some((first, rest)) = words.split_first() else { return Value::only(Traced::default()) };
    // No pin is in such a list, and putting it together would take long.
    if rest.len() > 100 {
        return Value::unknown("", "the list is too long");
    }
    let separator = Value::only(Traced::implied(separator));
    let mut values = first.values.clone();
    for word in rest {
        values = joined(&joined(&values, &separator), &word.values);
    }
    values
}

fn expand_argument(
    document: &Arc<Document>,
    argument: &Argument,
    variables: &Variables,
) -> Vec<Value> {
    match argument.quoting {
        Quoting::Brackets => literal(document, argument.range.clone()),
        _ => expand(document, argument.range.clone(), variables, 0),
    }
}

fn literal(document: &Arc<Document>, range: Range<usize>) -> Vec<Value> {
    Value::only(Traced::written(document.spot(range)))
}

fn expand(
    document: &Arc<Document>,
    range: Range<usize>,
    variables: &Variables,
    depth: usize,
) -> Vec<Value> {
    let mut values: Option<Vec<Value>> = None;
    let mut at = range.start;
    while at < range.end {
        let rest = &document.text[at..range.end];
        let plain = rest.find(['$', '\\']).unwrap_or(rest.len());
        let (next, length) = if plain > 0 {
            (literal(document, at..at + plain), plain)
        } else if let Some(escaped) = rest.strip_prefix('\\') {
            let length =
                if escaped.starts_with("\r\n") { 2 } else { escaped.ceil_char_boundary(1) };
            let next = match &escaped[..length] {
                // At the end of a line, it joins that to the next.
                "\n" | "\r\n" => Value::only(Traced::default()),
                "n" => Value::only(Traced::implied("\n")),
                "r" => Value::only(Traced::implied("\r")),
                "t" => Value::only(Traced::implied("\t")),
                _ => literal(document, at + 1..at + 1 + length),
            };
            (next, length + 1)
        } else {
            match reference_length(rest) {
                Some(length) if rest.starts_with("${") && depth < NESTING_LIMIT => {
                    let names = expand(document, at + 2..at + length - 1, variables, depth + 1);
                    (values_of(&names, variables), length)
                }
                Some(length) => {
                    let why =
                        format!("`{}` is known only when CMake runs", clip(&rest[..length], 60));
                    (Value::unknown(&rest[..length], &why), length)
                }
                None if rest.contains('}') => (literal(document, at..at + 1), 1),
                None => (literal(document, at..range.end), rest.len()),
            }
        };
        values = Some(match values {
            Some(values) => joined(&values, &next),
            None => next,
        });
        at += length;
    }
    values.unwrap_or_else(|| Value::only(Traced::default()))
}

/// Of the `${…}` or `$ENV{…}` that `text` starts with.
fn reference_length(text: &str) -> Option<usize> {
    let name = text[1..].trim_start_matches(|c: char| c.is_ascii_uppercase());
    if !name.starts_with('{') {
        return None;
    }
    let mut depth = 0;
    for (at, brace) in text[..text.floor_char_boundary(500)].match_indices(['{', '}']) {
        depth += if brace == "{" { 1 } else { -1 };
        if depth == 0 {
            return Some(at + 1);
        }
    }
    None
}

fn values_of(names: &[Value], variables: &Variables) -> Vec<Value> {
    let mut values = Vec::new();
    for name in names {
        let text = &name.traced.text;
        let found = match name.traced.why_unknown() {
            Some(why) => Value::unknown(text, why),
            None => variables.lookup(text).unwrap_or_else(|| {
                let why = format!("`${{{}}}` is set nowhere before this", clip(text, 60));
                Value::unknown(text, &why)
            }),
        };
        let start = Value { traced: Traced::default(), when: name.when.clone() };
        values.extend(joined(&[start], &found));
    }
    values
}
