//! Tells the type of the `a.b` in `a.b.c`, as far as the declarations nearby show it.

use std::collections::HashMap;

use super::api::Api;
use super::declarations::{Declaration, Declared};
use super::declarator::is_built_in;
use super::lexemes::{Word, closing, closing_angle};
use super::shapes::Shape;

const LONGEST_CHAIN: usize = 8;

const KEYWORDS: &str = "return else new delete case goto throw sizeof typedef using namespace struct \
    class enum union operator const co_return co_await in as let mut fn if match";

/// One link of an expression such as `a[0]->b().c`.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Link {
    /// A value of the type that has this name. It only starts a chain.
    Type(String),
    /// What a container or a smart pointer holds.
    Element,
    /// The address of what comes before.
    Pointer,
    /// A variable that no declaration nearby explains, a function, or a member.
    Name(String),
}

/// The variables of one file: for each name, where it is declared and what it is.
#[derive(Default)]
pub(super) struct Variables<'a>(HashMap<&'a str, Vec<Variable>>);

struct Variable {
    index: usize,
    chain: Vec<Link>,
    /// What it holds, if its type is a template.
    element: Option<String>,
}

impl<'a> Variables<'a> {
    pub fn of(words: &[Word<'a>]) -> Variables<'a> {
        let mut variables = Variables::default();
        for index in 1..words.len().saturating_sub(1) {
            let is_ended =
                matches!(words[index + 1].text, "=" | ";" | "," | ")" | "(" | "{" | "[" | ":");
            if words[index].is_name() && is_ended {
                let found = declared_in_c(words, index, &variables)
                    .or_else(|| declared_in_rust(words, index));
                if let Some(variable) = found {
                    variables.0.entry(words[index].text).or_default().push(variable);
                }
            }
        }
        variables
    }

    /// The last declaration before `index`. A class's fields may also stand below their use.
    fn at(&self, name: &str, index: usize) -> Option<&Variable> {
        let all = self.0.get(name)?;
        let count = all.partition_point(|it| it.index <= index);
        all[..count].last().or(all.first())
    }

    /// Whether the word at `index` is a variable of this file.
    pub fn has(&self, words: &[Word<'_>], index: usize) -> bool {
        self.at(words[index].text, index).is_some_and(|it| it.index <= index)
    }

    /// The expression that ends with `words[last]`. `None` for one that we can't follow.
    pub fn chain(&self, words: &[Word<'_>], last: usize) -> Option<Vec<Link>> {
        let mut links = Vec::new();
        let mut index = last;
        while links.len() < LONGEST_CHAIN {
            if matches!(words[index].text, "]" | ")") {
                if words[index].text == "]" {
                    links.push(Link::Element);
                }
                index = opening(words, index)?.checked_sub(1)?;
                continue;
            }
            let word = words[index];
            if !word.is_name() {
                return None;
            }
            let before = index.checked_sub(1).map_or("", |it| words[it].text);
            if matches!(before, "." | "->") {
                links.push(Link::Name(word.text.to_owned()));
                links.extend(Some(Link::Element).filter(|_| before == "->"));
                index = index.checked_sub(2)?;
                continue;
            }
            links.reverse();
            let is_call = words.get(index + 1).is_some_and(|next| next.text == "(");
            let Some(variable) = self.at(word.text, index).filter(|_| !is_call) else {
                return Some([vec![Link::Name(word.text.to_owned())], links].concat());
            };
            let is_opened = links.first() == Some(&Link::Element)
                || links.is_empty() && words.get(last + 1).is_some_and(|next| next.text == "->");
            let start = match variable.element.clone().filter(|_| is_opened) {
                Some(element) => vec![Link::Type(element)],
                None => variable.chain.clone(),
            };
            return Some([start, links].concat())
                .filter(|all| !all.is_empty() && all.len() <= LONGEST_CHAIN);
        }
        None
    }
}

/// As in `const ns::Type &name`, or `auto name = expression;`.
fn declared_in_c(words: &[Word<'_>], index: usize, known: &Variables<'_>) -> Option<Variable> {
    let mut last = (0..index)
        .rev()
        .take(4)
        .find(|&it| !matches!(words[it].text, "*" | "&" | "&&" | "const"))?;
    let mut element = None;
    if words[last].text == ">" {
        let is_open =
            |&open: &usize| words[open].text == "<" && closing_angle(words, open) == Some(last);
        let open = (last.saturating_sub(20)..last).find(is_open)?;
        let first = words[open..last].split(|word| word.text == ",").next()?;
        element = first.iter().rfind(|word| word.is_name()).map(|word| word.text.to_owned());
        last = open.checked_sub(1)?;
    }
    let word = words[last];
    let before = last.checked_sub(1).map_or(";", |it| words[it].text);
    // `a * b;` is a product where it follows an operator.
    let starts = matches!(before, ";" | "{" | "}" | "(" | "," | ":" | "::" | ">" | ")")
        || words[last - 1].is_name();
    if !word.is_name()
        || !starts
        || before == "return"
        || KEYWORDS.split(' ').any(|it| it == word.text)
    {
        return None;
    }
    // `Type name(…)` may as well declare a function.
    if words[index + 1].text == "(" && (is_built_in(word.text) || last + 1 < index) {
        return None;
    }
    let mut chain = vec![Link::Type(word.text.to_owned())];
    if words[last..index].iter().any(|it| it.text == "*") || words[index + 1].text == "[" {
        chain.push(Link::Pointer);
    }
    if word.text == "auto" {
        let end = if words[index + 1].text == ":" { ")" } else { ";" };
        let length = words[index..].iter().take(60).position(|word| word.text == end);
        chain =
            length.and_then(|length| known.chain(words, index + length - 1)).unwrap_or_default();
        if let Some(made) = made_by_template(&words[index + 2..]) {
            chain = vec![Link::Type(made), Link::Pointer];
        }
        if end == ")" && !chain.is_empty() {
            chain.push(Link::Element);
        }
    }
    Some(Variable { index, chain, element })
}

/// The `Type` of a value that starts as `std::make_unique<ns::Type>(…);` does.
fn made_by_template(value: &[Word<'_>]) -> Option<String> {
    let makers = ["make_unique", "make_shared"];
    let open = value.iter().take(3).position(|word| makers.contains(&word.text))? + 1;
    let close = closing_angle(value, open)?;
    let is_whole = value.get(closing(value, close + 1)? + 1)?.text == ";";
    Some(value[close - 1].text.to_owned()).filter(|_| is_whole)
}

/// As in `name: *mut sys::Type`.
fn declared_in_rust(words: &[Word<'_>], index: usize) -> Option<Variable> {
    if words[index + 1].text != ":"
        || !matches!(words[index - 1].text, "{" | "," | "(" | "let" | "mut" | "pub" | ")")
    {
        return None;
    }
    let is_in_type = |word: &&Word<'_>| word.is_name() || matches!(word.text, "::" | "*" | "&");
    let name =
        words[index + 2..].iter().take_while(is_in_type).last().filter(|word| word.is_name())?;
    Some(Variable { index, chain: vec![Link::Type(name.text.to_owned())], element: None })
}

fn opening(words: &[Word<'_>], close: usize) -> Option<usize> {
    let mut depth = 0;
    (close.saturating_sub(200)..=close).rev().find(|&index| {
        match words[index].text {
            ")" | "]" => depth += 1,
            "(" | "[" => depth -= 1,
            _ => {}
        }
        depth == 0
    })
}

/// The type of a chain, by the declarations of the pin and by ours.
pub(super) fn shape_of(chain: &[Link], theirs: &Api, ours: &Api) -> Option<Shape> {
    let shape_in = |api: &Api, declaration: &Declaration| match &declaration.declared {
        Declared::Variable(declared) => Some((api.shape(declared), declared.base.clone())),
        Declared::Function(it) => {
            Some((api.shape(&it.signature.returns), it.signature.returns.base.clone()))
        }
        // Its name stands for a call of its constructor.
        Declared::Record(_) => {
            Some((Shape::Named(declaration.name.clone(), Vec::new()), declaration.name.clone()))
        }
        _ => None,
    };
    let mut shape: Option<Shape> = None;
    for link in chain {
        let owners = shape
            .as_ref()
            .and_then(Shape::class)
            .map(|it| [theirs.ancestry(it), ours.ancestry(it)].concat());
        shape = Some(match (link, shape) {
            (Link::Type(name), _) => {
                Shape::built_in(name).unwrap_or(Shape::Named(name.clone(), Vec::new()))
            }
            (Link::Element, Some(Shape::Named(_, arguments))) if !arguments.is_empty() => {
                arguments.last()?.clone()
            }
            (Link::Element, Some(Shape::Pointer(inner) | Shape::Array(inner, _))) => *inner,
            (Link::Element, shape) => shape?,
            (Link::Pointer, shape) => Shape::Pointer(Box::new(shape?)),
            (Link::Name(name), before) => {
                if before.is_some() && owners.is_none() {
                    return None;
                }
                // A variable may have the name of a C struct.
                let links_to_type = name.starts_with(char::is_uppercase);
                let is_its = |it: &&Declaration| match &owners {
                    Some(owners) => it.owner.as_ref().is_some_and(|owner| owners.contains(owner)),
                    None => true,
                };
                let is_its = |it: &&Declaration| {
                    is_its(it)
                        && it.owner.as_ref() != Some(name)
                        && (links_to_type || it.record().is_none())
                };
                let of_ours = ours.named(name).filter(is_its).filter_map(|it| shape_in(ours, it));
                let is_free = |it: &&Declaration| owners.is_some() || it.owner.is_none();
                let of_theirs = theirs
                    .named(name)
                    .filter(is_its)
                    .filter(is_free)
                    .filter_map(|it| shape_in(theirs, it));
                let found: Vec<(Shape, String)> = of_ours.chain(of_theirs).collect();
                let (first, rest) = found.split_first()?;
                rest.iter().all(|other| other.1 == first.1).then(|| first.0.clone())?
            }
        });
    }
    shape
}
