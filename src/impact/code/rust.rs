//! Reads Rust's `extern "C"` blocks and `#[repr(C)]` structs, with the lexer for C.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::binding::{self, Binding, BoundAs};
use super::lexemes::{self, Word, closing, number, split};
use super::shapes::Shape;
use crate::base::text::own_regex;
use crate::files::Document;

/// A character, or the quote of a lifetime, or the `#` of an attribute.
static FOREIGN: LazyLock<Regex> = LazyLock::new(|| own_regex(r"'(?:\\.|[^\\'])'|['#]"));

pub(super) fn may_bind(text: &str) -> bool {
    text.contains("extern \"") || text.contains("repr(C")
}

/// The text without what C's lexer would misread. Every offset stays.
pub(super) fn as_c(text: &str) -> String {
    FOREIGN.replace_all(text, |found: &regex::Captures<'_>| " ".repeat(found[0].len())).into_owned()
}

pub(super) fn read(document: &Document) -> Vec<Binding> {
    let source = as_c(&document.text);
    let words = lexemes::read(&source, |_| None).words;
    let mut aliases = HashMap::new();
    let mut bindings = Vec::new();
    let mut block_end = 0;
    let mut is_for_c = false;
    let mut link_name = None;
    for index in 0..words.len() {
        let text = |offset: usize| words.get(index + offset).map_or("", |word| word.text);
        let rest = &words[index..];
        let statement =
            || &rest[..rest.iter().take(2000).position(|word| word.text == ";").unwrap_or(0)];
        let value = || statement().splitn(2, |word| word.text == "=").nth(1);
        let bound = match (text(0), text(1), text(2)) {
            ("extern", "\"", "{") => {
                block_end = closing(&words, index + 2).unwrap_or(0);
                None
            }
            ("repr", "(", "C") => {
                is_for_c = true;
                None
            }
            ("link_name", "=", "\"") => {
                link_name = source[rest[2].at..].split('"').nth(1);
                None
            }
            ("static", _, ":") if index < block_end => {
                Some(BoundAs::Function { parameters: None, returns: Shape::Unknown })
            }
            ("type", name, "=") => {
                aliases.extend(value().map(|target| (name, shape_of(target, &aliases))));
                None
            }
            ("const", _, ":") => value().and_then(number).map(BoundAs::Constant),
            ("fn", _, "(") if index < block_end => function(statement(), &aliases),
            ("struct" | "enum" | "union", _, next) => {
                let has_layout_of_c = std::mem::take(&mut is_for_c) && next == "{";
                if has_layout_of_c && text(0) == "enum" {
                    bindings.extend(enumerators(document, rest));
                }
                let is_mirror = has_layout_of_c && text(0) == "struct";
                let fields = closing(rest, 2)
                    .filter(|_| is_mirror)
                    .map(|close| typed(&rest[3..close], &aliases));
                // A struct with nothing but private padding stands for an opaque one.
                let fields =
                    fields.filter(|all| all.iter().any(|(name, ..)| !name.starts_with('_')));
                fields.map(|all| {
                    BoundAs::Mirror(all.into_iter().map(|(name, shape, _)| (name, shape)).collect())
                })
            }
            _ => None,
        };
        if let Some(bound) = bound {
            bindings.push(Binding {
                name: link_name.take().unwrap_or(text(1)).to_owned(),
                position: document.position(rest[0].at),
                bound,
            });
        }
    }
    bindings
}

/// `words` start with `enum Name {`. Each value is bound by its own name, and by the one with its enum's.
fn enumerators(document: &Document, words: &[Word<'_>]) -> Vec<Binding> {
    let mut bindings = Vec::new();
    let mut next = Some(0);
    for part in split(&words[3..closing(words, 2).unwrap_or(3).max(3)]) {
        let Some((name, rest)) = part.split_first() else { continue };
        let Some(value) = rest.get(1..).map_or(next, number) else { break };
        next = value.checked_add(1);
        let position = document.position(name.at);
        for name in [binding::enumerator_name(words[1].text, name.text), name.text.to_owned()] {
            bindings.push(Binding {
                name,
                position: position.clone(),
                bound: BoundAs::Constant(value),
            });
        }
    }
    bindings
}

fn function(words: &[Word<'_>], aliases: &HashMap<&str, Shape>) -> Option<BoundAs> {
    let close = closing(words, 2).filter(|&close| close > 2)?;
    let parameters =
        typed(&words[3..close], aliases).into_iter().map(|(_, shape, text)| (shape, text));
    let returns = words.get(close + 2..).map_or(Shape::Void, |words| shape_of(words, aliases));
    Some(BoundAs::Function { parameters: Some(parameters.collect()), returns })
}

/// Each `name: Type`, with the last word of that type.
fn typed(words: &[Word<'_>], aliases: &HashMap<&str, Shape>) -> Vec<(String, Shape, String)> {
    let mut found: Vec<(String, Shape, String)> = Vec::new();
    for part in split(words) {
        let colon = lexemes::outermost(part).find(|&index| part[index].text == ":");
        let Some((name, declared)) =
            colon.and_then(|at| Some((part[..at].last()?, &part[at + 1..])))
        else {
            continue;
        };
        let last = declared.last().map_or("", |word| word.text).to_owned();
        found.push((name.text.trim_end_matches('_').to_owned(), shape_of(declared, aliases), last));
    }
    found
}

fn shape_of(words: &[Word<'_>], aliases: &HashMap<&str, Shape>) -> Shape {
    let texts: Vec<&str> = words.iter().map(|word| word.text).collect();
    match texts[..] {
        [] | ["(", ")"] | ["!"] => Shape::Void,
        ["[", .., item, ";", size, "]"] => match Shape::built_in(item)
            .filter(|_| !texts.contains(&"*"))
        {
            Some(item) => Shape::Array(Box::new(item), size.trim_end_matches("usize").parse().ok()),
            None => Shape::Unknown,
        },
        ["*" | "&", ..] => Shape::pointer(),
        _ if texts.contains(&"fn") => Shape::pointer(),
        [.., name] => {
            aliases.get(name).cloned().or(Shape::built_in(name)).unwrap_or(Shape::Unknown)
        }
    }
}
