//! A C or C++ file as one row of words, with what its preprocessor lines say.

use std::ops::Range;

use crate::files::c_source::{self, Token};

/// A name, a number or an operator. A literal is `"`.
#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    pub at: usize,
    pub text: &'a str,
}

/// An `#include`.
#[derive(Clone)]
pub(super) struct Include {
    pub name: String,
    pub at: usize,
    pub is_quoted: bool,
    /// Whether an `#if` may leave it out.
    pub is_optional: bool,
}

/// A `#define`.
pub(super) struct Define<'a> {
    pub name: Word<'a>,
    pub parameters: Option<Vec<&'a str>>,
    pub body: Vec<Word<'a>>,
}

/// The code under one `#if`, and the names that its conditions ask about.
pub(super) struct Guard<'a> {
    pub range: Range<usize>,
    pub names: Vec<Word<'a>>,
    /// Whether a build may well leave it out. Code under a lone `#ifndef` is there by default.
    pub is_optional: bool,
}

#[derive(Default)]
pub(super) struct Lexed<'a> {
    pub words: Vec<Word<'a>>,
    pub includes: Vec<Include>,
    pub defines: Vec<Define<'a>>,
    pub guards: Vec<Guard<'a>>,
    pub has_open_condition: bool,
}

/// An `#if` that hasn't ended yet.
struct Open<'a> {
    guard: Guard<'a>,
    /// How many brackets were open before it.
    depth: isize,
    is_skipping: bool,
}

impl Word<'_> {
    pub fn is_name(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
    }

    /// By custom, such a name is a macro's.
    pub fn is_capitals(&self) -> bool {
        self.is_name()
            && self.text.len() > 1
            && !self.text.contains(|c: char| c.is_ascii_lowercase())
    }
}

/// All branches of an `#if` are read, unless one is surely off. Where each opens the same
/// bracket, only the first is. `is_defined` is as for [`c_source::live_tokens`].
pub(super) fn read<'a>(source: &'a str, is_defined: impl Fn(&str) -> Option<bool>) -> Lexed<'a> {
    let mut lexed = Lexed::default();
    let mut live = c_source::live_tokens(source, is_defined).peekable();
    let mut open: Vec<Open<'a>> = Vec::new();
    let mut skipping = 0;
    let mut depth = 0;
    for (at, token) in c_source::tokens(source) {
        let is_live = live.next_if(|(next, _)| *next == at).is_some();
        let Token::Directive(line) = token else {
            if is_live && skipping == 0 {
                match token {
                    Token::Mark(b'{' | b'(') => depth += 1,
                    Token::Mark(b'}' | b')') => depth -= 1,
                    _ => {}
                }
                push(&mut lexed.words, source, at, token);
            }
            continue;
        };
        let mut words = Vec::new();
        for (offset, token) in c_source::tokens(line) {
            push(&mut words, source, at + 1 + offset, token);
        }
        let Some((verb, rest)) = words.split_first() else { continue };
        match verb.text {
            "if" | "ifdef" | "ifndef" => {
                let is_negated =
                    verb.text == "ifndef" || rest.iter().take(1).any(|it| it.text == "!");
                let is_open =
                    |it: &Word<'_>| it.is_name() && !["defined", "__cplusplus"].contains(&it.text);
                let is_optional = !is_negated && rest.iter().any(is_open);
                let guard = Guard { range: at..source.len(), names: rest.to_vec(), is_optional };
                open.push(Open { guard, depth, is_skipping: false });
            }
            "elif" | "else" => {
                let Some(last) = open.last_mut() else { continue };
                last.guard.names.extend(rest);
                last.guard.is_optional |= last.guard.names.iter().any(Word::is_name);
                if last.depth != depth && !last.is_skipping {
                    last.is_skipping = true;
                    skipping += 1;
                }
            }
            "endif" => {
                let Some(Open { guard, is_skipping, .. }) = open.pop() else { continue };
                skipping -= usize::from(is_skipping);
                lexed.guards.push(Guard { range: guard.range.start..at, ..guard });
            }
            "include" if is_live => {
                let is_optional = open.iter().any(|it| it.guard.is_optional);
                lexed.includes.extend(include_in(line, at).map(|it| Include { is_optional, ..it }));
            }
            "define" if is_live => lexed.defines.extend(define_in(source, rest)),
            _ => {}
        }
    }
    lexed.has_open_condition = !open.is_empty();
    lexed
}

fn push<'a>(words: &mut Vec<Word<'a>>, source: &'a str, at: usize, token: Token<'a>) {
    let text = match token {
        Token::Name(name) => name,
        Token::Literal(_) => "\"",
        Token::Directive(_) | Token::Mark(b'\\') => return,
        Token::Mark(_) => &source[at..=at],
    };
    if let Some(last) = words.last_mut()
        && last.at + last.text.len() == at
        && let Some(joined @ ("::" | "->" | ".." | "..." | "==" | "!=" | "<=" | "&&")) =
            source.get(last.at..=at)
    {
        last.text = joined;
        return;
    }
    words.push(Word { at, text });
}

fn include_in(line: &str, at: usize) -> Option<Include> {
    let (before, rest) = line.split_at(line.find(['"', '<'])? + 1);
    let name = rest.split(['"', '>']).next()?.to_owned();
    Some(Include { name, at, is_quoted: before.ends_with('"'), is_optional: false })
}

fn define_in<'a>(source: &'a str, words: &[Word<'a>]) -> Option<Define<'a>> {
    let (&name, rest) = words.split_first().filter(|(name, _)| name.is_name())?;
    if !source[name.at + name.text.len()..].starts_with('(') {
        return Some(Define { name, parameters: None, body: rest.to_vec() });
    }
    let end = closing(rest, 0)?;
    let parameters = split(&rest[1..end]).into_iter().filter_map(|it| Some(it.last()?.text));
    Some(Define { name, parameters: Some(parameters.collect()), body: rest[end + 1..].to_vec() })
}

/// The index of the bracket that closes the one at `open`.
pub(super) fn closing(words: &[Word<'_>], open: usize) -> Option<usize> {
    let mut depth = 0usize;
    for (index, word) in words.iter().enumerate().skip(open) {
        match word.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 {
            return Some(index);
        }
    }
    None
}

/// The index of the `>` that closes the `<` at `open`, if that starts a template's arguments.
pub(super) fn closing_angle(words: &[Word<'_>], open: usize) -> Option<usize> {
    const LONGEST: usize = 400;
    let words = &words[..words.len().min(open + LONGEST)];
    let mut depth = 0;
    let mut index = open;
    loop {
        match words.get(index)?.text {
            "<" => depth += 1,
            ">" if depth == 1 => return Some(index),
            ">" => depth -= 1,
            "(" | "[" => index = closing(words, index)?,
            ";" | "{" | "}" | ")" | "]" | "\"" | "->" => return None,
            _ => {}
        }
        index += 1;
    }
}

/// The index of the last word of the group that starts at `index`: of a bracket, or of that word alone.
pub(super) fn group_end(words: &[Word<'_>], index: usize) -> usize {
    match words[index].text {
        "(" | "[" | "{" => closing(words, index).unwrap_or(words.len() - 1),
        "<" if index > 0 && words[index - 1].is_name() => {
            closing_angle(words, index).unwrap_or(index)
        }
        _ => index,
    }
}

/// The indices of the words that no bracket encloses, opening brackets included.
pub(super) fn outermost<'a>(words: &'a [Word<'a>]) -> impl Iterator<Item = usize> + Clone {
    let first = Some(0).filter(|_| !words.is_empty());
    std::iter::successors(first, |&index| {
        Some(group_end(words, index) + 1).filter(|&it| it < words.len())
    })
}

/// The parts between the outermost commas. No words give no parts.
pub(super) fn split<'w, 'a>(words: &'w [Word<'a>]) -> Vec<&'w [Word<'a>]> {
    let mut parts = Vec::new();
    let mut start = 0;
    for comma in outermost(words).filter(|&index| words[index].text == ",") {
        parts.push(&words[start..comma]);
        start = comma + 1;
    }
    if start < words.len() {
        parts.push(&words[start..]);
    }
    parts
}

/// A whole number, perhaps negative, shifted, or in brackets.
pub(super) fn number(words: &[Word<'_>]) -> Option<i128> {
    let texts: Vec<&str> =
        words.iter().map(|it| it.text).filter(|it| !["(", ")"].contains(it)).collect();
    let plain = |text: &str| {
        let digits = text.trim_end_matches(['u', 'U', 'l', 'L']).replace(['\'', '_'], "");
        match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
            Some(hex) => i128::from_str_radix(hex, 16).ok(),
            None => digits.parse().ok(),
        }
    };
    match texts[..] {
        [only] => plain(only),
        ["-", only] => plain(only)?.checked_neg(),
        [left, "<", "<", right] => plain(left)?.checked_shl(plain(right)?.try_into().ok()?),
        _ => None,
    }
}
